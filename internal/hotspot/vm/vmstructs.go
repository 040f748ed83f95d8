package vm

import (
	"errors"
	"fmt"
	"strings"

	"jvmsight/internal/remote"
)

// vmStructsPrefix starts the names of the symbols through which HotSpot describes its
// own types to debuggers, even in a stripped library (runtime/vmStructs.cpp).
const vmStructsPrefix = "gHotSpotVM"

// A JVM has under 2,000 entries in a table, of under 64 bytes, with names of under 100.
const (
	maxEntries = 8192
	maxStride  = 256
	maxName    = 128
	// maxOffset is well past the end of the largest class whose fields we read.
	maxOffset = 1 << 15
)

// ErrLoading means that the library is mapped but its constructors, which fill in
// the tables, have not run. They have by the time dlopen returns.
var ErrLoading = errors.New("libjvm is still being loaded")

// tableReader walks the vmStructs tables.
type tableReader struct {
	*remote.Reader
	jvm   *JVM
	sizes map[string]uint64
}

func (j *JVM) readVMStructs() error {
	t := tableReader{remote.New(remote.Cached(j.Memory)), j, make(map[string]uint64, 1024)}
	t.types()
	t.fields()
	t.constants("IntConstant", func(addr uint64) uint64 { return uint64(int32(t.U32(addr))) })
	t.constants("LongConstant", t.U64)
	return t.Err()
}

// variable reads one of the exported words that describe the tables.
func (t *tableReader) variable(name string) uint64 {
	addr, _, ok := t.jvm.Library.Symbol(vmStructsPrefix + name)
	if !ok {
		t.Fail(fmt.Errorf("no symbol %s%s", vmStructsPrefix, name))
	}
	return t.U64(addr)
}

// each visits the rows of a table, which ends at the first without a name.
func (t *tableReader) each(kind, nameColumn string, visit func(row uint64, name []byte)) {
	row, stride := t.variable(kind+"s"), t.variable(kind+"EntryArrayStride")
	nameAt := t.variable(kind + "Entry" + nameColumn + "Offset")
	switch {
	case row == 0 || stride == 0:
		t.Fail(ErrLoading)
	case stride > maxStride || nameAt >= stride:
		t.Fail(fmt.Errorf("%s entries of %d bytes, named at %d", kind, stride, nameAt))
	}
	buf := make([]byte, 0, 2*maxName+len("::"))
	for n := 0; t.U64(row+nameAt) != 0; n, row = n+1, row+stride {
		if n == maxEntries {
			t.Fail(fmt.Errorf("more than %d %s entries", maxEntries, kind))
		}
		visit(row, t.AppendCString(buf, t.U64(row+nameAt), maxName))
	}
}

func (t *tableReader) types() {
	sizeAt := t.variable("TypeEntrySizeOffset")
	t.each("Type", "TypeName", func(row uint64, name []byte) {
		size := t.U64(row + sizeAt)
		t.sizes[string(name)] = size
		if size < maxOffset {
			t.jvm.locate(typeTable, name, func() location { return location{value: size} })
		}
	})
}

func (t *tableReader) fields() {
	nameAt, typeAt := t.variable("StructEntryFieldNameOffset"), t.variable("StructEntryTypeStringOffset")
	staticAt := t.variable("StructEntryIsStaticOffset")
	offsetAt, addressAt := t.variable("StructEntryOffsetOffset"), t.variable("StructEntryAddressOffset")
	t.each("Struct", "TypeName", func(row uint64, owner []byte) {
		name := t.AppendCString(append(owner, "::"...), t.U64(row+nameAt), maxName)
		table, value := fieldTable, t.U64(row+offsetAt)
		if t.U32(row+staticAt) != 0 {
			table, value = staticTable, t.U64(row+addressAt)
		} else if value >= maxOffset {
			return
		}
		t.jvm.locate(table, name, func() location { return t.typed(value, t.U64(row+typeAt)) })
	})
}

// typed takes the size from the field's C++ type, since releases narrow and widen
// fields. Pointers, and the fields whose type HotSpot leaves out, are a word.
func (t *tableReader) typed(value, typeName uint64) location {
	l := location{value: value, size: WordSize}
	if typeName == 0 {
		return l
	}
	name := strings.TrimSuffix(strings.TrimPrefix(t.CString(typeName, maxName), "const "), " const")
	if size, ok := t.sizes[name]; ok {
		l.size = uint32(size)
	}
	l.handle = name == "OopHandle" || name == "WeakHandle" || name == "OopStorage*"
	return l
}

func (t *tableReader) constants(kind string, read func(addr uint64) uint64) {
	valueAt := t.variable(kind + "EntryValueOffset")
	t.each(kind, "Name", func(row uint64, name []byte) {
		t.jvm.locate(constTable, name, func() location { return location{value: read(row + valueAt)} })
	})
}

// flagTypes is JVMFlag::FlagType, which replaced the type's name in JDK 16, and
// flagSizes has the types that are narrower than a word (runtime/flags/jvmFlag.hpp).
var (
	flagTypes = []string{"bool", "int", "uint"}
	flagSizes = map[string]uint32{"bool": 1, "int": 4, "uint": 4}
)

func (j *JVM) locateFlags() error {
	r := j.CachedReader()
	first, count, stride := r.Load(flagList), r.Load(flagCount), r.Const(flagSize)
	if count > maxEntries || stride > maxStride {
		return fmt.Errorf("%d entries of %d bytes", count, stride)
	}
	buf := make([]byte, 0, maxName)
	for i := range count {
		row := first + i*stride
		name, value := r.Get(row, flagName), r.Get(row, flagValue)
		if name == 0 || value == 0 {
			continue
		}
		j.locate(flagTable, r.AppendCString(buf, name, maxName), func() location { return location{value: value, size: r.flagSize(row)} })
	}
	return r.Err()
}

func (r *Reader) flagSize(row uint64) uint32 {
	name, typ := "", r.Get(row, flagType)
	if r.locations[flagType.entry].size == WordSize {
		name = r.CString(typ, maxName)
	} else if typ < uint64(len(flagTypes)) {
		name = flagTypes[typ]
	}
	if size, narrow := flagSizes[name]; narrow {
		return size
	}
	return WordSize
}
