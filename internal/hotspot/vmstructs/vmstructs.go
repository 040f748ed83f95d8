// Package vmstructs reads the description of its own types that HotSpot exports
// for debuggers, even from a stripped library: field offsets, addresses of
// static fields, sizes and constants.
package vmstructs

import (
	"errors"
	"fmt"
	"io"

	"jvmsight/internal/remote"
)

// SymbolPrefix starts the name of every symbol that Read asks for.
const SymbolPrefix = "gHotSpotVM"

// A JVM has under 2,000 entries in a table, of under 64 bytes, with names of
// under 100.
const (
	maxEntries = 8192
	maxStride  = 256
	maxName    = 128
)

// ErrNotReady means that the library is mapped but its constructors, which fill
// in the tables, have not run. They have by the time dlopen returns.
var ErrNotReady = errors.New("libjvm is still being loaded")

// Table describes one process's libjvm. Fields are named "Type::_field", after
// the type that declares them. It is safe for concurrent use.
type Table struct {
	fields map[string]field
	sizes  map[string]uint64
	consts map[string]int64
}

type field struct {
	value  uint64 // an offset, or the address of a static field
	typ    string
	static bool
}

// Read copies the tables from mem. symbol gives run-time addresses.
func Read(mem io.ReaderAt, symbol func(name string) (uint64, bool)) (*Table, error) {
	l := loader{mem: remote.New(remote.Cached(mem)), symbol: symbol}
	t := &Table{fields: l.fields(), sizes: l.sizes(), consts: make(map[string]int64, 1024)}
	l.constants(t.consts, "IntConstant", func(addr uint64) int64 { return int64(int32(l.mem.U32(addr))) })
	l.constants(t.consts, "LongConstant", func(addr uint64) int64 { return int64(l.mem.U64(addr)) })
	if l.err != nil {
		return nil, fmt.Errorf("read vmStructs: %w", l.err)
	}
	return t, nil
}

// Offset returns the offset of the first of the named instance fields that exists.
func (t *Table) Offset(names ...string) (uint64, bool) { return t.find(false, names) }

// Static returns the address of the first of the named static fields that exists.
func (t *Table) Static(names ...string) (uint64, bool) { return t.find(true, names) }

func (t *Table) find(static bool, names []string) (uint64, bool) {
	for _, name := range names {
		if f, ok := t.fields[name]; ok && f.static == static {
			return f.value, true
		}
	}
	return 0, false
}

// Type returns the C++ type of the first of the named fields that exists, such
// as "OopHandle". It is empty if none does, or if HotSpot leaves the type out.
func (t *Table) Type(names ...string) string {
	for _, name := range names {
		if f, ok := t.fields[name]; ok {
			return f.typ
		}
	}
	return ""
}

// Size returns the size of a type in bytes.
func (t *Table) Size(typ string) (uint64, bool) {
	size, ok := t.sizes[typ]
	return size, ok
}

// Const returns an int or long constant.
func (t *Table) Const(name string) (int64, bool) {
	value, ok := t.consts[name]
	return value, ok
}

// loader walks the tables. Its error is sticky, like its reader's.
type loader struct {
	mem    *remote.Reader
	symbol func(string) (uint64, bool)
	err    error
}

func (l *loader) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

// variable reads one of the exported words that describe the tables.
func (l *loader) variable(name string) uint64 {
	addr, ok := l.symbol(SymbolPrefix + name)
	if !ok {
		l.fail(fmt.Errorf("no symbol %s%s", SymbolPrefix, name))
		return 0
	}
	value := l.mem.U64(addr)
	l.fail(l.mem.Err())
	return value
}

// each visits the entries of a table, which ends at the first without a name.
func (l *loader) each(kind, nameColumn string, visit func(entry uint64, name []byte)) {
	entry, stride := l.variable(kind+"s"), l.variable(kind+"EntryArrayStride")
	nameAt := l.variable(kind + "Entry" + nameColumn + "Offset")
	switch {
	case entry == 0 || stride == 0:
		l.fail(ErrNotReady)
	case stride > maxStride || nameAt >= stride:
		l.fail(fmt.Errorf("%s entries of %d bytes, named at %d", kind, stride, nameAt))
	}
	buf := make([]byte, 0, 2*maxName+len("::"))
	for n := 0; l.err == nil; n, entry = n+1, entry+stride {
		name := l.mem.U64(entry + nameAt)
		l.fail(l.mem.Err())
		if name == 0 {
			return
		}
		if n == maxEntries {
			l.fail(fmt.Errorf("more than %d %s entries", maxEntries, kind))
		}
		visit(entry, l.mem.AppendCString(buf, name, maxName))
	}
}

func (l *loader) fields() map[string]field {
	nameAt, typeAt := l.variable("StructEntryFieldNameOffset"), l.variable("StructEntryTypeStringOffset")
	staticAt := l.variable("StructEntryIsStaticOffset")
	offsetAt, addressAt := l.variable("StructEntryOffsetOffset"), l.variable("StructEntryAddressOffset")
	fields, types := make(map[string]field, 1024), map[uint64]string{0: ""}
	l.each("Struct", "TypeName", func(entry uint64, owner []byte) {
		f := field{value: l.mem.U64(entry + offsetAt), static: l.mem.U32(entry+staticAt) != 0}
		if f.static {
			f.value = l.mem.U64(entry + addressAt)
		}
		typ := l.mem.U64(entry + typeAt)
		if _, seen := types[typ]; !seen {
			types[typ] = l.mem.CString(typ, maxName)
		}
		f.typ = types[typ]
		fields[string(l.mem.AppendCString(append(owner, "::"...), l.mem.U64(entry+nameAt), maxName))] = f
	})
	return fields
}

func (l *loader) sizes() map[string]uint64 {
	sizeAt := l.variable("TypeEntrySizeOffset")
	sizes := make(map[string]uint64, 1024)
	l.each("Type", "TypeName", func(entry uint64, name []byte) { sizes[string(name)] = l.mem.U64(entry + sizeAt) })
	return sizes
}

func (l *loader) constants(into map[string]int64, kind string, read func(addr uint64) int64) {
	valueAt := l.variable(kind + "EntryValueOffset")
	l.each(kind, "Name", func(entry uint64, name []byte) { into[string(name)] = read(entry + valueAt) })
}
