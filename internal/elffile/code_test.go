package elffile

import (
	"debug/elf"
	"strings"
	"testing"
)

const ret = 0xd65f03c0 // on arm64

func TestEvaluateReadsConstants(t *testing.T) {
	// mov edi,edi; lea rax,[rip+relro]; mov rax,[rax+rdi*8]; ret
	pointers := amd64("89ff 488d05f7032100 488b04f8 c3")
	le.PutUint64(pointers.data[:], 0x1111)
	for i := range uint64(3) {
		pointers.relocations = append(pointers.relocations,
			elf.Rela64{Off: relroAddr + 8 + 8*i, Info: uint64(elf.R_X86_64_RELATIVE), Addend: int64(0x2220 + i)})
	}
	pointers.relocations = append(pointers.relocations, elf.Rela64{Off: relroAddr, Info: uint64(elf.R_X86_64_64)})

	for name, c := range map[string]struct {
		spec    spec
		results map[uint64]uint64
	}{
		"table of pointers": {pointers, map[uint64]uint64{0: 0x1111, 1: 0x2220, 2: 0x2221, 3: 0x2222}},
		"across chunks":     {amd64(strings.Repeat("90", codeChunk-2) + "b878563412 c3"), map[uint64]uint64{0: 0x12345678}},
		"arm64 ldrsw":       {arm64(0x10000061, 0xb9800020, ret, 0xfffffffe), map[uint64]uint64{0: 1<<64 - 2}},
	} {
		file, r := c.spec.read(t)
		for arg, want := range c.results {
			if got, err := file.Evaluate(r, codeAddr, arg); err != nil || got != want {
				t.Errorf("%s(%d) = %#x, %v; want %#x", name, arg, got, err, want)
			}
		}
	}
}

func TestEvaluateReadsNoVariables(t *testing.T) {
	for code, want := range map[string]string{
		"488b0539042100 c3": "reads the variable",
		"488b05f9032100 c3": "not known before run time", // an import
		"31c0 8907 c3":      "not in the file",
		"31c0":              "not code",
	} {
		file, r := amd64(code).read(t)
		if got, err := file.Evaluate(r, codeAddr, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s = %#x, %v; want %q", code, got, err, want)
		}
	}
}

func TestCheapSiteIsOnlyForFunctions(t *testing.T) {
	file, r := amd64("31c0 90 c3").read(t)
	for isFunc, want := range map[bool]uint64{true: codeAddr + 2, false: codeAddr} {
		if got := file.CheapSite(r, Symbol{Addr: codeAddr, Size: 4, Func: isFunc}, 0); got != want {
			t.Errorf("Func %v: got %#x, want %#x", isFunc, got, want)
		}
	}
}

func TestCheapSiteOnARM64IsTheEntry(t *testing.T) {
	file, r := arm64(0xc390c031).read(t) // has a site if taken for amd64
	if got := file.CheapSite(r, Symbol{Addr: codeAddr, Size: 4, Func: true}, 0); got != codeAddr {
		t.Errorf("got %#x", got)
	}
}

func FuzzEvaluate(f *testing.F) {
	f.Add(amd64("83ff01 7718 488d1518000000 486304ba 4801d0 ffe0 c3").code, uint64(1), false)
	f.Add(arm64(0x7100081f, 0x54000148, 0x10000161, 0x38604821, 0x8b218841, 0xd61f0020, ret).code, uint64(1), true)
	f.Fuzz(func(t *testing.T, code []byte, arg uint64, arm bool) {
		s := spec{code: code, withoutCodeRoom: true}
		if arm {
			s.machine = elf.EM_AARCH64
		}
		file, r := s.read(t)
		counted := &countingReader{ReaderAt: r}
		if got, err := file.Evaluate(counted, codeAddr, arg); err != nil && got != 0 {
			t.Errorf("got both %#x and %v", got, err)
		}
		const maxSteps = 256
		if counted.total > 2*maxSteps*codeChunk {
			t.Errorf("read %d bytes", counted.total)
		}
	})
}
