package episode

import (
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
)

// window sums the latest records. A summariser cannot forget, so several overlap: at
// each step a new one begins, and the oldest is dropped.
type window struct {
	step time.Duration
	// sums has the youngest first, and at most depth.
	sums  []*aggregate.Summariser
	depth int
	age   time.Duration // of the youngest
	turns int
}

func newWindow(step time.Duration, depth int) window {
	return window{step: step, depth: depth, sums: []*aggregate.Summariser{{}}}
}

func (w *window) add(r record.Record) {
	for _, sum := range w.sums {
		sum.Add(r)
	}
	if sample, ok := r.(*record.Sample); ok {
		w.age += sample.Duration
	}
}

// due reports whether a step is over.
func (w *window) due() bool { return w.age >= w.step }

// turn begins the next step, if that is due.
func (w *window) turn() {
	if !w.due() {
		return
	}
	w.sums = append([]*aggregate.Summariser{{}}, w.sums[:min(len(w.sums), w.depth-1)]...)
	w.age = 0
	w.turns++
}

// whole sums all that the window holds.
func (w *window) whole() *record.Summary { return w.sums[len(w.sums)-1].Summary() }
