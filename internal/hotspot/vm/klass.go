package vm

import (
	"strings"

	"jvmsight/internal/javatext"
)

// maxSymbol is how many bytes of a class's or method's name are read.
const maxSymbol = 1024

// Symbol is a name in the JVM's symbol table.
type Symbol uint64

// Text returns the name.
func (s Symbol) Text(r *Reader) string {
	return javatext.Modified(r.Bytes(uint64(s)+r.Offset(SymbolBody), int(min(r.Get(uint64(s), SymbolLength), maxSymbol))))
}

// Klass is a class or an array class.
type Klass uint64

// InternalName returns the name as the JVM holds it, such as "java/lang/String" or "[B".
func (k Klass) InternalName(r *Reader) string { return Symbol(r.Get(uint64(k), KlassName)).Text(r) }

// Name returns the name as Class.getName spells it.
func (k Klass) Name(r *Reader) string { return ExternalName(k.InternalName(r)) }

// ExternalName spells an internal name as Class.getName does.
func ExternalName(name string) string {
	name = strings.ReplaceAll(name, "/", ".")
	// A hidden class has its address after a plus sign (oops/klass.cpp, external_name).
	if i := strings.LastIndex(name, "+0x"); i >= 0 {
		return name[:i] + "/" + name[i+1:]
	}
	return name
}

var primitives = map[string]string{
	"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long", "F": "float", "D": "double",
}

// SourceName spells an array class as Java source does: "[[I" is "int[][]".
func SourceName(name string) string {
	element := strings.TrimLeft(name, "[")
	dimensions := len(name) - len(element)
	if dimensions == 0 {
		return name
	}
	if primitive, ok := primitives[element]; ok {
		element = primitive
	} else {
		element = strings.TrimSuffix(strings.TrimPrefix(element, "L"), ";")
	}
	return element + strings.Repeat("[]", dimensions)
}

// IsInstance tells a class from an array class, whose layout helper is negative (oops/klass.hpp).
func (k Klass) IsInstance(r *Reader) bool { return r.GetInt(uint64(k), KlassLayoutHelper) > 0 }

// arrayHeader returns where an array has its first element. That is the third byte of
// its class's layout helper (oops/klass.hpp).
func (k Klass) arrayHeader(r *Reader) uint64 { return r.Get(uint64(k), KlassLayoutHelper) >> 16 & 0xff }

// ConstantPool is the constants of a class.
type ConstantPool uint64

// Symbol returns a name. The entries follow the structure, and in JDK 8 the lowest
// bit of one can be a tag (oops/constantPool.hpp, CPSlot).
func (p ConstantPool) Symbol(r *Reader, index uint64) Symbol {
	return Symbol(r.U64(uint64(p)+r.Const(ConstantPoolSize)+WordSize*index) &^ 1)
}

// Package is a PackageEntry, from JDK 9 on. vmStructs describes neither it nor its module.
type Package uint64

// Package returns 0 for the unnamed package. Its field follows the annotations (oops/instanceKlass.hpp).
func (k Klass) Package(r *Reader) Package {
	return Package(r.U64(uint64(k) + r.Offset(klassAnnotations) + WordSize))
}

// Module returns the name of the package's module, or "". It trusts the layout in
// which the entry has the given internal name.
func (p Package) Module(r *Reader, name string) string {
	// A PackageEntry was a hash table's entry up to JDK 19 (classfile/packageEntry.hpp).
	// A ModuleEntry has had its name in its third word throughout (classfile/moduleEntry.hpp).
	const moduleName = 16
	defer r.Reset()
	for _, at := range []struct{ name, module uint64 }{{16, 24}, {0, 8}} {
		r.Reset()
		if name == "" || Symbol(r.U64(uint64(p)+at.name)).Text(r) != name {
			continue
		}
		if symbol := Symbol(r.U64(r.U64(uint64(p)+at.module) + moduleName)); symbol != 0 {
			return symbol.Text(r)
		}
	}
	return ""
}

// LoaderKlassOffset returns where a ClassLoaderData has its loader's class, or 0 on
// JDK 8, which has the loader object first and nothing more. That class, two names
// and a trace id end the structure; JDK 21 put a link before them (classfile/classLoaderData.hpp).
func (r *Reader) LoaderKlassOffset() uint64 {
	if r.Offset(LoaderDataLoader) == 0 {
		return 0
	}
	return max(r.Offset(LoaderDataNext)+WordSize, r.Const(LoaderDataSize)-4*WordSize)
}
