package vm

import (
	"encoding/binary"
	"fmt"
	"iter"
)

const (
	accStatic = 0x8 // JVMS 4.5
	// maxFieldBytes is more than 65,535 fields take in either form.
	maxFieldBytes = 2 << 20
	maxSupers     = 256
)

// JavaField is a field that a class file declares.
type JavaField struct {
	nameIndex uint32 // into the constant pool of its class
	// Offset is in an instance or, if the field is static, in its class's mirror.
	Offset uint32
	Static bool
}

// Supers yields the class and then its superclasses.
func (k Klass) Supers(r *Reader) iter.Seq[Klass] {
	return listOf[Klass](r, uint64(k), r.Offset(klassSuper), maxSupers)
}

// Mirror returns the class's java.lang.Class.
func (k Klass) Mirror(r *Reader) Oop { return r.Object(uint64(k), klassMirror) }

// Fields returns the fields that a class, which is no array class, itself declares.
func (k Klass) Fields(r *Reader) []JavaField {
	const elements = 4 // An Array of bytes or shorts has them right after its length (oops/array.hpp).
	if r.Has(KlassFieldStream) {
		array := r.Get(uint64(k), KlassFieldStream)
		return parseFieldStream(r.Bytes(array+elements, int(min(r.U32(array), maxFieldBytes))))
	}
	return parseFieldArray(r.Bytes(r.Get(uint64(k), klassFieldArray)+elements, fieldArrayEntry*int(uint16(r.Get(uint64(k), klassFieldCount)))))
}

// FieldName returns the name of one of the class's Fields.
func (k Klass) FieldName(r *Reader, f JavaField) string {
	return ConstantPool(r.Get(uint64(k), klassConstants)).Symbol(r, uint64(f.nameIndex)).Text(r)
}

// FieldOffset returns where an instance has a field, which it may inherit. It fails if there is none.
func (k Klass) FieldOffset(r *Reader, name string) uint64 {
	_, offset := k.findField(r, name, false)
	return offset
}

// StaticField returns where a static field is until a collection moves the mirror.
func (k Klass) StaticField(r *Reader, name string) uint64 {
	holder, offset := k.findField(r, name, true)
	return uint64(holder.Mirror(r)) + offset
}

func (k Klass) findField(r *Reader, name string, static bool) (holder Klass, offset uint64) {
	for holder := range k.Supers(r) {
		for _, f := range holder.Fields(r) {
			if f.Static == static && holder.FieldName(r, f) == name {
				return holder, uint64(f.Offset)
			}
		}
	}
	r.Fail(fmt.Errorf("class %q has no field %s", k.Name(r), name))
	return 0, 0
}

// fieldArrayEntry is the size of six shorts: access flags, name, signature, initial
// value, and the two halves of the offset, above two bits of tag (oops/fieldInfo.hpp).
const fieldArrayEntry = 12

func parseFieldArray(b []byte) (fields []JavaField) {
	for ; len(b) >= fieldArrayEntry; b = b[fieldArrayEntry:] {
		fields = append(fields, JavaField{uint32(binary.LittleEndian.Uint16(b[2:])), binary.LittleEndian.Uint32(b[8:]) >> 2, b[0]&accStatic != 0})
	}
	return fields
}

// parseFieldStream returns the fields before the end of b or any damage (oops/fieldInfo.hpp).
func parseFieldStream(b []byte) (fields []JavaField) {
	// Each of these flags adds a number: initialized, generic, contended.
	optional := [...]uint32{1 << 0, 1 << 2, 1 << 4}
	s := Unsigned5{Rest: b, Excluded: 1}
	count := s.Next()
	s.Next() // how many injected fields follow the declared ones
	for range count {
		name, _, offset, access, flags := s.Next(), s.Next(), s.Next(), s.Next(), s.Next()
		for _, flag := range optional {
			if flags&flag != 0 {
				s.Next()
			}
		}
		if s.Failed {
			break
		}
		fields = append(fields, JavaField{name, offset, access&accStatic != 0})
	}
	return fields
}
