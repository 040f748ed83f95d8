package vmstructs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// image is the memory of an imagined JVM. Address 0 holds nothing.
type image struct {
	data    []byte
	symbols map[string]uint64
}

func newImage() *image { return &image{data: make([]byte, 8), symbols: map[string]uint64{}} }

func (m *image) words(words ...uint64) uint64 {
	addr := uint64(len(m.data))
	for _, w := range words {
		m.data = binary.LittleEndian.AppendUint64(m.data, w)
	}
	return addr
}

func (m *image) text(s string) uint64 {
	addr := uint64(len(m.data))
	m.data = append(append(m.data, s...), 0)
	return addr
}

// table exports rows with a word for each column, and a last row of zeros.
func (m *image) table(kind string, columns []string, rows [][]uint64) {
	first := m.words(slices.Concat(append(rows, make([]uint64, len(columns)))...)...)
	m.symbols[kind+"s"] = m.words(first)
	m.symbols[kind+"EntryArrayStride"] = m.words(8 * uint64(len(columns)))
	for i, column := range columns {
		m.symbols[kind+"Entry"+column+"Offset"] = m.words(8 * uint64(i))
	}
}

type description struct {
	fields map[string]field
	sizes  map[string]uint64
	ints   map[string]int32
	longs  map[string]int64
}

func (m *image) describe(d description) {
	var fields, sizes, ints, longs [][]uint64
	for name, f := range d.fields {
		owner, member, _ := strings.Cut(name, "::")
		row := []uint64{m.text(owner), m.text(member), m.text(f.typ), 0, f.value, 0}
		if f.static {
			copy(row[3:], []uint64{1, 0, f.value})
		}
		fields = append(fields, row)
	}
	for name, size := range d.sizes {
		sizes = append(sizes, []uint64{size, m.text(name)})
	}
	for name, value := range d.ints {
		ints = append(ints, []uint64{m.text(name), uint64(uint32(value))})
	}
	for name, value := range d.longs {
		longs = append(longs, []uint64{m.text(name), uint64(value)})
	}
	m.table("Struct", []string{"TypeName", "FieldName", "TypeString", "IsStatic", "Offset", "Address"}, fields)
	m.table("Type", []string{"Size", "TypeName"}, sizes)
	m.table("IntConstant", []string{"Name", "Value"}, ints)
	m.table("LongConstant", []string{"Name", "Value"}, longs)
}

func (m *image) set(symbol string, value uint64) {
	binary.LittleEndian.PutUint64(m.data[m.symbols[symbol]:], value)
}

// memory ends with a whole page, as a process's does.
func (m *image) memory() *bytes.Reader {
	return bytes.NewReader(slices.Concat(m.data, make([]byte, 4096-len(m.data)%4096)))
}

func (m *image) read() (*Table, error) {
	return Read(m.memory(), func(name string) (uint64, bool) {
		addr, ok := m.symbols[strings.TrimPrefix(name, SymbolPrefix)]
		return addr, ok
	})
}

// withFlags lays out flags as JDK 8 does, or if numbered as JDK 17 does.
func withFlags(numbered bool) *image {
	m := newImage()
	var rows []uint64
	for _, f := range []struct {
		name, typ string
		number    uint64
	}{{"UseOn", "bool", 0}, {"Use", "uint", 2}, {"Size", "size_t", 6}, {"Ratio", "double", 7}} {
		if !numbered {
			f.number = m.text(f.typ)
		}
		rows = append(rows, m.text(f.name), m.words(0x0807060504030201), f.number)
	}
	class, typ := "Flag", "const char*"
	if numbered {
		class, typ = "JVMFlag", "int"
	}
	m.symbols["count"] = m.words(5)
	m.describe(description{sizes: map[string]uint64{class: 24}, fields: map[string]field{
		class + "::flags":    {value: m.words(m.words(append(rows, 0, 0, 0)...)), static: true},
		class + "::numFlags": {value: m.symbols["count"], static: true},
		class + "::_name":    {value: 0},
		class + "::_addr":    {value: 8},
		class + "::_type":    {value: 16, typ: typ},
	}})
	return m
}

func TestReadReturnsWhatWasDescribed(t *testing.T) {
	fields := rapid.Custom(func(t *rapid.T) field {
		return field{rapid.Uint64().Draw(t, "value"), rapid.StringMatching(`[a-z*]{0,9}`).Draw(t, "type"), rapid.Bool().Draw(t, "static")}
	})
	rapid.Check(t, func(t *rapid.T) {
		d := description{
			rapid.MapOf(rapid.StringMatching(`[A-Z<>]{1,20}::_[a-z]{1,40}`), fields).Draw(t, "fields"),
			rapid.MapOf(rapid.StringMatching(`[A-Z]{1,20}`), rapid.Uint64()).Draw(t, "sizes"),
			rapid.MapOf(rapid.StringMatching(`i[a-z]{1,20}`), rapid.Int32()).Draw(t, "ints"),
			rapid.MapOf(rapid.StringMatching(`l[a-z]{1,20}`), rapid.Int64()).Draw(t, "longs"),
		}
		m := newImage()
		m.describe(d)
		table, err := m.read()
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range d.fields {
			offset, isOffset := table.Offset("absent", name)
			addr, isStatic := table.Static("absent", name)
			if got := (field{offset + addr, table.Type("absent", name), isStatic}); got != want || isOffset == isStatic {
				t.Errorf("%s: %+v, want %+v", name, got, want)
			}
		}
		for name, want := range d.sizes {
			if got, ok := table.Size(name); !ok || got != want {
				t.Errorf("size of %s: %d, want %d", name, got, want)
			}
		}
		for name, value := range d.ints {
			d.longs[name] = int64(value)
		}
		for name, want := range d.longs {
			if got, ok := table.Const(name); !ok || got != want {
				t.Errorf("%s: %d, want %d", name, got, want)
			}
		}
	})
}

func TestReadRefusesBrokenTables(t *testing.T) {
	for want, damage := range map[string]func(*image){
		"still being loaded":     func(m *image) { m.set("StructEntryArrayStride", 0) },
		"no symbol gHotSpotVMTy": func(m *image) { delete(m.symbols, "Types") },
		"entries of 65536 bytes": func(m *image) { m.set("TypeEntryArrayStride", 1<<16) },
		"at 0x10000000000":       func(m *image) { m.set("LongConstants", 1<<40) },
		"more than 8192": func(m *image) {
			m.set("IntConstants", m.words(slices.Repeat([]uint64{m.text("again")}, 4*maxEntries)...))
		},
	} {
		m := withFlags(true)
		damage(m)
		_, err := m.read()
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrNotReady) != (want == "still being loaded") {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func readFlags(t *testing.T, m *image) (Flags, error) {
	table, err := m.read()
	if err != nil {
		t.Fatal(err)
	}
	return table.Flags(m.memory())
}

func TestFlagsHaveTheWidthOfTheirType(t *testing.T) {
	for _, numbered := range []bool{false, true} {
		flags, err := readFlags(t, withFlags(numbered))
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]uint64{"UseOn": 1, "Use": 0x04030201, "Size": 0x0807060504030201, "Ratio": 0, "On": 0} {
			if got, ok := flags.Uint(name); got != want || ok != (want != 0) || flags.Bool(name) != ok {
				t.Errorf("%s: %#x, %t, want %#x", name, got, ok, want)
			}
		}
		if _, ok := flags.Addr("Ratio"); !ok {
			t.Error("a double has no address")
		}
		if again, _ := readFlags(t, withFlags(numbered)); again.index != flags.index {
			t.Error("two JVMs of one build do not share their index")
		}
	}
	if (Flags{}).Bool("UseOn") {
		t.Error("the zero Flags has a flag")
	}
	m := withFlags(true)
	m.set("count", 1<<40)
	if _, err := readFlags(t, m); err == nil {
		t.Error("2^40 flags were accepted")
	}
}

func FuzzRead(f *testing.F) {
	seed := withFlags(true)
	f.Add(seed.data)
	f.Fuzz(func(t *testing.T, data []byte) {
		m := &image{data: data, symbols: seed.symbols}
		table, err := m.read()
		if err != nil {
			return
		}
		if n := max(len(table.fields), len(table.sizes), len(table.consts)/2); n > maxEntries {
			t.Fatalf("%d entries", n)
		}
		if flags, err := table.Flags(m.memory()); err == nil {
			if value, ok := flags.Uint("Use"); !ok && value != 0 {
				t.Fatalf("an unreadable flag is %d", value)
			}
		}
	})
}
