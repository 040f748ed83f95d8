package vmtest

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/elffile"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/proc"
	"jvmsight/internal/remote"
)

var (
	libraryMapping = regexp.MustCompile(`(?m)^(\w+)-\w+ r-xp (\w+) \S+ \d+ +(/.*/libjvm\.so)$`)
	libraries      = map[string]*elffile.File{} // by path
)

// EachJDK runs test in a subtest for each JDK, as any user.
func EachJDK(t *testing.T, test func(*testing.T, harness.JDK)) {
	t.Helper()
	for _, jdk := range harness.JDKs(t) {
		t.Run(fmt.Sprint("jdk", jdk.Version), func(t *testing.T) { test(t, jdk) })
	}
}

// Attach returns the memory and the library of a JVM. A process may read its own child without root.
func Attach(t testing.TB, pid int) (*proc.Memory, *elffile.Library) {
	t.Helper()
	p, err := proc.Open(pid)
	harness.Must(t, err)
	t.Cleanup(p.Close)
	mappings, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	harness.Must(t, err)
	mapping := libraryMapping.FindStringSubmatch(string(mappings))
	if mapping == nil {
		t.Fatalf("pid %d has no libjvm.so", pid)
	}
	start, err := strconv.ParseUint(mapping[1], 16, 64)
	harness.Must(t, err)
	offset, err := strconv.ParseUint(mapping[2], 16, 64)
	harness.Must(t, err)
	lib := openLibrary(t, mapping[3])
	lib.Bias, _ = lib.Symbols.Bias(start, offset)
	return p.Memory(), lib
}

// openLibrary goes by the path, since only root may open a file through a process's mappings.
func openLibrary(t testing.TB, path string) *elffile.Library {
	file, err := os.Open(path)
	harness.Must(t, err)
	t.Cleanup(func() { file.Close() })
	if libraries[path] == nil {
		info, err := file.Stat()
		harness.Must(t, err)
		libraries[path], err = elffile.Read(file, info.Size(), func([]byte) bool { return true })
		harness.Must(t, err)
	}
	return &elffile.Library{File: file, Symbols: libraries[path]}
}

// Stripped is a library with only the symbols that every libjvm.so exports.
type Stripped struct{ vm.Library }

// Symbol implements vm.Library.
func (s Stripped) Symbol(name string) (addr, size uint64, ok bool) {
	if !strings.HasPrefix(name, prefix) {
		return 0, 0, false
	}
	return s.Library.Symbol(name)
}

// Recording is some pages of a JVM's memory, and its library. It outlives the JVM.
type Recording struct {
	vm.Library
	path  string // of the library
	pages map[uint64][]byte
	live  io.ReaderAt // nil once it is complete
	// symbols says of each that has been found whether it is visible.
	symbols map[string]bool
	// fields has, for each field of vmStructs, where its rows point to its name.
	fields map[string][]uint64
}

// Record keeps each page that opening a JVM and then read touch, as it was at the first touch.
func Record(t testing.TB, pid int, read func(*vm.JVM)) *Recording {
	t.Helper()
	mem, lib := Attach(t, pid)
	r := &Recording{Library: lib, path: lib.File.Name(), pages: map[uint64][]byte{}, live: mem, symbols: map[string]bool{}}
	read(r.Open(t))
	r.live, r.fields = nil, r.findFields()
	return r
}

// Open opens the recorded JVM. A test that damages it passes vm.Open a filter of the Recording.
func (r *Recording) Open(t testing.TB) *vm.JVM {
	t.Helper()
	jvm, err := vm.Open(r, r)
	harness.Must(t, err)
	return jvm
}

// ReadAt implements io.ReaderAt.
func (r *Recording) ReadAt(p []byte, addr int64) (n int, err error) {
	for n < len(p) {
		at := uint64(addr) + uint64(n)
		start := at &^ (pageSize - 1)
		if r.pages[start] == nil && r.live != nil {
			r.pages[start] = remote.New(r.live).Bytes(start, pageSize)
		}
		if r.pages[start] == nil {
			return n, fmt.Errorf("%#x was not recorded", at)
		}
		n += copy(p[n:], r.pages[start][at-start:])
	}
	return n, nil
}

// Symbol implements vm.Library.
func (r *Recording) Symbol(name string) (addr, size uint64, ok bool) {
	addr, size, ok = r.Library.Symbol(name)
	if ok && r.live != nil {
		r.symbols[name] = true
	}
	if !r.symbols[name] {
		return 0, 0, false
	}
	return addr, size, true
}

func (r *Recording) findFields() map[string][]uint64 {
	mem := remote.New(r)
	variable := func(name string) uint64 {
		addr, _, _ := r.Symbol(prefix + "Struct" + name)
		return mem.U64(addr)
	}
	stride, owner, member := variable("EntryArrayStride"), variable("EntryTypeNameOffset"), variable("EntryFieldNameOffset")
	fields := map[string][]uint64{}
	for row := variable("s"); mem.U64(row+owner) != 0; row += stride {
		name := mem.CString(mem.U64(row+owner), 128) + "::" + mem.CString(mem.U64(row+member), 128)
		fields[name] = append(fields[name], row+member)
	}
	return fields
}

// Without returns a copy that lacks a symbol, or a field such as "Klass::_super".
func (r *Recording) Without(name string) *Recording {
	less := *r
	less.pages, less.symbols = maps.Clone(r.pages), maps.Clone(r.symbols)
	delete(less.symbols, name)
	for _, at := range r.fields[name] {
		start := at &^ (pageSize - 1)
		less.pages[start] = slices.Clone(less.pages[start])
		pointer := less.pages[start][at-start:]
		binary.LittleEndian.PutUint64(pointer, binary.LittleEndian.Uint64(pointer)+1) // The name loses its first letter.
	}
	return &less
}

// declared keeps the result of Declared for each library.
var declared = map[string][]string{}

// Declared lists the fields and symbols that vm looks up in this JVM, and can open it without.
func (r *Recording) Declared(t testing.TB) []string {
	t.Helper()
	if declared[r.path] != nil {
		return declared[r.path]
	}
	layout := func(jvm *vm.JVM) *vm.JVM {
		jvm.Memory, jvm.Library = nil, nil
		return jvm
	}
	whole := layout(r.Open(t))
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(r.fields)), slices.Sorted(maps.Keys(r.symbols))) {
		less := r.Without(name)
		if jvm, err := vm.Open(less, less); err == nil && !reflect.DeepEqual(layout(jvm), whole) {
			declared[r.path] = append(declared[r.path], name)
		}
	}
	return declared[r.path]
}
