package aggregate

import "maps"

const (
	// recentPauses is by how many pauses a sample may follow its own.
	recentPauses      = 1024
	maxWaitingSamples = 1024
)

// arrival is one thread's way to one safepoint.
type arrival struct {
	pause uint64
	tid   int
}

// lateSamples gives each late thread the samples that were taken of it while a pause waited
// for it. A sample may come before or after that pause's record. The zero value is ready to use.
type lateSamples struct {
	last    map[arrival]*spots // of recent pauses
	latest  uint64             // the id of the last pause
	waiting []lateSample       // for later pauses
}

type lateSample struct {
	arrival
	digest
}

func (l *lateSamples) addSample(a arrival, d digest) {
	switch {
	case l.last[a] != nil:
		l.last[a].add(d, maxThreadSpots)
	case a.pause > l.latest && len(l.waiting) < maxWaitingSamples:
		l.waiting = append(l.waiting, lateSample{a, d})
	}
}

// addLast says which thread was last to arrive at a pause, and where its samples count.
func (l *lateSamples) addLast(a arrival, into *spots) {
	if l.last == nil {
		l.last = map[arrival]*spots{}
	}
	if len(l.last) >= 2*recentPauses {
		maps.DeleteFunc(l.last, func(old arrival, _ *spots) bool { return a.pause-old.pause >= recentPauses })
	}
	if len(l.last) < 2*recentPauses {
		l.last[a] = into
	}
}

// endPause settles the samples that waited for a pause.
func (l *lateSamples) endPause(id uint64) {
	waiting := l.waiting
	l.latest, l.waiting = id, nil
	for _, s := range waiting {
		l.addSample(s.arrival, s.digest)
	}
}
