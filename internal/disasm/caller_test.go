package disasm

import (
	"encoding/binary"
	"testing"
)

func arm64Code(instructions ...uint32) (code []byte) {
	for _, i := range instructions {
		code = binary.LittleEndian.AppendUint32(code, i)
	}
	return code
}

func TestCallerFromAnyPartOfAMethod(t *testing.T) {
	const (
		push, grow, shrink, pop, ret, call = "\x55", "\x48\x83\xec\x20", "\x48\x83\xc4\x20", "\x5d", "\xc3", "\xe8\x00\x00\x00\x00"
		// sub sp, #48; stp x29, x30, [sp, #32]; the ldp and add that undo them; ret; bl
		growARM, saveARM, loadARM, shrinkARM, retARM, callARM = 0xd100c3ff, 0xa9027bfd, 0xa9427bfd, 0x9100c3ff, 0xd65f03c0, 0x94000000
	)
	whole, building := Frame{Size: 48}, Frame{Size: 48, Building: true}
	for name, c := range map[string]struct {
		follow func([]byte, Frame) (Caller, bool)
		code   []byte
		frame  Frame
		want   Caller
		sure   bool
	}{
		"amd64 entry":          {CallerAMD64, []byte(push + grow), building, Caller{8, 0, InRegister}, true},
		"amd64 after the push": {CallerAMD64, []byte(grow), building, Caller{16, 8, 0}, false},
		"amd64 body":           {CallerAMD64, []byte(call + ret), whole, Caller{48, 40, 32}, false},
		"amd64 saved register": {CallerAMD64, []byte("\x58" + call), whole, Caller{56, 48, 40}, false},
		"amd64 epilogue":       {CallerAMD64, []byte(shrink + pop + ret), whole, Caller{48, 40, 32}, true},
		"amd64 before the pop": {CallerAMD64, []byte(pop + ret), whole, Caller{16, 8, 0}, true},
		"amd64 at the return":  {CallerAMD64, []byte(ret), whole, Caller{8, 0, InRegister}, true},
		"arm64 entry":          {CallerARM64, arm64Code(growARM, saveARM), building, Caller{0, InRegister, InRegister}, true},
		"arm64 before saving":  {CallerARM64, arm64Code(saveARM), building, Caller{48, InRegister, InRegister}, true},
		"arm64 body":           {CallerARM64, arm64Code(callARM, retARM), whole, Caller{48, 40, 32}, false},
		"arm64 epilogue":       {CallerARM64, arm64Code(loadARM, shrinkARM, retARM), whole, Caller{48, 40, 32}, true},
		"arm64 after loading":  {CallerARM64, arm64Code(shrinkARM, retARM), whole, Caller{48, InRegister, InRegister}, true},
	} {
		if got, sure := c.follow(c.code, c.frame); got != c.want || sure != c.sure {
			t.Errorf("%s: got %+v, sure %t", name, got, sure)
		}
	}
}

func TestCallBeforeAReturnAddress(t *testing.T) {
	const at = 0x10000
	for name, c := range map[string]struct {
		find   func([CallSize]byte, uint64) (uint64, bool)
		code   []byte
		target uint64
		ok     bool
	}{
		"call":            {CallAMD64, []byte("\xe8\xf0\xff\xff\xff"), at - 16, true},
		"call of r10":     {CallAMD64, []byte("\x49\xba\x34\x12\x00\x00\x00\x00\x00\x00\x41\xff\xd2"), 0x1234, true},
		"call of rax":     {CallAMD64, []byte("\xff\xd0"), 0, true},
		"jump to rax":     {CallAMD64, []byte("\xff\xe0"), 0, false},
		"bl":              {CallARM64, arm64Code(0x94000004), at + 12, true},
		"blr":             {CallARM64, arm64Code(0xd63f0100), 0, true},
		"b, with no link": {CallARM64, arm64Code(0x14000004), 0, false},
	} {
		var before [CallSize]byte
		copy(before[CallSize-len(c.code):], c.code)
		if target, ok := c.find(before, at); target != c.target || ok != c.ok {
			t.Errorf("%s: got %#x, %t", name, target, ok)
		}
	}
}

func FuzzCaller(f *testing.F) {
	f.Add([]byte("\x48\x83\xc4\x20\x5d\xc3"), false)
	f.Add(arm64Code(0xd100c3ff, 0xa9027bfd), true)
	f.Fuzz(func(t *testing.T, code []byte, building bool) {
		if caller, _ := CallerAMD64(code, Frame{Size: 48, Building: building}); caller.PC != caller.SP-8 {
			t.Errorf("the return address is not just below the caller: %+v", caller)
		}
		if caller, _ := CallerARM64(code, Frame{Size: 48, Building: building}); caller.PC != InRegister && caller.PC != caller.FP+8 {
			t.Errorf("the return address is not beside the frame pointer: %+v", caller)
		}
	})
}
