package elffile

import (
	"errors"
	"fmt"
	"strings"
)

const (
	maxNotes       = 1 << 20 // bytes
	noteHeaderSize = 12      // owner size, description size, type
	noteTypeUSDT   = 3
	noteOwnerUSDT  = "stapsdt\x00"
	noteAddresses  = 24 // site, .stapsdt.base, semaphore
)

var errShortNote = errors.New("truncated note")

// Probe is one site of a USDT probe. Each site has its own operands.
type Probe struct {
	Provider, Name string
	Addr           uint64
	Args           []Operand
	Err            error // why the operands were not understood; Args is then nil
}

func (file *File) readProbes(img *image) error {
	section, ok := img.named(".note.stapsdt")
	if !ok {
		return nil
	}
	raw, err := img.contents(section, maxNotes)
	if err != nil {
		return err
	}
	base, _ := img.named(".stapsdt.base")
	return file.parseNotes(string(raw), base.Addr)
}

// parseNotes adds the probes in notes. base is the address of .stapsdt.base, or 0.
func (file *File) parseNotes(notes string, base uint64) error {
	for len(notes) > 0 {
		if len(notes) < noteHeaderSize {
			return errShortNote
		}
		header := []byte(notes[:noteHeaderSize])
		ownerSize, size := uint64(le.Uint32(header)), uint64(le.Uint32(header[4:]))
		start := noteHeaderSize + padded(ownerSize)
		if !within(start, size, uint64(len(notes))) {
			return errShortNote
		}
		if le.Uint32(header[8:]) == noteTypeUSDT && notes[noteHeaderSize:][:ownerSize] == noteOwnerUSDT {
			if err := file.addProbe(notes[start:][:size], base); err != nil {
				return err
			}
		}
		notes = notes[min(start+padded(size), uint64(len(notes))):]
	}
	return nil
}

func padded(n uint64) uint64 { return (n + 3) &^ 3 }

func (file *File) addProbe(note string, base uint64) error {
	if len(note) < noteAddresses {
		return errShortNote
	}
	text := strings.SplitN(note[noteAddresses:], "\x00", 4)
	if len(text) < 4 {
		return errShortNote
	}
	addresses := []byte(note[:noteAddresses])
	p := Probe{Provider: text[0], Name: text[1], Addr: le.Uint64(addresses)}
	if p.Addr == 0 {
		return nil // the linker dropped the function and left its note
	}
	if base != 0 {
		p.Addr += base - le.Uint64(addresses[8:]) // prelinking moves sections, not notes
	}
	if !file.isCode(p.Addr) {
		return nil
	}
	var err error
	p.Args, err = parseOperands(file.machine, text[2])
	if err != nil {
		p.Err = fmt.Errorf("probe at %#x: %w", p.Addr, err)
	}
	file.Probes = append(file.Probes, p)
	return nil
}
