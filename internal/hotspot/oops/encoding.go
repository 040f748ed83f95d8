package oops

// Encoding says how references and class pointers are packed, for a caller that
// decodes them from its own copy of the heap. It does not hold under ZGC.
type Encoding struct {
	// A reference that is not 0 is to RefBase + value<<RefShift.
	RefBase, RefShift uint64
	// An object's class word is the WordSize bytes at WordOffset, shifted right
	// by WordShift. Its class is at KlassBase + word<<KlassShift.
	WordOffset, WordSize, WordShift uint64
	KlassBase, KlassShift           uint64
}

// Encoding returns the JVM's encoding.
func (d *Decoder) Encoding() Encoding {
	e := Encoding{RefBase: d.refBase, RefShift: d.refShift, WordOffset: 8, WordSize: 8, KlassBase: d.klassBase, KlassShift: d.klassShift}
	switch {
	case d.markShift != 0:
		e.WordOffset, e.WordShift = 0, d.markShift
	case d.narrowKlass:
		e.WordSize = 4
	}
	return e
}
