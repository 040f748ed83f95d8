package disasm

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strings"
)

const codeAddr = 0x410000

// program is read-only memory at codeAddr.
type program struct {
	code []byte
	arm  bool
}

// amd64 turns hexadecimal bytes into code.
func amd64(text string) program {
	code, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return program{code: code}
}

func arm64(words ...uint32) program {
	p := program{arm: true}
	for _, word := range words {
		p.code = binary.LittleEndian.AppendUint32(p.code, word)
	}
	return p
}

func (p program) Code(pc uint64) ([]byte, error) {
	if pc-codeAddr >= uint64(len(p.code)) {
		return nil, errors.New("not code")
	}
	return p.code[pc-codeAddr:], nil
}

func (p program) Constant(addr uint64, size int) (uint64, error) {
	raw, err := p.Code(addr)
	if err != nil || len(raw) < size {
		return 0, errors.New("not a constant")
	}
	var word [8]byte
	copy(word[:size], raw)
	return binary.LittleEndian.Uint64(word[:]), nil
}

func (p program) evaluate(arg uint64) (uint64, error) {
	if p.arm {
		return EvaluateARM64(p, codeAddr, arg)
	}
	return EvaluateAMD64(p, codeAddr, arg)
}
