package hotspot

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/record"
)

func TestAThreadDoesNotOwnTheLockThatItWaitsFor(t *testing.T) {
	waiter := func(tid int, lock uint64, owner int) record.DumpedThread {
		return record.DumpedThread{ThreadRef: record.ThreadRef{TID: tid}, WaitsFor: &record.Wait{
			Kind: record.WaitMonitor, Object: record.Object{Address: lock}, Owner: &record.ThreadRef{TID: owner},
		}}
	}
	threads := []record.DumpedThread{
		waiter(1, 0x10, 2), waiter(2, 0x10, 3), {ThreadRef: record.ThreadRef{TID: 3}}, // It passed from 2 to 3.
		waiter(4, 0x20, 5), waiter(5, 0x30, 4), // a deadlock
		waiter(6, 0x40, 6), waiter(7, 0x40, 6), // one of a single thread
	}
	dropPastOwners(threads)
	var owners []int
	for _, thread := range threads {
		owners = append(owners, record.Value(record.Value(thread.WaitsFor).Owner).TID)
	}
	if diff := cmp.Diff([]int{0, 3, 0, 5, 4, 6, 6}, owners); diff != "" {
		t.Error(diff)
	}
}
