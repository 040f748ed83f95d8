package account

import (
	"io"
	"testing"

	"jvmsight/internal/record"
)

type fakeResidency struct {
	private, huge map[uint64]bool // by the number of a page, and of a huge page
	err           error
}

func (f fakeResidency) Private(addr uint64) (bool, error) { return f.private[addr/4096], f.err }

func (f fakeResidency) Huge(addr uint64) (int64, error) {
	if f.huge[addr/HugePage] {
		return HugePage, f.err
	}
	return 0, f.err
}

func TestResidentPagesCountForWhoeverTouchedThemLast(t *testing.T) {
	f, touches, stacks := newFixture(Config{}), NewTouches(4096), &Stacks{}
	touch := func(method string, page uint64, chosen bool) {
		touches.Add(f.Threads, entry(1, "worker", 0), record.StackSample{Frames: stackOf(method)}, 4096*page+8, chosen)
	}
	touch("freed and taken again", 1, true)
	touch("leak", 1, true)
	touch("freed", 2, true)
	touch("not chosen", 3, false)
	touch("heap", 4, true)
	touch("huge", 512, true)
	touch("huge", 1024, false)
	resident := fakeResidency{private: map[uint64]bool{1: true, 3: true, 4: true, 512: true}, huge: map[uint64]bool{1: true, 2: true}}
	equal(t, "error", touches.Check(resident, 4*4096, 5*4096), nil)

	touch("never checked", 6, true)
	if touches.Check(fakeResidency{err: io.EOF}, 0, 0) == nil {
		t.Error("the check of a process that has ended succeeded")
	}
	touches.Report(stacks)
	equal(t, "sums", sumByLeaf(stacks), map[string]int64{"leak": 256 << 10, "huge": 2 * HugePage})
}
