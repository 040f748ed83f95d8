package vm_test

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Probes name their own functions, in package probes.
func TestOnlyTheLayoutFilesNameWhatIsInAJVM(t *testing.T) {
	name, declared := regexp.MustCompile(`^"(\w+::_|::_|_Z[NLT])`), 0
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !regexp.MustCompile(`/(hotspot|inspect)/.*\.go$`).MatchString(path) || regexp.MustCompile(`_test\.go$|/vmtest/`).MatchString(path) {
			return err
		}
		source, err := os.ReadFile(path)
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
		for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
			switch {
			case kind != token.STRING || !name.MatchString(text):
			case strings.Contains(path, "/vm/layout"):
				declared++
			case !strings.Contains(path, "/probes/") || !strings.HasPrefix(text, `"_Z`):
				t.Errorf("%s names %s", path, text)
			}
		}
		return err
	})
	if err != nil || declared < 100 {
		t.Errorf("found %d declarations, %v", declared, err)
	}
}
