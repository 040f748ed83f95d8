package jvm

import (
	"debug/elf"
	"os"
	"regexp"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/elffile"
)

var operationType = regexp.MustCompile(`^_ZNK\d+VM_\w+4typeEv$`)

func TestJDKLibraryIsUnderstood(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		f, err := os.Open(jdk.Library)
		harness.Must(t, err)
		defer f.Close()
		info, err := f.Stat()
		harness.Must(t, err)
		file, err := elffile.Read(f, info.Size(), func([]byte) bool { return true })
		harness.Must(t, err)

		checkFunctionsAgainstDebugELF(t, f, file)
		checkConstantFunctions(t, f, file)
		check.Equal(t, "has USDT probes", len(file.Probes) > 0, hasUSDT(t, jdk))
		for _, p := range file.Probes {
			harness.Must(t, p.Err)
		}
	})
}

func checkFunctionsAgainstDebugELF(t *testing.T, f *os.File, file *elffile.File) {
	reference, err := elf.NewFile(f)
	harness.Must(t, err)
	table, err := reference.Symbols()
	harness.Must(t, err)
	kept := map[elffile.Symbol]bool{}
	for _, s := range file.Symbols {
		kept[s] = true
	}
	for _, s := range table {
		defined := elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF && len(s.Name) <= 1024
		if defined && !kept[elffile.Symbol{Name: s.Name, Addr: s.Value, Size: s.Size, Func: true}] {
			t.Fatalf("%s is missing", s.Name)
		}
	}
}

func checkConstantFunctions(t *testing.T, f *os.File, file *elffile.File) {
	types := map[uint64]bool{}
	for _, s := range file.WithPrefix("_ZNK") {
		if operationType.MatchString(s.Name) {
			n, err := file.Evaluate(f, s.Addr, 0)
			harness.Must(t, err)
			types[n] = true
		}
	}
	if len(types) < 40 {
		t.Errorf("only %d types of VM operation", len(types))
	}

	toString, _ := file.Lookup("_ZN7GCCause9to_stringENS_5CauseE")
	var causes []string
	for cause := range uint64(64) {
		addr, err := file.Evaluate(f, toString.Addr, cause)
		harness.Must(t, err)
		text, err := file.CString(f, addr, 100)
		harness.Must(t, err)
		causes = append(causes, text)
	}
	if all := strings.Join(causes, "|"); !regexp.MustCompile(`^System\.gc\(\)\|.*\|Allocation Failure\|.*\|unknown GCCause$`).MatchString(all) {
		t.Errorf("causes: %s", all)
	}
}
