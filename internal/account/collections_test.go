package account

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/record"
)

func collection(kind record.GCKind, second, before, after int64) *record.GC {
	return &record.GC{
		Meta: record.Meta{Time: time.Unix(second, 0)}, Kind: kind,
		Pools: []record.GCPool{{Name: "heap", Type: record.PoolHeap, BeforeBytes: before, AfterBytes: after}, {Name: "code", BeforeBytes: second}},
	}
}

func allocations(l *collections, list ...*record.GC) (bytes []*int64) {
	for _, gc := range list {
		l.add(gc)
		bytes = append(bytes, gc.AllocatedBytes)
	}
	return bytes
}

func TestAllocationBetweenPauses(t *testing.T) {
	wasteful := collection(record.GCYoung, 4, 90, 10)
	wasteful.TLAB = &record.TLAB{Bytes: new(int64(100)), WasteBytes: new(int64(5))}
	got := allocations(&collections{},
		collection(record.GCYoung, 1, 100, 20), collection(record.GCYoung, 2, 120, 30), collection(record.GCCyclePause, 3, 70, 10), wasteful)
	if diff := cmp.Diff([]*int64{nil, new(int64(100)), nil, new(int64(40 + 80 - 5))}, got); diff != "" {
		t.Error(diff)
	}
	if outside := record.Value(wasteful.TLAB.OutsideBytes); outside != 20 {
		t.Errorf("%d bytes outside TLABs, want 20", outside)
	}
}

func TestAllocationBetweenCyclesIncludesWhatWasAllocatedDuringThem(t *testing.T) {
	var l collections
	for second, bytes := range []int64{0, 500, 800, 1000} {
		l.addAllocated(time.Unix(2*int64(second), 0), bytes)
	}
	got := allocations(&l, collection(record.GCCycle, 2, 9, 9), collection(record.GCCycle, 4, 9, 9), collection(record.GCCycle, 5, 9, 9))
	if diff := cmp.Diff([]*int64{nil, new(int64(300)), new(int64(100))}, got); diff != "" {
		t.Error(diff)
	}
}
