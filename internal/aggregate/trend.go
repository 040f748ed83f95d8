package aggregate

import (
	"slices"
	"sort"
	"time"

	"jvmsight/internal/record"
)

const (
	// maxSteps bounds a trend. Past it, the steps that lie closest together are joined.
	maxSteps = 128
	// A rise is steady if each of its trendParts has at least a leastPart of it.
	trendParts = 3
	leastPart  = 0.10
	// leastRise is a share of the final level.
	leastRise = 0.02
	// overNoise is by how much a rise must exceed the falls that the figure is known for.
	overNoise = 1.5
)

// trend follows the floor of a figure: for each time, the least that it has been
// since. What rose and fell again leaves no mark. The zero value is ready to use.
type trend struct {
	steps []step // rising in time and in bytes
	end   time.Duration
	// falls has the two largest falls that are over, the larger first, and fall is the one going on.
	falls [2]int64
	fall  int64
}

// noise is the second largest fall. One alone can be memory that was released once.
func (t *trend) noise() int64 { return max(t.falls[1], min(t.fall, t.falls[0])) }

func (t *trend) noteFall(bytes int64) {
	if len(t.steps) == 0 {
		return
	}
	if was := t.steps[len(t.steps)-1].bytes; bytes <= was {
		t.fall += was - bytes
		return
	}
	t.falls, t.fall = [2]int64{max(t.falls[0], t.fall), t.noise()}, 0
}

// step is a level of the floor, and what else was read when the figure was at it.
type step struct {
	since time.Duration
	bytes int64
	uses  memoryUses
}

func (t *trend) add(at time.Duration, bytes int64, uses memoryUses) {
	t.end = at
	t.noteFall(bytes)
	next := step{at, bytes, uses}
	if i := sort.Search(len(t.steps), func(i int) bool { return t.steps[i].bytes >= bytes }); i < len(t.steps) {
		next.since, t.steps = t.steps[i].since, t.steps[:i]
	}
	t.steps = append(t.steps, next)
	if len(t.steps) <= maxSteps {
		return
	}
	gap := func(i int) time.Duration { return t.steps[i+1].since - t.steps[i-1].since }
	closest := 1
	for i := 2; i < len(t.steps)-1; i++ {
		if gap(i) < gap(closest) {
			closest = i
		}
	}
	t.steps = slices.Delete(t.steps, closest, closest+1)
}

// index returns the step that holds at a time.
func (t *trend) index(at time.Duration) int {
	return max(0, sort.Search(len(t.steps), func(i int) bool { return t.steps[i].since > at })-1)
}

// rise is a stretch in which a floor rose steadily.
type rise struct {
	from, to   step
	begin, end time.Duration
	// whole says that the floor rose from the first reading on.
	whole bool
}

// rise finds the longest steady rise among those that last until the end, give or take
// a third of their length. It looks at the whole trend, and then at ever shorter ends of it.
func (t *trend) rise() (rise, bool) {
	if len(t.steps) <= trendParts {
		return rise{}, false
	}
	last := t.steps[len(t.steps)-1]
	for first := 0; len(t.steps)-first > trendParts; first += max(1, (len(t.steps)-first)/8) {
		from := t.steps[first]
		// The first step may have lasted long. The rise is taken to begin one usual step before its end.
		usual := (last.since - t.steps[first+1].since) / time.Duration(len(t.steps)-first-2)
		begin := max(from.since, t.steps[first+1].since-usual)
		r := rise{from: from, to: last, begin: begin, end: last.since, whole: begin-t.steps[0].since <= (last.since-begin)/trendParts}
		if t.steady(r) && t.end-r.end <= r.end-r.begin {
			return r, true
		}
	}
	return rise{}, false
}

func (t *trend) steady(r rise) bool {
	total, was := float64(r.to.bytes-r.from.bytes), r.from.bytes
	for part := time.Duration(1); part <= trendParts; part++ {
		// Readings are not evenly spaced to the nanosecond.
		at := r.begin + (r.end-r.begin)/trendParts*part + (r.end-r.begin)/20
		now := t.steps[t.index(at)].bytes
		if float64(now-was) < leastPart*total {
			return false
		}
		was = now
	}
	return total >= leastRise*float64(r.to.bytes) && total > overNoise*float64(t.noise())
}

func (r rise) growth() *record.Growth {
	return &record.Growth{FromBytes: r.from.bytes, ToBytes: r.to.bytes, Duration: r.end - r.begin}
}
