// Package vmtest gives tests the memory of a JVM without root: built by hand, or
// recorded from a JVM that the test has started.
package vmtest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jvmsight/internal/hotspot/vm"
)

const (
	pageSize = 4096
	// Base is the lowest address of an Image.
	Base = 1 << 20
	// prefix starts the symbols that describe the vmStructs tables.
	prefix = "gHotSpotVM"
)

// Image is the memory and the library of an imagined JVM.
type Image struct {
	// OldFlags lays out the flags as JDK 8 does, with their types by name.
	OldFlags bool
	// Functions is what CallText runs, by address.
	Functions map[uint64]func(argument uint64) uint64

	data    []byte
	symbols map[string]symbol
	// The rows of the vmStructs tables, by name.
	fields, sizes, ints, longs map[string][]uint64
	flags                      []flag
}

type symbol struct{ addr, size uint64 }

type flag struct {
	name, typ string
	addr      uint64
}

// New returns an image that describes only the sizes of C++'s numbers.
func New() *Image {
	m := &Image{
		Functions: map[uint64]func(uint64) uint64{}, symbols: map[string]symbol{},
		fields: map[string][]uint64{}, sizes: map[string][]uint64{}, ints: map[string][]uint64{}, longs: map[string][]uint64{},
	}
	for name, size := range map[string]uint64{"bool": 1, "u1": 1, "u2": 2, "int": 4, "uint": 4, "size_t": 8} {
		m.Size(name, size)
	}
	return m
}

// Bytes adds bytes at a multiple of 8, and returns their address.
func (m *Image) Bytes(b []byte) uint64 {
	addr := Base + uint64(len(m.data))
	m.data = append(append(m.data, b...), make([]byte, -len(b)&7)...)
	return addr
}

// Words adds eight-byte values.
func (m *Image) Words(words ...uint64) uint64 {
	var b []byte
	for _, word := range words {
		b = binary.LittleEndian.AppendUint64(b, word)
	}
	return m.Bytes(b)
}

// CString adds a string and its NUL.
func (m *Image) CString(s string) uint64 { return m.Bytes(append([]byte(s), 0)) }

// Put overwrites bytes that have been added. A JVM that is open sees the change.
func (m *Image) Put(addr uint64, b []byte) { copy(m.data[addr-Base:][:len(b)], b) }

// Set overwrites a word.
func (m *Image) Set(addr, word uint64) { m.Put(addr, binary.LittleEndian.AppendUint64(nil, word)) }

// Field describes "Class::_name". It is as wide as Size has said of typ, or else a word.
func (m *Image) Field(name, typ string, offset uint64) { m.field(name, typ, 0, offset, 0) }

// Static describes a static field that holds value, and returns its address.
func (m *Image) Static(name, typ string, value uint64) uint64 {
	addr := m.Words(value)
	m.field(name, typ, 1, 0, addr)
	return addr
}

func (m *Image) field(name, typ string, static, offset, addr uint64) {
	owner, member, _ := strings.Cut(name, "::")
	m.fields[name] = []uint64{m.CString(owner), m.CString(member), m.CString(typ), static, offset, addr}
}

// Size describes a type.
func (m *Image) Size(name string, size uint64) { m.sizes[name] = []uint64{size, m.CString(name)} }

// Const describes an int constant.
func (m *Image) Const(name string, value int32) {
	m.ints[name] = []uint64{m.CString(name), uint64(uint32(value))}
}

// LongConst describes a long constant.
func (m *Image) LongConst(name string, value uint64) {
	m.longs[name] = []uint64{m.CString(name), value}
}

// flagTypes is JVMFlag::FlagType (runtime/flags/jvmFlag.hpp).
var flagTypes = []string{"bool", "int", "uint", "intx", "uintx", "uint64_t", "size_t", "double", "ccstr"}

// Flag adds a -XX flag of a type such as "bool" or "size_t", and returns its address.
func (m *Image) Flag(name, typ string, value uint64) uint64 {
	addr := m.Words(value)
	m.flags = append(m.flags, flag{name, typ, addr})
	return addr
}

// Export adds a symbol.
func (m *Image) Export(name string, addr, size uint64) { m.symbols[name] = symbol{addr, size} }

// Variable adds a symbol of size bytes that holds value, and returns its address.
func (m *Image) Variable(name string, size, value uint64) uint64 {
	addr := m.Words(value)
	m.Export(name, addr, size)
	return addr
}

// Remove takes back a field, a type, a constant, a flag or a symbol. The next Open lacks it.
func (m *Image) Remove(name string) {
	for _, rows := range []map[string][]uint64{m.fields, m.sizes, m.ints, m.longs} {
		delete(rows, name)
	}
	delete(m.symbols, name)
	m.flags = slices.DeleteFunc(m.flags, func(f flag) bool { return f.name == name })
}

// Open writes the tables and opens the JVM. A test that damages the tables calls
// Describe and then vm.Open(m, m).
func (m *Image) Open() (*vm.JVM, error) {
	m.Describe()
	return vm.Open(m, m)
}

// Describe writes the tables of flags and of vmStructs, and exports their symbols.
func (m *Image) Describe() {
	m.describeFlags()
	m.table("Struct", m.fields, "TypeName", "FieldName", "TypeString", "IsStatic", "Offset", "Address")
	m.table("Type", m.sizes, "Size", "TypeName")
	m.table("IntConstant", m.ints, "Name", "Value")
	m.table("LongConstant", m.longs, "Name", "Value")
}

func (m *Image) describeFlags() {
	class, typ := "JVMFlag", "int"
	if m.OldFlags {
		class, typ = "Flag", "const char*"
	}
	var rows []uint64
	for _, f := range m.flags {
		number := uint64(slices.Index(flagTypes, f.typ))
		if m.OldFlags {
			number = m.CString(f.typ)
		}
		rows = append(rows, m.CString(f.name), f.addr, number)
	}
	m.Size(class, 24)
	m.Static(class+"::flags", class+"*", m.Words(append(rows, 0, 0, 0)...))
	m.Static(class+"::numFlags", "size_t", uint64(len(m.flags)+1))
	m.Field(class+"::_name", "const char*", 0)
	m.Field(class+"::_addr", "void*", 8)
	m.Field(class+"::_type", typ, 16)
}

// table exports rows with a word for each column, and a last row of zeros.
func (m *Image) table(kind string, rows map[string][]uint64, columns ...string) {
	var words []uint64
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		words = append(words, rows[name]...)
	}
	m.Variable(prefix+kind+"s", 8, m.Words(append(words, make([]uint64, len(columns))...)...))
	m.Variable(prefix+kind+"EntryArrayStride", 8, 8*uint64(len(columns)))
	for i, column := range columns {
		m.Variable(prefix+kind+"Entry"+column+"Offset", 8, 8*uint64(i))
	}
}

// ReadAt implements io.ReaderAt. The memory ends with a whole page, as a process's does.
func (m *Image) ReadAt(p []byte, addr int64) (int, error) {
	size, at := int64(len(m.data)/pageSize+1)*pageSize, addr-Base
	if addr < Base || at > size-int64(len(p)) {
		return 0, fmt.Errorf("%#x is not mapped", addr)
	}
	clear(p)
	copy(p, m.data[min(at, int64(len(m.data))):])
	return len(p), nil
}

// Symbol implements vm.Library.
func (m *Image) Symbol(name string) (addr, size uint64, ok bool) {
	s, ok := m.symbols[name]
	return s.addr, s.size, ok
}

// Text implements vm.Library.
func (m *Image) Text(addr uint64) string {
	if !m.Contains(addr) {
		return ""
	}
	text, _, _ := bytes.Cut(m.data[addr-Base:], []byte{0})
	return string(text)
}

// CallText implements vm.Library.
func (m *Image) CallText(function, argument uint64) string {
	if f := m.Functions[function]; f != nil {
		return m.Text(f(argument))
	}
	return ""
}

// Contains implements vm.Library. All of the image is in its library.
func (m *Image) Contains(addr uint64) bool { return addr-Base < uint64(len(m.data)) }
