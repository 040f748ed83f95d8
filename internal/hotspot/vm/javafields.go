package vm

import "fmt"

// knownField is a field of one of the JDK's classes. The JVM keeps its offset in a
// variable. Without symbols the offset is looked up in the class, once.
type knownField struct {
	variable    Global
	class, name string
}

// BootKlass returns a class of the boot loader by its internal name. It fails if that is not loaded.
func (r *Reader) BootKlass(name string) Klass {
	for k := range r.bootLoader().Klasses(r) {
		if k.InternalName(r) == name {
			return k
		}
	}
	r.Fail(fmt.Errorf("the class %s was not found", name))
	return 0
}

func (r *Reader) bootLoader() (oldest LoaderData) {
	for d := range r.Loaders() {
		oldest = d
	}
	return oldest
}

// knownOffset returns 0 for a field that this JDK's class does not have.
func (r *Reader) knownOffset(f knownField) uint64 {
	if r.Has(f.variable) {
		return r.Load(f.variable)
	}
	if r.Has(stringValue.variable) { // The library has its symbols, so this JDK has no such field.
		return 0
	}
	if r.knownOffsets[f.class] == nil && r.Err() == nil {
		try, offsets := r.CachedReader(), map[string]uint64{}
		k := try.BootKlass(f.class)
		for _, field := range k.Fields(try) {
			offsets[k.FieldName(try, field)] = uint64(field.Offset)
		}
		if try.Err() != nil {
			r.Fail(try.Err())
			return 0
		}
		r.knownOffsets[f.class] = offsets
	}
	return r.knownOffsets[f.class][f.name]
}

// needOffset is knownOffset for a field that every JDK has.
func (r *Reader) needOffset(f knownField) uint64 {
	offset := r.knownOffset(f)
	if offset == 0 {
		r.Fail(fmt.Errorf("the field %s of %s was not found", f.name, f.class))
	}
	return offset
}
