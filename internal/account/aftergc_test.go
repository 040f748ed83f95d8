package account

import (
	"testing"

	"jvmsight/internal/record"
)

func TestHeapAfterGC(t *testing.T) {
	var a afterGC
	sample := func(what string, used int64, last *record.GC, paused bool, want ...int64) {
		t.Helper()
		heap := record.Heap{Pools: []record.HeapPool{{Name: "heap", UsedBytes: used}}}
		a.fill(&heap, last, paused)
		equal(t, what, []int64{record.Value(heap.AfterGCBytes), record.Value(heap.RetainedBytes)}, want)
	}
	sample("before any collection", 50, nil, false, 0, 0)
	sample("one from before the attach", 50, collection(record.GCYoung, 0, 99, 20), false, 20, 20)
	a.add(collection(record.GCYoung, 1, 99, 40))
	a.add(collection(record.GCYoung, 2, 99, 90))
	sample("a leak", 95, collection(record.GCYoung, 1, 99, 40), false, 90, 20)
	a.add(collection(record.GCFull, 3, 99, 80))
	sample("a full collection", 85, nil, false, 80, 80)
	sample("amid a collection", 1, nil, true, 80, 80)
	sample("freed by a remark pause", 6, nil, false, 6, 6)
	sample("new garbage", 70, nil, false, 6, 6)
}
