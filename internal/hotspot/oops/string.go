package oops

import (
	"jvmsight/internal/javatext"
	"jvmsight/internal/remote"
)

// Strings reads java.lang.String objects, remembering the classes that it has checked.
type Strings struct {
	d                       *Decoder
	stringKlass, arrayKlass uint64
	elements                uint64 // where the array's first element is
}

// Strings returns a reader of strings, or nil if the JVM has no symbols for it.
func (d *Decoder) Strings() *Strings {
	if d.stringValue == 0 {
		return nil
	}
	return &Strings{d: d}
}

// Read returns the start of a string, of at most limit bytes. ok is false unless
// object is a String with an array of characters.
func (s *Strings) Read(r *remote.Reader, object uint64, limit int) (text string, ok bool) {
	d := s.d
	array := d.Ref(r, object+d.stringValue)
	if !s.check(r, d.Klass(r, object), d.Klass(r, array)) {
		return "", false
	}
	size, decode := 2*int(r.U32(array+d.LengthOffset)), javatext.UTF16
	if d.stringCoder != 0 {
		if size /= 2; r.U8(object+d.stringCoder) == 0 {
			decode = javatext.Latin1
		}
	}
	text = decode(r.Bytes(array+s.elements, min(size, 2*limit+2)))
	return javatext.Cut(text, limit), r.Err() == nil
}

func (s *Strings) check(r *remote.Reader, stringKlass, arrayKlass uint64) bool {
	if s.stringKlass == 0 {
		want := "[B"
		if s.d.stringCoder == 0 {
			want = "[C"
		}
		// An array class's layout helper has the size of the header in its third byte.
		elements := uint64(r.U8(arrayKlass + s.d.layoutHelper + 2))
		if s.d.KlassName(r, stringKlass) == "java/lang/String" && s.d.KlassName(r, arrayKlass) == want && r.Err() == nil {
			s.stringKlass, s.arrayKlass, s.elements = stringKlass, arrayKlass, elements
		}
	}
	return r.Err() == nil && stringKlass == s.stringKlass && arrayKlass == s.arrayKlass
}
