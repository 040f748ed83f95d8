// Package oops decodes the objects and classes of a running HotSpot JVM.
//
// The collector may move an object while it is read. Nothing here can tell, so
// a caller validates what it gets.
package oops

import (
	"errors"
	"strings"

	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/javatext"
	"jvmsight/internal/remote"
)

// MaxSymbol is how many bytes of a class's or method's name are read.
const MaxSymbol = 1024

// Decoder knows how one JVM lays out objects. Its methods take a Reader, whose
// error the caller checks.
type Decoder struct {
	// RefSize is the size of a reference field: 4 or 8.
	RefSize uint64
	// LengthOffset is where an array keeps its length.
	LengthOffset uint64

	refBase, refShift     uint64
	klassBase, klassShift uint64
	narrowKlass           bool
	markShift             uint64 // with compact headers, of the class in the mark word

	klassName, layoutHelper  uint64
	symbolLength, symbolBody uint64
	stringValue, stringCoder uint64 // the coder is 0 on JDK 8
	zgc                      colouring
}

// New reads the layout of a JVM that has initialised. symbol gives run-time
// addresses by mangled name; without symbols, String is not available.
func New(r *remote.Reader, t *vmstructs.Table, flags vmstructs.Flags, symbol func(string) (uint64, bool)) (*Decoder, error) {
	complete := true
	need := func(v uint64, ok bool) uint64 {
		complete = complete && ok
		return v
	}
	d := &Decoder{
		RefSize:      8,
		LengthOffset: 16,
		klassName:    need(t.Offset("Klass::_name")),
		layoutHelper: need(t.Offset("Klass::_layout_helper")),
		symbolLength: need(t.Offset("Symbol::_length")),
		symbolBody:   need(t.Offset("Symbol::_body")),
	}
	if flags.Bool("UseCompressedOops") {
		d.RefSize = 4
		d.refBase = r.U64(need(t.Static("CompressedOops::_base", "CompressedOops::_narrow_oop._base", "Universe::_narrow_oop._base")))
		d.refShift = uint64(r.U32(need(t.Static("CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", "Universe::_narrow_oop._shift"))))
	}
	if d.narrowKlass = flags.Bool("UseCompressedClassPointers"); d.narrowKlass {
		d.LengthOffset = 12
		d.klassBase = r.U64(need(t.Static("CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base", "Universe::_narrow_klass._base")))
		d.klassShift = uint64(r.U32(need(t.Static("CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift", "Universe::_narrow_klass._shift"))))
	}
	if flags.Bool("UseCompactObjectHeaders") {
		shift, ok := t.Const("markWord::klass_shift")
		d.LengthOffset, d.markShift = 8, need(uint64(shift), ok)
	}
	d.stringValue = FieldOffset(r, symbol, "_ZN16java_lang_String13_value_offsetE", "_ZN16java_lang_String12value_offsetE")
	d.stringCoder = FieldOffset(r, symbol, "_ZN16java_lang_String13_coder_offsetE", "_ZN16java_lang_String12coder_offsetE")
	if flags.Bool("UseZGC") {
		d.zgc = newColouring(r, t, flags, symbol)
		complete = complete && d.zgc != nil
	}
	if !complete {
		return nil, errors.New("the JVM does not describe its objects as JDK 8 to 25 do")
	}
	return d, r.Err()
}

// FieldOffset reads the first of the variables in which the JVM keeps the offset
// of a Java field, or gives 0.
func FieldOffset(r *remote.Reader, symbol func(string) (uint64, bool), names ...string) uint64 {
	for _, name := range names {
		if addr, ok := symbol(name); ok {
			return uint64(r.U32(addr))
		}
	}
	return 0
}

// Ref returns the object that the reference field at addr points to, or 0.
func (d *Decoder) Ref(r *remote.Reader, addr uint64) uint64 {
	if d.RefSize == 8 {
		return d.Resolve(r, r.U64(addr))
	}
	return d.Expand(r.U32(addr))
}

// Expand returns the address of a compressed reference.
func (d *Decoder) Expand(ref uint32) uint64 {
	if ref == 0 {
		return 0
	}
	return d.refBase + uint64(ref)<<d.refShift
}

// Resolve returns the address of a full-width reference, such as a handle holds.
func (d *Decoder) Resolve(r *remote.Reader, ref uint64) uint64 {
	if d.zgc == nil || ref == 0 {
		return ref
	}
	return d.zgc.address(r, ref)
}

// Klass returns the class of an object.
func (d *Decoder) Klass(r *remote.Reader, object uint64) uint64 {
	if d.markShift != 0 {
		return d.KlassOf(r.U64(object), 0)
	}
	return d.KlassOf(0, r.U64(object+8))
}

// KlassOf returns the class of an object from the first two words of its header.
func (d *Decoder) KlassOf(mark, second uint64) uint64 {
	switch {
	case d.markShift != 0:
		return d.klassBase + mark>>d.markShift<<d.klassShift
	case d.narrowKlass:
		return d.klassBase + uint64(uint32(second))<<d.klassShift
	}
	return second
}

// KlassName returns a class's name as the JVM holds it, such as "java/lang/String" or "[B".
func (d *Decoder) KlassName(r *remote.Reader, klass uint64) string {
	return d.Symbol(r, r.U64(klass+d.klassName))
}

// Symbol returns the text of a Symbol.
func (d *Decoder) Symbol(r *remote.Reader, symbol uint64) string {
	return javatext.Modified(r.Bytes(symbol+d.symbolBody, min(int(r.U16(symbol+d.symbolLength)), MaxSymbol)))
}

// ExternalName spells a class's name as Class.getName does.
func ExternalName(name string) string {
	name = strings.ReplaceAll(name, "/", ".")
	// A hidden class has its address after a plus sign.
	if i := strings.LastIndex(name, "+0x"); i >= 0 {
		return name[:i] + "/" + name[i+1:]
	}
	return name
}
