package proc

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestControlFilesAreReadOnceAndWhole(t *testing.T) {
	for _, size := range []int{0, 7, 4096, 9000} {
		dir, want := t.TempDir(), strings.Repeat("x", size)
		name := filepath.Join(dir, "memory.stat")
		if err := os.WriteFile(name, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
		var files ControlFiles
		first := must(files.read(dir, "memory.stat"))
		if err := os.Remove(name); err != nil {
			t.Fatal(err)
		}
		if again := must(files.read(dir, "memory.stat")); first != want || again != want {
			t.Errorf("read %d bytes and then %d, want %d", len(first), len(again), size)
		}
		if _, err := new(ControlFiles).read(dir, "memory.stat"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("at a later moment: %v, want no such file", err)
		}
	}
}
