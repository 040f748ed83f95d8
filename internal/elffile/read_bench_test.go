package elffile

import (
	"bytes"
	"debug/elf"
	"fmt"
	"testing"
)

// BenchmarkRead picks a few symbols from a table of the size of libjvm's, and
// has debug/elf beside it for comparison.
func BenchmarkRead(b *testing.B) {
	var s spec
	for i := range 60000 {
		s.symtab = append(s.symtab, function(fmt.Sprintf("_ZN%060d", i), 1))
	}
	r := bytes.NewReader(s.build())
	b.Run("streamed", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := Read(r, r.Size(), func(name []byte) bool { return bytes.HasSuffix(name, []byte("000")) }); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("debug-elf", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			f, err := elf.NewFile(r)
			if err == nil {
				_, err = f.Symbols()
			}
			if err != nil {
				b.Fatal(err)
			}
		}
	})
}
