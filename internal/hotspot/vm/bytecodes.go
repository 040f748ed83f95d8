package vm

import (
	"encoding/binary"
	"strings"
)

// Locals is a set of the first 64 local variables of a method, by their slots.
type Locals uint64

// instructionSizes has a digit for each opcode (JVMS 6.5), and then for each that HotSpot
// rewrites them to (interpreter/bytecodes.hpp). One of those that joins two instructions
// leaves the second in place. 0 is a size that varies, or what is not followed: jsr, ret and breakpoint.
const instructionSizes = "" +
	"1111111111111111" + "2323322222111111" + "1111111111111111" + "1111112222211111" + // 0x00
	"1111111111111111" + "1111111111111111" + "1111111111111111" + "1111111111111111" + // 0x40
	"1111311111111111" + "1111111113333333" + "3333333300001111" + "1133333335532311" + // 0x80
	"3311043350033333" + "3333333333331111" + "22230023133312" // 0xc0

const (
	opIStore, opLStore, opDStore, opAStore = 0x36, 0x37, 0x39, 0x3a
	opIStore0, opAStore3                   = 0x3b, 0x4e
	opIInc, opIfEq, opGoto                 = 0x84, 0x99, 0xa7
	opTableSwitch, opLookupSwitch          = 0xaa, 0xab
	opIReturn, opReturn, opThrow, opWide   = 0xac, 0xb1, 0xbf, 0xc4
	opIfNull, opIfNonNull, opGotoWide      = 0xc6, 0xc7, 0xc8
	opLinearSwitch, opBinarySwitch         = 0xe4, 0xe5
	opFinalizerReturn                      = 0xe8
)

// parameterReferences returns the parameters that are references, by a method's descriptor (JVMS 4.3.3).
func parameterReferences(descriptor string, static bool) (references Locals) {
	slot := 0
	if !static {
		references, slot = 1, 1
	}
	rest, _, _ := strings.Cut(strings.TrimPrefix(descriptor, "("), ")")
	for ; rest != ""; slot++ {
		switch rest[0] {
		case 'L', '[':
			references |= 1 << slot
		case 'J', 'D':
			slot++
		}
		rest = strings.TrimLeft(rest, "[")
		if strings.HasPrefix(rest, "L") {
			_, rest, _ = strings.Cut(rest, ";")
		} else {
			rest = rest[min(1, len(rest)):]
		}
	}
	return references
}

// handler says where an exception leads from the instructions of a range, which excludes its end.
type handler struct{ start, end, target int }

// maxFlowSteps bounds the edges that are followed in one method.
const maxFlowSteps = 1 << 20

// referencesAt returns the locals that hold a reference on every way from a method's entry to
// an instruction. Collections keep only those up to date (oops/generateOopMap.cpp).
func referencesAt(code []byte, handlers []handler, parameters Locals, bci int) Locals {
	known, pending := map[int]Locals{0: parameters}, []int{0}
	reach := func(to int, references Locals) {
		switch before, reached := known[to]; {
		case !reached:
			known[to], pending = references, append(pending, to)
		case before&references != before:
			known[to], pending = before&references, append(pending, to)
		}
	}
	for steps := 0; len(pending) > 0; {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		next, ok := successors(code, at)
		steps += 1 + len(next) + len(handlers)
		if !ok || steps > maxFlowSteps {
			return 0
		}
		before := known[at]
		for _, to := range next {
			reach(to, afterStore(code[at:], before))
		}
		for _, h := range handlers {
			if at >= h.start && at < h.end {
				reach(h.target, before)
			}
		}
	}
	return known[bci]
}

// afterStore applies an instruction, which is whole, to the locals that hold references.
func afterStore(instruction []byte, references Locals) Locals {
	op, slot := instruction[0], 0
	switch {
	case op >= opIStore0 && op <= opAStore3:
		op, slot = opIStore+(op-opIStore0)/4, int(op-opIStore0)%4
	case op >= opIStore && op <= opAStore:
		slot = int(instruction[1])
	case op == opWide:
		op, slot = instruction[1], int(binary.BigEndian.Uint16(instruction[2:]))
	}
	switch {
	case op == opAStore:
		return references | 1<<slot
	case op == opLStore || op == opDStore:
		return references &^ (3 << slot)
	case op >= opIStore && op < opAStore:
		return references &^ (1 << slot)
	}
	return references
}

// successors returns the instructions that can follow one. ok is false unless that is whole and known.
func successors(code []byte, at int) (next []int, ok bool) {
	if at < 0 || at >= len(code) || int(code[at]) >= len(instructionSizes) {
		return nil, false
	}
	op := code[at]
	size := int(instructionSizes[op] - '0')
	switch op {
	case opTableSwitch, opLookupSwitch, opLinearSwitch, opBinarySwitch:
		return switchTargets(code, at)
	case opWide:
		size = 4
		if at+1 < len(code) && code[at+1] == opIInc {
			size = 6
		}
	}
	if size == 0 || at+size > len(code) {
		return nil, false
	}
	switch {
	case op >= opIReturn && op <= opReturn, op == opThrow, op == opFinalizerReturn:
		return nil, true
	case op == opGotoWide:
		return []int{at + int(int32(binary.BigEndian.Uint32(code[at+1:])))}, true
	case op >= opIfEq && op <= opGoto, op == opIfNull, op == opIfNonNull:
		next = []int{at + int(int16(binary.BigEndian.Uint16(code[at+1:])))}
	}
	if op != opGoto {
		next = append(next, at+size)
	}
	return next, true
}

// switchTargets reads a switch. At a multiple of 4 it has its default, and then either the
// lowest key, the highest and the offsets, or a count and so many pairs of a key and an offset.
func switchTargets(code []byte, at int) (next []int, ok bool) {
	operands := code[min(len(code), (at+4)&^3):]
	number := func(i int) int { return int(int32(binary.BigEndian.Uint32(operands[4*i:]))) }
	if len(operands) < 8 || code[at] == opTableSwitch && len(operands) < 12 {
		return nil, false
	}
	end, stride := 2+2*number(1), 2
	if code[at] == opTableSwitch {
		end, stride = 3+number(2)-number(1)+1, 1
	}
	if 4*end > len(operands) {
		return nil, false
	}
	next = []int{at + number(0)}
	for i := 3; i < end; i += stride {
		next = append(next, at+number(i))
	}
	return next, true
}
