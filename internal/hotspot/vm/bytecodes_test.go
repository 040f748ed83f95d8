package vm

import "testing"

func TestParameterReferences(t *testing.T) {
	for descriptor, want := range map[string]Locals{"()V": 1, "(JLa/J;D[[I[La;Z)La;": 0b11001001, "(L": 0b11, "([": 0b11} {
		if got := parameterReferences(descriptor, false); got != want {
			t.Errorf("%s: got %b, want %b", descriptor, got, want)
		}
	}
}

func TestReferencesAt(t *testing.T) {
	const astore1, astore2, lstore0, nop = 0x4c, 0x4d, 0x3f, 0
	for name, c := range map[string]struct {
		code []byte
		bci  int
		want Locals
	}{
		"stored":                {[]byte{astore1, opAStore, 9, opWide, opAStore, 0, 63, opReturn}, 7, 1<<63 | 1<<9 | 0b11},
		"overwritten by a long": {[]byte{astore1, astore2, lstore0, opReturn}, 3, 0b100},
		"on one way only":       {[]byte{astore1, opIfEq, 0, 4, astore2, opReturn}, 5, 0b11},
		"later in a loop":       {[]byte{nop, astore1, opGoto, 0xff, 0xfe}, 0, 1},
		"in one case only":      {[]byte{opBinarySwitch, 0, 0, 0, 0, 0, 0, 20, 0, 0, 0, 1, 0, 0, 0, 7, 0, 0, 0, 21, astore1, opReturn}, 21, 1},
		"in a table's case":     {[]byte{opTableSwitch, 0, 0, 0, 0, 0, 0, 20, 0, 0, 0, 7, 0, 0, 0, 7, 0, 0, 0, 21, opReturn, astore1, opReturn}, 22, 0b11},
		"cut short":             {[]byte{astore1, opAStore}, 1, 0},
	} {
		if got := referencesAt(c.code, nil, 1, c.bci); got != c.want {
			t.Errorf("%s: got %b, want %b", name, got, c.want)
		}
	}
}

// The try block stores a reference that its handler lacks, so the local is none where they meet.
func TestReferencesAtFollowsHandlers(t *testing.T) {
	const astore1, astore2, nop = 0x4c, 0x4d, 0
	code := []byte{nop, astore1, astore2, opGoto, 0, 5, astore1, nop, opReturn}
	for bci, want := range map[int]Locals{3: 0b111, 7: 0b11, 8: 0b11} {
		if got := referencesAt(code, []handler{{0, 3, 6}}, 1, bci); got != want {
			t.Errorf("at %d: got %b, want %b", bci, got, want)
		}
	}
}

// FuzzReferencesAt wants an end, and no reference that nothing could have stored.
func FuzzReferencesAt(f *testing.F) {
	f.Add([]byte{opTableSwitch, 0, 0, 0, 0, 0, 0, 0, 0x80, 0, 0, 0, 0x7f, 0xff, 0xff, 0xff}, "(J[")
	f.Fuzz(func(t *testing.T, code []byte, descriptor string) {
		parameters := parameterReferences(descriptor, true)
		if got := referencesAt(code, []handler{{0, len(code) / 2, len(code) / 2}}, parameters, 0); got&^parameters != 0 {
			t.Errorf("at the entry %b are references, of the parameters %b", got, parameters)
		}
	})
}
