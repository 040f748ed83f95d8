package vmstructs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unique"

	"jvmsight/internal/remote"
)

// Flags gives the current values of a JVM's -XX flags. They hold their defaults
// until the JVM has parsed its arguments and run its ergonomics. The zero Flags
// has no flag. It is safe for concurrent use.
type Flags struct {
	mem  io.ReaderAt
	base uint64
	// index has a line "name=<width><distance from base>" for each flag. That
	// does not depend on where the library is mapped, so JVMs share one copy.
	index unique.Handle[string]
}

// integerWidths gives the size of each type that Uint can read.
var integerWidths = map[string]byte{"bool": 1, "int": 4, "uint": 4, "intx": 8, "uintx": 8, "uint64_t": 8, "size_t": 8}

// flagTypes is JVMFlag::FlagType, which replaced the type's name in JDK 16.
var flagTypes = []string{"bool", "int", "uint", "intx", "uintx", "uint64_t", "size_t"}

// Flags locates the flags in mem, which it keeps. It keeps no reference to t.
func (t *Table) Flags(mem io.ReaderAt) (Flags, error) {
	class := "JVMFlag"
	if _, ok := t.Size(class); !ok {
		class = "Flag" // JDK 8
	}
	stride, ok1 := t.Size(class)
	table, ok2 := t.Static(class + "::flags")
	countAt, ok3 := t.Static(class + "::numFlags")
	nameAt, ok4 := t.Offset(class + "::_name")
	valueAt, ok5 := t.Offset(class + "::_addr")
	typeAt, ok6 := t.Offset(class + "::_type")
	if !ok1 || !ok2 || !ok3 || !ok4 || !ok5 || !ok6 {
		return Flags{}, errors.New("read flags: vmStructs does not describe them")
	}
	r := remote.New(remote.Cached(mem))
	base, count := r.U64(table), r.U64(countAt)
	if count > maxEntries || stride > maxStride {
		return Flags{}, fmt.Errorf("read flags: %d entries of %d bytes", count, stride)
	}
	numbered := t.Type(class+"::_type") == "int"
	index := make([]byte, 0, 40*count)
	for i := range count {
		entry := base + i*stride
		name, value := r.U64(entry+nameAt), r.U64(entry+valueAt)
		if name == 0 || value == 0 {
			continue
		}
		index = r.AppendCString(append(index, '\n'), name, maxName)
		index = append(index, '=', '0'+integerWidths[flagType(r, entry+typeAt, numbered)])
		index = strconv.AppendInt(index, int64(value-base), 16)
	}
	if err := r.Err(); err != nil {
		return Flags{}, fmt.Errorf("read flags: %w", err)
	}
	return Flags{mem: mem, base: base, index: unique.Make(string(index))}, nil
}

func flagType(r *remote.Reader, addr uint64, numbered bool) string {
	if !numbered {
		return r.CString(r.U64(addr), 16)
	}
	if n := r.U32(addr); n < uint32(len(flagTypes)) {
		return flagTypes[n]
	}
	return ""
}

// find returns a width of 0 for a flag that is no integer.
func (f Flags) find(name string) (addr uint64, width byte, ok bool) {
	if f.mem == nil {
		return 0, 0, false
	}
	_, rest, _ := strings.Cut(f.index.Value(), "\n"+name+"=")
	line, _, _ := strings.Cut(rest, "\n")
	if line == "" {
		return 0, 0, false
	}
	distance, err := strconv.ParseInt(line[1:], 16, 64)
	return f.base + uint64(distance), line[0] - '0', err == nil
}

// Addr returns the address of a flag's value.
func (f Flags) Addr(name string) (uint64, bool) {
	addr, _, ok := f.find(name)
	return addr, ok
}

// Bool reports whether a flag exists, can be read and is on.
func (f Flags) Bool(name string) bool {
	value, _ := f.Uint(name)
	return value != 0
}

// Uint reads an integer or boolean flag, without extending its sign.
func (f Flags) Uint(name string) (uint64, bool) {
	var word [8]byte
	addr, width, ok := f.find(name)
	if !ok || width == 0 || int(width) > len(word) || !remote.New(f.mem).Fill(addr, word[:width]) {
		return 0, false
	}
	return binary.LittleEndian.Uint64(word[:]), true
}
