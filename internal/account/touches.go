package account

import (
	"maps"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
)

// maxTouches bounds the pages that are remembered. With pages of 4 KiB they stand for 64 GiB.
const maxTouches = 1 << 18

// Touches keeps who last brought in each sampled page, and whether the page is still there.
type Touches struct {
	// pages has those that are one in kernel.PageOdds, by address. regions has a fault in each
	// place where it may have brought in a huge page, by the address of that.
	pages, regions map[uint64]touch
	pageSize       uint64
}

type touch struct {
	thread  *thread
	sample  record.StackSample // its Value is the resident bytes that it stood for at the last Check
	address uint64
}

// Residency says which of a process's pages are resident, anonymous and its own. A *proc.PageMap is one.
type Residency interface {
	Private(addr uint64) (bool, error)
	// Huge returns the bytes that are left of the huge page at an address, or 0 if there is none.
	Huge(addr uint64) (int64, error)
}

// HugePage is the size of a transparent huge page.
const HugePage = 2 << 20

// NewTouches takes the size of a page.
func NewTouches(pageSize int) *Touches {
	return &Touches{pages: map[uint64]touch{}, regions: map[uint64]touch{}, pageSize: uint64(pageSize)}
}

// Add takes a page fault. chosen says that its page is one in kernel.PageOdds. It reports false if there is no room.
func (ts *Touches) Add(threads *Threads, entry kernel.Thread, sample record.StackSample, address uint64, chosen bool) bool {
	if max(len(ts.pages), len(ts.regions)) >= maxTouches {
		return false
	}
	t := touch{threads.meet(entry), sample, address}
	ts.regions[address&^(HugePage-1)] = t
	if chosen {
		ts.pages[address&^(ts.pageSize-1)] = t
	}
	return true
}

// Check forgets the pages that are not resident, or are from start to end. After an error
// it leaves the others as they were.
func (ts *Touches) Check(resident Residency, start, end uint64) error {
	for _, table := range []map[uint64]touch{ts.pages, ts.regions} {
		maps.DeleteFunc(table, func(_ uint64, t touch) bool { return t.address >= start && t.address < end })
	}
	err := reweigh(ts.regions, resident.Huge)
	if err != nil {
		return err
	}
	return reweigh(ts.pages, func(addr uint64) (int64, error) {
		private, err := resident.Private(addr)
		if _, huge := ts.regions[addr&^(HugePage-1)]; huge || !private {
			return 0, err
		}
		return kernel.PageOdds * int64(ts.pageSize), nil
	})
}

func reweigh(table map[uint64]touch, weigh func(addr uint64) (int64, error)) error {
	for key, t := range table {
		bytes, err := weigh(t.address)
		if err != nil {
			return err
		}
		t.sample.Value = bytes
		table[key] = t
		if bytes == 0 {
			delete(table, key)
		}
	}
	return nil
}

// Report adds a sample for each page that the last Check found.
func (ts *Touches) Report(stacks *Stacks) {
	for _, table := range []map[uint64]touch{ts.pages, ts.regions} {
		for _, t := range table {
			if t.sample.Value > 0 {
				stacks.add(t.thread, t.sample)
			}
		}
	}
}
