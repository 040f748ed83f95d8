package vm_test

import (
	"testing"
	"time"

	"jvmsight/internal/hotspot/vm/vmtest"
)

func TestCollectorCountsAreCheckedAgainstTheirStatistics(t *testing.T) {
	const pools, total = 5, uint64(time.Second)
	for name, c := range map[string]struct {
		// between is what a manager has from its MXBean's handle to its last statistics.
		between []uint64
		ok      bool
	}{
		"JDK 10":                {[]uint64{7, total, 0, 0, 1 << 40, 1 << 50, 0}, true},
		"JDK 11":                {[]uint64{7, total, 0, 0}, true},
		"JDK 24":                {[]uint64{1, 7, total, 0, 0}, true},
		"a word after the time": {[]uint64{7, total, 0, 0, 0}, false},
		"an address for a time": {[]uint64{7, 1 << 62, 0, 0}, false},
	} {
		m := vmtest.New()
		m.Field("GrowableArrayBase::_len", "int", 0)
		m.Field("GrowableArray<int>::_data", "int*", 8)
		words := append(make([]uint64, 12), m.CString("Copy"), 0)
		words = append(append(words, c.between...), m.Words(7, 0, 0, 0, 0, pools), 0, m.Words(0, 0, 0, 0, 0, pools))
		m.Variable("_ZN13MemoryService14_managers_listE", 8, m.Words(1, m.Words(m.Words(words...))))
		r := reader(t, m)
		managers := r.GCManagers(pools)
		if (r.Err() == nil) != c.ok {
			t.Errorf("%s: the error is %v", name, r.Err())
		} else if count, spent := managers[0].Totals(r); c.ok && (count != 7 || spent != time.Second) {
			t.Errorf("%s: %d collections in %s", name, count, spent)
		}
	}
}
