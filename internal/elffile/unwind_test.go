package elffile

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/testenv"
)

func output(t testing.TB, tool string, args ...string) string {
	t.Helper()
	out, err := exec.Command(testenv.NeedTool(t, tool), args...).Output()
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	return strings.TrimSpace(string(out))
}

func contentsOf(t testing.TB, path string) []byte {
	t.Helper()
	raw, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

// spell writes a value as readelf does, or "" for one that readelf shows in another way.
func spell(v Value, machine elf.Machine) string {
	names := map[Base]string{BaseSP: "rsp", BaseFP: "rbp"}
	if machine == elf.EM_AARCH64 {
		names = map[Base]string{BaseSP: "sp", BaseFP: "x29"}
	}
	switch {
	case v.Base == BaseCFA && v.Load:
		return fmt.Sprintf("c%+d", v.Offset)
	case v.Load || names[v.Base] == "":
		return ""
	}
	return fmt.Sprintf("%s%+d", names[v.Base], v.Offset)
}

func TestRulesAgreeWithReadelf(t *testing.T) {
	for _, name := range []string{"libc.so.6", "libstdc++.so.6"} {
		compareRules(t, output(t, "gcc", "-print-file-name="+name))
	}
}

func compareRules(t *testing.T, path string) {
	raw := contentsOf(t, path)
	u, err := ReadUnwinder(bytes.NewReader(raw), int64(len(raw)))
	if err != nil {
		t.Fatal(err)
	}
	var columns []string
	var end uint64
	rows := 0
	for line := range strings.Lines(output(t, "readelf", "--debug-dump=frames-interp,no-follow-links", path)) {
		// A register is shown as "r1 (rdx)".
		fields := slices.DeleteFunc(strings.Fields(line), func(f string) bool { return f[0] == '(' })
		switch {
		case len(fields) < 2:
			continue
		case fields[0] == "LOC":
			columns = fields
			continue
		case strings.Contains(line, " CIE") || strings.Contains(line, " FDE ") || strings.Contains(line, " ZERO "):
			_, last, _ := strings.Cut(fields[len(fields)-1], "..")
			end, _ = strconv.ParseUint(last, 16, 64)
			continue
		}
		pc, err := strconv.ParseUint(fields[0], 16, 64)
		if err != nil || pc >= end {
			continue
		}
		rows++
		rule, ok := u.Rule(pc, true)
		for column, v := range map[string]Value{"CFA": rule.CFA, "ra": rule.PC, "rbp": rule.FP, "x29": rule.FP} {
			i := slices.Index(columns, column)
			if i < 0 || rule.Signal || fields[i] == "exp" {
				continue
			}
			got, want := spell(v, u.machine), fields[i]
			if column != "CFA" && v == (Value{Base: BaseFP}) {
				got = "" // unchanged
			}
			if base, _, _ := strings.Cut(strings.ReplaceAll(want, "-", "+"), "+"); !slices.Contains([]string{"c", "rsp", "rbp", "sp", "x29"}, base) {
				want = ""
			}
			if !ok || got != want {
				t.Fatalf("%s: %s is %+v in\n%v\n%s", path, column, v, columns, line)
			}
		}
	}
	t.Logf("%s: %d rows", path, rows)
	if rows < 1000 {
		t.Error("too few rows")
	}
}

func TestFunctionsNameNoNeighbour(t *testing.T) {
	s := spec{dynsym: []entry{function("exported", 0x500)}, symtab: []entry{
		function("__libc_malloc", 0x100), function("malloc@@GLIBC_2.2.5", 0x100), function("next", 0x110),
		{"unsized", elf.STT_FUNC, 1, 0x200, 0}, {"variable", elf.STT_OBJECT, 1, 0x300, 8}, {"imported", elf.STT_FUNC, 0, 0x400, 8},
	}}
	nameAt := func(addr uint64) string {
		r := bytes.NewReader(s.build())
		functions, err := ReadFunctions(r, r.Size())
		if err != nil {
			t.Fatal(err)
		}
		if start, ok := functions.Start(addr); ok {
			return functions.Name(start)
		}
		return ""
	}
	for addr, want := range map[uint64]string{0xff: "", 0x100: "malloc", 0x107: "malloc", 0x108: "", 0x110: "next", 0x200: "", 0x300: "", 0x400: ""} {
		if got := nameAt(addr); got != want {
			t.Errorf("%#x: got %q, want %q", addr, got, want)
		}
	}
	s.symtab = nil
	if got := nameAt(0x504); got != "exported" {
		t.Errorf("stripped: got %q", got)
	}
}

// smallLibrary returns a library of a few kilobytes, and where its unwind tables are in it.
func smallLibrary(t testing.TB) (raw []byte, from, to int) {
	dir := t.TempDir()
	source, path := filepath.Join(dir, "small.c"), filepath.Join(dir, "small.so")
	const text = "int g(char *); int f(int n) { _Alignas(64) char a[64]; char b[n]; return g(a) ? g(b) + 1 : 0; } int h(void) { return f(1) + 1; }"
	if err := os.WriteFile(source, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	output(t, "gcc", "-O2", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro", "-o", path, source)
	raw = contentsOf(t, path)
	file, err := elf.NewFile(bytes.NewReader(raw))
	if err != nil {
		t.Fatal(err)
	}
	frames := file.Section(".eh_frame")
	return raw, int(file.Section(".eh_frame_hdr").Offset), int(frames.Offset + frames.Size)
}

// askEverywhere asks about each address, and fails for an answer that is out of bounds.
func askEverywhere(t failer, raw []byte) {
	r := bytes.NewReader(raw)
	u, unwindErr := ReadUnwinder(r, r.Size())
	functions, functionsErr := ReadFunctions(r, r.Size())
	for pc := range uint64(min(len(raw), 1024)) {
		if unwindErr == nil {
			rule, _ := u.Rule(pc, pc%2 == 0)
			if max(rule.CFA.Base, rule.PC.Base, rule.FP.Base) >= baseZero {
				t.Fatal("a constant in", rule)
			}
		}
		if functionsErr == nil {
			start, ok := functions.Start(pc)
			if ok && (start > pc || len(functions.Name(start)) > maxName) {
				t.Fatal("a function at", start, "for", pc)
			}
		}
	}
}

func TestDamagedUnwindTables(t *testing.T) {
	whole, from, to := smallLibrary(t)
	where := rapid.OneOf(rapid.IntRange(from, to-1), rapid.IntRange(0, len(whole)-1))
	rapid.Check(t, func(t *rapid.T) {
		raw := slices.Clone(whole)
		for _, i := range rapid.SliceOfN(where, 1, 8).Draw(t, "places") {
			raw[i] = rapid.Byte().Draw(t, "byte")
		}
		askEverywhere(t, raw)
	})
}

func FuzzUnwinder(f *testing.F) {
	raw, _, _ := smallLibrary(f)
	f.Add(raw)
	f.Fuzz(func(t *testing.T, raw []byte) { askEverywhere(t, raw) })
}
