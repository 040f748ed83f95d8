package elffile

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"

	"jvmsight/internal/disasm"
)

const (
	codeChunk = 128 // bytes read at a time
	relaSize  = 24  // of an elf.Rela64
)

// Evaluate returns what the function at fn returns when its first argument is
// arg, by interpreting it from the file. It is for small pure functions: those
// that return a constant, the address of a string, or a switch over arg.
//
// The result is the whole return register: truncate it to the function's type.
func (file *File) Evaluate(f io.ReaderAt, fn, arg uint64) (uint64, error) {
	if file.machine == elf.EM_AARCH64 {
		return disasm.EvaluateARM64(&program{file: file, f: f}, fn, arg)
	}
	return disasm.EvaluateAMD64(&program{file: file, f: f}, fn, arg)
}

// CheapSite returns where to put a probe that is to fire once for each call of
// fn, with the first args arguments as they were passed. On arm64 that is the
// entry; see [disasm.CheapSiteAMD64].
func (file *File) CheapSite(f io.ReaderAt, fn Symbol, args int) uint64 {
	if file.machine != elf.EM_X86_64 || !fn.Func {
		return fn.Addr
	}
	return disasm.CheapSiteAMD64(&program{file: file, f: f}, fn.Addr, fn.Size, args)
}

// Calls lists the direct calls in fn; see [disasm.CallsAMD64].
func (file *File) Calls(f io.ReaderAt, fn Symbol) []disasm.Call {
	if file.machine == elf.EM_AARCH64 {
		return disasm.CallsARM64(&program{file: file, f: f}, fn.Addr, fn.Size)
	}
	return disasm.CallsAMD64(&program{file: file, f: f}, fn.Addr, fn.Size)
}

// program is a [disasm.Program] that reads code a chunk of the file at a time.
type program struct {
	file  *File
	f     io.ReaderAt
	start uint64
	chunk []byte
}

func (p *program) Code(pc uint64) ([]byte, error) {
	if !within(pc-p.start, disasm.MaxInstruction, uint64(len(p.chunk))) {
		if !p.file.isCode(pc) {
			return nil, errors.New("not code")
		}
		chunk, err := p.file.bytesAt(p.f, pc, codeChunk)
		if err != nil {
			return nil, err
		}
		p.start, p.chunk = pc, chunk
	}
	return p.chunk[pc-p.start:], nil
}

// Constant returns the integer of size bytes at addr, where the program cannot
// change it: in read-only data, or a pointer that only the loader writes.
func (p *program) Constant(addr uint64, size int) (uint64, error) {
	raw, err := p.file.bytesAt(p.f, addr, uint64(size))
	if err != nil {
		return 0, err
	}
	if len(raw) < size {
		return 0, io.ErrUnexpectedEOF
	}
	var word [8]byte
	copy(word[:], raw)
	value := le.Uint64(word[:])
	if segment, _ := p.file.segment(addr); !allows(segment, elf.PF_W) {
		return value, nil
	}
	if size != 8 || !holds(p.file.relro, addr) {
		return 0, fmt.Errorf("reads the variable at %#x", addr)
	}
	if value != 0 {
		return value, nil
	}
	return p.relocated(addr) // some linkers leave the pointer out
}

// relocated returns the link-time address that the loader stores at addr.
// Linkers put relative relocations first, in order of address.
func (p *program) relocated(addr uint64) (uint64, error) {
	relative := uint64(elf.R_X86_64_RELATIVE)
	if p.file.machine == elf.EM_AARCH64 {
		relative = uint64(elf.R_AARCH64_RELATIVE)
	}
	raw := make([]byte, relaSize)
	for low, high := uint64(0), p.file.relocations.Size/relaSize; low < high; {
		middle := (low + high) / 2
		if err := readFull(p.f, raw, p.file.relocations.Off+middle*relaSize); err != nil {
			return 0, err
		}
		switch at, info := le.Uint64(raw), le.Uint64(raw[8:]); {
		case info != relative || at > addr:
			high = middle
		case at < addr:
			low = middle + 1
		default:
			return le.Uint64(raw[16:]), nil
		}
	}
	return 0, fmt.Errorf("pointer at %#x is not known before run time", addr)
}
