package top

import (
	"time"

	"jvmsight/internal/record"
)

const (
	// dumpThrift keeps dumps to one part in so many of the time.
	dumpThrift = 20
	// leastDumpGap lets a sample of a second come a little early.
	leastDumpGap = 900 * time.Millisecond
	// dumpRetry is the longest time between requests, and so the wait for a dump that does not come.
	dumpRetry = 30 * time.Second
)

// dumpPace spaces the dumps of one JVM, which give its threads' states and stacks.
type dumpPace struct {
	asked, next time.Time
	pending     bool
}

func (p *dumpPace) answered(now time.Time) {
	p.next, p.pending = p.asked.Add(min(dumpRetry, max(leastDumpGap, dumpThrift*now.Sub(p.asked)))), false
}

// follow names the JVM whose threads are on the screen, or none with 0. Only that one is dumped.
func (b *Board) follow(serial int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.followed == serial {
		return
	}
	b.followed = serial
	for _, t := range b.trackers {
		b.askForDump(t, true)
	}
}

// askForDump asks if that is due. It forgets a dump that has aged while none came.
func (b *Board) askForDump(t *tracker, resumed bool) {
	now := time.Now()
	_, unavailable := t.info.Unavailable[record.CapThreadStates]
	if t.serial != b.followed || unavailable || !t.sampled() || now.Before(t.dumps.next) {
		return
	}
	if resumed || t.dumps.pending {
		t.dump, t.dumpedByTID = nil, nil
	}
	t.dumps = dumpPace{asked: now, next: now.Add(dumpRetry), pending: true}
	b.requestDump(t.info.PID)
}
