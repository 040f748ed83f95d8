package vm

import (
	"errors"

	"jvmsight/internal/javatext"
)

// Oop is the address of a Java object. The collector may move the object while it
// is read. Nothing here can tell, so a caller validates what it gets.
type Oop uint64

// Encoding says how references and object headers are packed (oops/oop.hpp,
// oops/arrayOop.hpp). Under ZGC a reference is also coloured: see Resolve.
type Encoding struct {
	// A reference of RefSize bytes that is not 0 is to RefBase + value<<RefShift.
	RefSize, RefBase, RefShift uint64
	// An object's class word is the ClassSize bytes at ClassOffset, shifted right by
	// ClassShift. Its class is at KlassBase + word<<KlassShift.
	ClassOffset, ClassSize, ClassShift uint64
	KlassBase, KlassShift              uint64
	// LengthOffset is where an array keeps its length.
	LengthOffset uint64
}

// objectModel is what is kept of a started JVM's objects.
type objectModel struct {
	Encoding
	zgc colouring
	// forwards says that a reference can be to an old copy of its object: see Oop.Current.
	forwards bool
	// The classes of a String and of its array, once they have been checked, and
	// where that array's first element is.
	stringKlass, arrayKlass Klass
	elements                uint64
}

// Encoding returns the encoding of a JVM that has started.
func (r *Reader) Encoding() *Encoding {
	if r.objects.RefSize == 0 {
		objects := r.readObjectModel()
		if r.Err() != nil {
			return &objects.Encoding
		}
		r.objects = objects
	}
	return &r.objects.Encoding
}

func (r *Reader) readObjectModel() objectModel {
	e := Encoding{RefSize: 8, ClassOffset: 8, ClassSize: 8, LengthOffset: 16}
	if r.Flag(useCompressedOops) {
		e.RefSize, e.RefBase, e.RefShift = 4, r.Load(refBase), r.Load(refShift)
	}
	if r.Flag(UseCompressedClassPointers) {
		e.ClassSize, e.LengthOffset, e.KlassBase, e.KlassShift = 4, 12, r.Load(klassBase), r.Load(klassShift)
	}
	if r.Flag(useCompactObjectHeaders) {
		e.ClassOffset, e.ClassSize, e.ClassShift, e.LengthOffset = 0, 8, r.Const(markKlassShift), 8
	}
	if r.Collector() == ZGC {
		return objectModel{Encoding: e, zgc: r.readColouring()}
	}
	return objectModel{Encoding: e, forwards: r.Collector() == Shenandoah}
}

// Ref returns the object that the reference field at addr points to, or 0.
func (r *Reader) Ref(addr uint64) Oop {
	e := r.Encoding()
	if e.RefSize == WordSize {
		return r.Resolve(r.U64(addr))
	}
	if ref := r.U32(addr); ref != 0 {
		return Oop(e.RefBase + uint64(ref)<<e.RefShift)
	}
	return 0
}

// Resolve returns the object of a full-width reference, such as a handle holds.
func (r *Reader) Resolve(ref uint64) Oop {
	r.Encoding()
	if r.objects.zgc == nil || ref == 0 {
		return Oop(ref)
	}
	return Oop(r.objects.zgc.address(r, ref))
}

// Object reads a native field that holds an object, or a handle on one.
func (r *Reader) Object(owner uint64, f Field) Oop {
	ref := r.Get(owner, f)
	if ref != 0 && r.IsHandle(f) {
		ref = r.U64(ref)
	}
	return r.Resolve(ref)
}

// Klass returns the object's class.
func (o Oop) Klass(r *Reader) Klass {
	e := r.Encoding()
	return e.Klass(r.U64(uint64(o) + e.ClassOffset))
}

// Klass returns the class that the word at ClassOffset names.
func (e *Encoding) Klass(word uint64) Klass {
	if e.ClassSize == 4 {
		word = uint64(uint32(word))
	}
	return Klass(e.KlassBase + word>>e.ClassShift<<e.KlassShift)
}

var errNotString = errors.New("the object is not a String")

// Text returns the start of a java.lang.String, of at most limit bytes.
func (o Oop) Text(r *Reader, limit int) string {
	array := r.Ref(uint64(o) + r.needOffset(stringValue))
	r.checkString(o.Klass(r), array.Klass(r))
	size, decode := int(r.U32(uint64(array)+r.Encoding().LengthOffset)), javatext.UTF16
	switch coder := r.knownOffset(stringCoder); {
	case coder == 0: // JDK 8 has an array of char.
		size *= 2
	case r.U8(uint64(o)+coder) == 0:
		decode = javatext.Latin1
	}
	return javatext.Cut(decode(r.Bytes(uint64(array)+r.objects.elements, min(size, 2*limit+2))), limit)
}

func (r *Reader) checkString(object, array Klass) {
	known := &r.objects
	if known.stringKlass == 0 {
		want := "[C"
		if r.knownOffset(stringCoder) != 0 {
			want = "[B"
		}
		elements := array.arrayHeader(r)
		if object.InternalName(r) == "java/lang/String" && array.InternalName(r) == want && r.Err() == nil {
			known.stringKlass, known.arrayKlass, known.elements = object, array, elements
		}
	}
	if object != known.stringKlass || array != known.arrayKlass {
		r.Fail(errNotString)
	}
}

// Collections returns a count that changes when objects may have moved.
func (r *Reader) Collections() uint64 { return r.Get(r.Load(CollectedHeap), TotalCollections) }
