package hotspot

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/remote"
)

func TestCompressedIntReadsWhatIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, excluded := rapid.Uint32().Draw(t, "value"), rapid.Uint32Range(0, 1).Draw(t, "excluded")
		var b []byte
		value, low := want, 192-excluded
		for ; value >= low && len(b) < 4; value = (value - low) / 64 {
			b = append(b, byte(192+(value-low)%64))
		}
		got, rest := compressedInt(append(b, byte(value+excluded), 42), excluded)
		if got != want || !bytes.Equal(rest, []byte{42}) {
			t.Fatalf("got %d and % x", got, rest)
		}
	})
}

func FuzzCodeCache(f *testing.F) {
	f.Add([]byte{0, 1, 2, 0xff, 0, 0, 0, 0}, uint16(130))
	f.Fuzz(func(t *testing.T, mem []byte, pc uint16) {
		counted := &countingReader{Reader: bytes.NewReader(mem)}
		c := codeCache{heaps: []codeHeap{{high: 1 << 16, shift: 6}}, offsets: map[string]uint64{"nmethod::_dependencies_offset": 4}}
		blob, _ := c.blobAt(remote.New(counted), uint64(pc))
		if counted.reads > maxSegmentHops+4 {
			t.Errorf("%d reads", counted.reads)
		}
		c.scopeMethod(remote.New(counted), blob, uint64(pc))
	})
}
