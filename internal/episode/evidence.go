package episode

import (
	"slices"
	"time"

	"jvmsight/internal/record"
)

// dumpGap is the least time between two thread dumps of one JVM.
const dumpGap = 30 * time.Second

// waiting are the findings that a thread dump explains.
var waiting = []record.FindingKind{record.Deadlocked, record.LockContention, record.PoolExhausted, record.PinnedThreads}

// Evidence says when a JVM's threads are worth a dump. The zero value is ready to use.
type Evidence struct{ dumped time.Time }

// WantsDump reports whether one should be taken now, on account of a finding record.
func (e *Evidence) WantsDump(change *record.FindingChange) bool {
	if change.Over() || !slices.Contains(waiting, change.Kind) || change.Time.Sub(e.dumped).Abs() < dumpGap {
		return false
	}
	e.dumped = change.Time
	return true
}
