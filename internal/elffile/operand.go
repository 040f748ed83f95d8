package elffile

import (
	"debug/elf"
	"fmt"
	"strconv"
	"strings"
)

// maxOperands is the most that sys/sdt.h can give a probe.
const maxOperands = 12

// OperandKind says where an operand's value is.
type OperandKind uint8

const (
	Constant OperandKind = iota // Value
	Register                    // in Reg
	Indirect                    // in memory at Reg + Index*Scale + Value
)

// Operand says how to get one argument of a probe from the saved registers.
type Operand struct {
	Kind       OperandKind
	Size       uint8 // 1, 2, 4 or 8 bytes
	Signed     bool
	Reg, Index int16 // byte offsets in struct pt_regs; -1 for none
	Scale      uint8 // 1, 2, 4 or 8 with an Index, else 0
	Value      int64 // the constant or displacement
}

func immediate(value int64) Operand {
	return Operand{Kind: Constant, Size: 8, Reg: noRegister, Index: noRegister, Value: value}
}

func inRegister(reg int16, width uint8) Operand {
	return Operand{Kind: Register, Size: width, Reg: reg, Index: noRegister}
}

func inMemory(base int16, displacement int64) Operand {
	return Operand{Kind: Indirect, Size: 8, Reg: base, Index: noRegister, Value: displacement}
}

// parseOperands parses a note's list, such as "8@%rdi -4@-20(%rbp)".
func parseOperands(machine elf.Machine, list string) ([]Operand, error) {
	var operands []Operand
	for list = strings.TrimLeft(list, " "); list != ""; {
		if len(operands) == maxOperands {
			return nil, fmt.Errorf("more than %d operands", maxOperands)
		}
		end := operandEnd(list)
		op, ok := parseOperand(machine, list[:end])
		if !ok {
			return nil, fmt.Errorf("unsupported operand %.40q", list[:end])
		}
		operands = append(operands, op)
		list = strings.TrimLeft(list[end:], " ")
	}
	return operands, nil
}

// operandEnd finds the first space outside brackets: arm64 has "[sp, 16]".
func operandEnd(list string) int {
	inside := false
	for i, c := range []byte(list) {
		switch {
		case c == '[' || c == '(':
			inside = true
		case c == ']' || c == ')':
			inside = false
		case c == ' ' && !inside:
			return i
		}
	}
	return len(list)
}

func parseOperand(machine elf.Machine, text string) (Operand, bool) {
	sizeText, place, sized := strings.Cut(text, "@")
	if !sized { // the first version of sys/sdt.h
		sizeText, place = "8", text
	}
	sizeText, signed := strings.CutPrefix(sizeText, "-")
	size, sizeOK := parseWidth(sizeText)
	parse := parseAMD64
	if machine == elf.EM_AARCH64 {
		parse = parseARM64
	}
	op, ok := parse(place)
	op.Size, op.Signed = min(op.Size, size), signed
	return op, ok && sizeOK
}

func parseWidth(text string) (uint8, bool) {
	switch text {
	case "1", "2", "4", "8":
		return text[0] - '0', true
	}
	return 0, false
}

// parseInteger accepts signed and unsigned 64-bit numbers, in any C base.
func parseInteger(text string) (int64, bool) {
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return n, true
	}
	n, err := strconv.ParseUint(text, 0, 64)
	return int64(n), err == nil
}

// addressParts splits what is between brackets, into four parts at most.
func addressParts(text string) []string {
	parts := strings.SplitN(text, ",", 4)
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return parts
}

// parseAMD64 parses $N, %reg and N(%base,%index,scale).
func parseAMD64(text string) (Operand, bool) {
	if number, found := strings.CutPrefix(text, "$"); found {
		value, ok := parseInteger(number)
		return immediate(value), ok
	}
	number, address, indirect := strings.Cut(text, "(")
	if !indirect {
		reg, width := amd64Register(text)
		return inRegister(reg, width), width != 0
	}
	displacement, ok := parseInteger(number)
	address, closed := strings.CutSuffix(address, ")")
	parts := addressParts(address)
	if !ok && number != "" || !closed || len(parts) > 3 {
		return Operand{}, false
	}
	base, width := amd64Register(parts[0])
	op := inMemory(base, displacement)
	if len(parts) == 1 || width != 8 && parts[0] != "" {
		return op, width == 8
	}
	op.Index, width = amd64Register(parts[1])
	op.Scale, ok = 1, true
	if len(parts) == 3 {
		op.Scale, ok = parseWidth(parts[2])
	}
	return op, ok && width == 8
}

// parseARM64 parses N, xN, [base], [base, N] and [base, index, lsl N].
func parseARM64(text string) (Operand, bool) {
	if address, indirect := strings.CutPrefix(text, "["); indirect {
		address, closed := strings.CutSuffix(address, "]")
		op, ok := parseARM64Address(addressParts(strings.ReplaceAll(address, "#", "")))
		return op, ok && closed
	}
	if text == "xzr" || text == "wzr" {
		return immediate(0), true
	}
	if reg, width := arm64Register(text); width != 0 {
		return inRegister(reg, width), true
	}
	value, ok := parseInteger(strings.TrimPrefix(text, "#"))
	return immediate(value), ok
}

func parseARM64Address(parts []string) (Operand, bool) {
	base, width := arm64Register(parts[0])
	op := inMemory(base, 0)
	if width != 8 || len(parts) == 1 {
		return op, width == 8
	}
	if displacement, ok := parseInteger(parts[1]); ok {
		return inMemory(base, displacement), len(parts) == 2
	}
	op.Index, width = arm64Register(parts[1])
	op.Scale = 1
	if len(parts) == 2 {
		return op, width == 8
	}
	number, shifted := strings.CutPrefix(parts[2], "lsl ")
	shift, err := strconv.ParseUint(number, 10, 2)
	op.Scale <<= shift
	return op, width == 8 && len(parts) == 3 && shifted && err == nil
}
