package vm_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/hotspot/vm/vmtest"
)

func reader(t rapid.TB, m *vmtest.Image) *vm.Reader {
	t.Helper()
	jvm, err := m.Open()
	if err != nil {
		t.Fatal(err)
	}
	return jvm.Reader()
}

func TestFieldIsReadAtItsOffsetAndWidth(t *testing.T) {
	widths := map[string]uint{"u1": 8, "u2": 16, "const int": 32, "size_t const": 64, "Klass*": 64}
	rapid.Check(t, func(t *rapid.T) {
		typ := rapid.SampledFrom([]string{"u1", "u2", "const int", "size_t const", "Klass*"}).Draw(t, "type")
		value, word := rapid.Uint64().Draw(t, "value"), rapid.IntRange(0, 100).Draw(t, "word")
		m := vmtest.New()
		for _, other := range rapid.SliceOf(rapid.StringMatching(`[A-Z<>]{1,20}::_[a-z]{1,40}`)).Draw(t, "others") {
			m.Field(other, "int", 4)
		}
		m.Field("CompileTask::_comp_level", typ, 8*uint64(word))
		m.Static("Universe::_collectedHeap", typ, value)
		object := m.Words(append(make([]uint64, word), value)...)
		r, unused := reader(t, m), 64-widths[typ]
		if got, static, want := r.Get(object, vm.CompileTaskLevel), r.Load(vm.CollectedHeap), value<<unused>>unused; got != want || static != want {
			t.Errorf("field %#x, static %#x, want %#x", got, static, want)
		}
		if got, want := r.GetInt(object, vm.CompileTaskLevel), int64(value)<<unused>>unused; got != want || r.Err() != nil {
			t.Errorf("signed %d, %v; want %d", got, r.Err(), want)
		}
	})
}

func TestFirstOfAnEntrysNamesWins(t *testing.T) {
	m := vmtest.New()
	m.Field("JavaThread::_osthread", "OSThread*", 16)
	if got := reader(t, m).Offset(vm.ThreadOSThread); got != 16 {
		t.Errorf("under its other name alone it is at %d", got)
	}
	m.Field("Thread::_osthread", "OSThread*", 24)
	if got := reader(t, m).Offset(vm.ThreadOSThread); got != 24 {
		t.Errorf("under both it is at %d", got)
	}
}

func TestWhatIsMissingFailsByName(t *testing.T) {
	m := vmtest.New()
	m.Size("MemRegion", 16)
	m.Field("Symbol::_body", "MemRegion", 0)
	m.Field("Symbol::_length", "u2", 1<<20)
	m.Static("Klass::_name", "Symbol*", 0)
	object := m.Words(0, 0)
	for want, read := range map[string]func(*vm.Reader){
		"does not describe CompileTask::_method":       func(r *vm.Reader) { r.Get(object, vm.CompileTaskMethod) },
		"does not describe Universe::_collectedHeap":   func(r *vm.Reader) { r.Load(vm.CollectedHeap) },
		"does not describe ConstantPool":               func(r *vm.Reader) { r.Const(vm.ConstantPoolSize) },
		"does not describe PrintSafepointStatistics":   func(r *vm.Reader) { r.Flag(vm.PrintSafepointStatistics) },
		"does not describe _ZL18initial_time_count":    func(r *vm.Reader) { r.Addr(vm.ClockOrigin) },
		"does not describe Symbol::_length":            func(r *vm.Reader) { r.Offset(vm.SymbolLength) }, // absurdly far
		"does not describe Klass::_name":               func(r *vm.Reader) { r.Offset(vm.KlassName) },    // static here
		"Symbol::_body has 16 bytes in this libjvm.so": func(r *vm.Reader) { r.Get(object, vm.SymbolBody) },
	} {
		r := reader(t, m)
		read(r)
		if err := r.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
	r := reader(t, m)
	if collector := r.Collector(); collector != "" {
		t.Errorf("without any collector's flag: %s", collector)
	}
	m.Flag("UseSerialGC", "bool", 1)
	r = reader(t, m)
	if collector := r.Collector(); collector != vm.Serial || r.Err() != nil {
		t.Errorf("without the flags of the other collectors: %s, %v", collector, r.Err())
	}
}

func TestFlagsHaveTheWidthOfTheirType(t *testing.T) {
	for _, old := range []bool{false, true} {
		for typ, want := range map[string]uint64{"bool": 1, "uint": 0x04030201, "size_t": 0x0807060504030201, "ccstr": 0x0807060504030201} {
			m := vmtest.New()
			m.OldFlags = old
			m.Flag("CRaCCheckpoint", "bool", 0)
			m.Flag("CRaCCheckpointTo", typ, 0x0807060504030201)
			if got := reader(t, m).Load(vm.CRaCCheckpointTo); got != want {
				t.Errorf("%s, as in JDK 8 %t: %#x, want %#x", typ, old, got, want)
			}
		}
	}
}

func TestOpenRefusesBrokenTables(t *testing.T) {
	set := func(m *vmtest.Image, symbol string, value uint64) {
		addr, _, _ := m.Symbol("gHotSpotVM" + symbol)
		m.Set(addr, value)
	}
	for want, damage := range map[string]func(*vmtest.Image){
		"still being loaded":     func(m *vmtest.Image) { set(m, "StructEntryArrayStride", 0) },
		"no symbol gHotSpotVMTy": func(m *vmtest.Image) { m.Remove("gHotSpotVMTypes") },
		"entries of 65536 bytes": func(m *vmtest.Image) { set(m, "TypeEntryArrayStride", 1<<16) },
		"at 0x10000000000":       func(m *vmtest.Image) { set(m, "LongConstants", 1<<40) },
		"more than 8192": func(m *vmtest.Image) {
			set(m, "IntConstants", m.Words(slices.Repeat([]uint64{m.CString("again")}, 4*8192)...))
		},
		"read flags: 9001 entries": func(m *vmtest.Image) {
			for range 9000 {
				m.Flag("Use", "bool", 0)
			}
			m.Describe()
		},
	} {
		m := vmtest.New()
		m.Describe()
		damage(m)
		_, err := vm.Open(m, m)
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, vm.ErrLoading) != (want == "still being loaded") {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

// countingMemory counts the reads of an image.
type countingMemory struct {
	*vmtest.Image
	reads int
}

func (c *countingMemory) ReadAt(p []byte, at int64) (int, error) {
	c.reads++
	return c.Image.ReadAt(p, at)
}

// damage overwrites a part of what was added to an image before end.
func damage(m *vmtest.Image, end uint64, at uint16, with []byte) {
	start := vmtest.Base + uint64(at)%(end-vmtest.Base)
	m.Put(start, with[:min(uint64(len(with)), end-start)])
}

func FuzzOpen(f *testing.F) {
	f.Add(uint16(0), []byte{})
	f.Add(uint16(700), []byte{0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, at uint16, with []byte) {
		m := vmtest.New()
		m.Field("Klass::_name", "Symbol*", 24)
		m.Flag("CRaCCheckpointTo", "ccstr", 7)
		m.Describe()
		damage(m, m.Words(0), at, with)
		jvm, err := vm.Open(m, m)
		if err != nil {
			if len(with) == 0 {
				t.Fatal(err)
			}
			return
		}
		r := jvm.Reader()
		if offset := r.Offset(vm.KlassName); offset >= 1<<15 || jvm.Has(vm.KlassName) != (r.Err() == nil) {
			t.Errorf("offset %d, %v", offset, r.Err())
		}
		if value := r.Load(vm.CRaCCheckpointTo); r.Err() != nil && value != 0 || len(with) == 0 && value != 7 {
			t.Errorf("the flag is %d, %v", value, r.Err())
		}
	})
}
