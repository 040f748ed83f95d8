package proc

import (
	"encoding/binary"
	"os"
)

// More of an entry in /proc/PID/pagemap. The frame's number is 0 without CAP_SYS_ADMIN.
const (
	pageShared = 1 << 61 // of a file, or shared memory
	pageFrame  = 1<<55 - 1
)

// PageMap looks up single pages of a process, as they are now. Its methods fail once the process has ended.
type PageMap struct {
	file     *os.File
	pageSize uint64
	entries  [groupPages * 8]byte
}

// PageMap opens the process's map of pages. The caller closes it.
func (p *Process) PageMap() (*PageMap, error) {
	file, err := os.Open(p.path("pagemap"))
	if err != nil {
		return nil, wrap(p.PID, "read pages of", err)
	}
	return &PageMap{file: file, pageSize: uint64(os.Getpagesize())}, nil
}

// Close releases the map.
func (m *PageMap) Close() { m.file.Close() }

func isPrivate(entry uint64) bool {
	return entry&(pagePresent|pageShared|pageExclusive) == pagePresent|pageExclusive
}

func (m *PageMap) entry(page uint64) (uint64, error) {
	_, err := m.file.ReadAt(m.entries[:8], int64(8*page))
	return binary.LittleEndian.Uint64(m.entries[:]), err
}

// Private reports whether the page at an address is resident, anonymous and the process's own.
func (m *PageMap) Private(addr uint64) (bool, error) {
	entry, err := m.entry(addr / m.pageSize)
	return err == nil && isPrivate(entry), err
}

// Huge returns the bytes that are left of the transparent huge page at an address, or 0 if there is none.
// It knows one by its frames, which are consecutive and aligned as its addresses are.
func (m *PageMap) Huge(addr uint64) (int64, error) {
	page := addr / m.pageSize
	entry, err := m.entry(page)
	frame := entry & pageFrame
	if err != nil || !isPrivate(entry) || frame == 0 || frame%groupPages != page%groupPages {
		return 0, err
	}
	if _, err := m.file.ReadAt(m.entries[:], int64(8*(page-page%groupPages))); err != nil {
		return 0, err
	}
	var pages uint64
	for i := range uint64(groupPages) {
		other := binary.LittleEndian.Uint64(m.entries[8*i:])
		if isPrivate(other) && other&pageFrame == frame-frame%groupPages+i {
			pages++
		}
	}
	if pages < groupPages/2 {
		return 0, nil
	}
	return int64(pages * m.pageSize), nil
}
