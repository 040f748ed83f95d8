package elffile

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"jvmsight/internal/testenv"
)

// splitLibrary builds /lib/x.so below a new root, stripped, and returns that root and its debug file.
func splitLibrary(t *testing.T, buildID, function string) (root string, debug []byte) {
	t.Helper()
	testenv.NeedTool(t, "gcc")
	root = t.TempDir()
	script := exec.Command("sh", "-ec", `mkdir lib
		echo "static int $2(void) { return 1; } int exported(void) { return $2(); }" | gcc -xc -shared -Wl,--build-id=$1 -o lib/x.so -
		objcopy --only-keep-debug lib/x.so x.debug
		objcopy --strip-all --add-gnu-debuglink=x.debug lib/x.so
		cat x.debug`, "sh", buildID, function)
	script.Dir = root
	debug, err := script.Output()
	if err != nil {
		t.Fatal(err)
	}
	return root, debug
}

func TestDebugFileIsFoundAndChecked(t *testing.T) {
	withID, idDebug := splitLibrary(t, "0xabcdef01", "hidden")
	withLink, linkDebug := splitLibrary(t, "none", "hidden")
	_, otherDebug := splitLibrary(t, "0xabcdef02", "other")
	const byID = "usr/lib/debug/.build-id/ab/cdef01.debug"
	for name, c := range map[string]struct {
		root, path string
		debug      []byte
		mode       os.FileMode
		found      bool
	}{
		"by build id":          {withID, byID, idDebug, 0o644, true},
		"beside it":            {withID, "lib/x.debug", idDebug, 0o644, true},
		"in .debug":            {withLink, "lib/.debug/x.debug", linkDebug, 0o644, true},
		"below /usr/lib/debug": {withLink, "usr/lib/debug/lib/x.debug", linkDebug, 0o644, true},
		"another build id":     {withID, byID, otherDebug, 0o644, false},
		"another checksum":     {withLink, "lib/x.debug", otherDebug, 0o644, false},
		"cut off":              {withID, byID, idDebug[:len(idDebug)/2], 0o644, false},
		"anybody's to write":   {withID, byID, idDebug, 0o666, false},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			host := t.TempDir()
			path := filepath.Join(host, c.path)
			must(os.MkdirAll(filepath.Dir(path), 0o755))
			must(os.WriteFile(path, c.debug, 0o600))
			must(os.Chmod(path, c.mode))
			library, err := os.Open(filepath.Join(c.root, "lib/x.so"))
			must(err)
			defer library.Close()
			below := func(root string) func(string) (*os.File, error) {
				return func(name string) (*os.File, error) { return os.Open(filepath.Join(root, name)) }
			}
			debug, size := findDebugFile([]func(string) (*os.File, error){below(c.root), below(host)}, "/lib/x.so", library)
			if found := debug != nil; found != c.found {
				t.Fatalf("found: %v", found)
			}
			if debug == nil {
				return
			}
			defer debug.Close()
			stripped, err := new(Cache).parse(library, "test", all)
			must(err)
			whole, err := stripped.withSymbolsOf(debug, size, all)
			must(err)
			hidden, ok := whole.Lookup("hidden")
			if _, before := stripped.Lookup("hidden"); before || !ok || !whole.HasSymtab || !whole.isCode(hidden.Addr) {
				t.Errorf("known before %v, and after %v, at %#x", before, ok, hidden.Addr)
			}
		})
	}
}

func FuzzDebugLink(f *testing.F) {
	f.Add([]byte("x.debug\x00crc!"))
	f.Add(append(encode([]uint32{4, 4, 3}), "GNU\x00abcd"...))
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, name := range []string{".gnu_debuglink", ".note.gnu.build-id"} {
			img := &image{r: bytes.NewReader(raw), size: uint64(len(raw)), sectionNames: []byte(name + "\x00"), sections: []elf.Section64{{Size: uint64(len(raw))}}}
			for _, path := range readDebugLink(img).paths("/a/b") {
				if !strings.HasPrefix(path, "/a") && !strings.HasPrefix(path, debugDirectory) {
					t.Errorf("it would look at %q", path)
				}
			}
		}
	})
}
