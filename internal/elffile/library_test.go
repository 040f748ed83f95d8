package elffile

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func writeLibrary(t *testing.T) string {
	t.Helper()
	s := amd64("c3")
	s.symtab = []entry{function("f", codeAddr)}
	path := filepath.Join(t.TempDir(), "lib.so")
	if err := os.WriteFile(path, s.build(), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// parsePath fails to read if flag is os.O_WRONLY.
func parsePath(c *Cache, path string, flag int) (*File, error) {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return c.parse(file, "test", all)
}

func TestCacheKeepsASuccessAndNoFailure(t *testing.T) {
	var c Cache
	path := writeLibrary(t)
	if _, err := parsePath(&c, path, os.O_WRONLY); err == nil {
		t.Fatal("a file that cannot be read was parsed")
	}
	first, err := parsePath(&c, path, os.O_RDONLY)
	if err != nil || len(first.Symbols) != 1 {
		t.Fatalf("after a failure: %+v, %v", first, err)
	}
	if again, err := parsePath(&c, path, os.O_WRONLY); again != first {
		t.Errorf("the file was read again: %v", err)
	}
}

func TestNoCallerOfTheCacheDependsOnAnothersFile(t *testing.T) {
	path := writeLibrary(t)
	for range 100 {
		var c Cache
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() { _, _ = parsePath(&c, path, os.O_WRONLY) })
			wg.Go(func() {
				if _, err := parsePath(&c, path, os.O_RDONLY); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
	}
}
