// Package heapwalk counts the reachable objects in a running HotSpot JVM, by
// reading its memory, and finds the chains of references that keep them alive.
// It never stops the JVM. It keeps no object's contents: results are counts,
// under the names of classes and fields.
package heapwalk

import (
	"context"
	"errors"
	"strings"
	"time"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

const (
	// maxAttempts is how many walks are begun. The last one goes on through any
	// collection.
	maxAttempts = 4
	waitLimit   = 10 * time.Second
)

// Options adjusts a walk.
type Options struct {
	// Holders names a class whose instances' chains are wanted, or is empty.
	Holders string
	// Locals, if not nil, returns the objects that are now in local variables, by method.
	Locals func() map[string][]vm.Oop
	// InFile, if not nil, reports whether an address is in a mapped file.
	InFile func(addr uint64) bool
	// Progress, if not nil, is called several times a second.
	Progress func(Progress)
}

// Progress is what a walk has counted so far. It falls back after a collection.
type Progress struct {
	Objects, Bytes int64
	Waiting        bool // for a collection to end
}

// Result is what a walk found.
type Result struct {
	Histogram []record.ClassCount
	// NativeBytes is what the reachable direct buffers hold outside the heap.
	NativeBytes int64
	Suspects    []record.Suspect
	// Class is the full name of Options.Holders, and Holders its chains.
	Class   string
	Holders []record.Holder
	// Estimate says why the figures may be off, and is empty if nothing is known
	// to have affected them.
	Estimate string
	// Uncovered lists the roots that were not followed.
	Uncovered []string
}

// outcome is what is kept of an attempt.
type outcome struct {
	tallies  [2]tally
	paths    *paths
	bytes    int64
	estimate string
}

// walk makes attempts until one gets through. If none gets through undisturbed,
// or ctx ends, it returns the one that got furthest.
func walk(ctx context.Context, src source, s shape, o Options, wait time.Duration) (outcome, error) {
	budget := &waitBudget{limit: wait, began: time.Now()}
	var best outcome
	for attempt := 1; ; attempt++ {
		w := &walker{shape: s, source: src, ctx: ctx, options: &o, budget: budget, paths: newPaths()}
		w.ignoreCollections = attempt == maxAttempts || budget.exhausted()
		w.run()
		this := outcome{tallies: w.tallies, paths: w.paths, bytes: w.total().bytes}
		if this.bytes >= best.bytes && !errors.Is(w.stop, errOverlap) {
			best = this
		}
		switch {
		case w.stop == nil && !w.disturbed:
			this.estimate = w.estimateReason()
			return this, nil
		case w.stop == nil:
			best.estimate = "collections kept moving objects during the walk"
			return best, nil
		case ctx.Err() != nil:
			best.estimate = "the walk was interrupted"
			return best, nil
		case !errors.Is(w.stop, errMoved) && !errors.Is(w.stop, errStarved):
			return outcome{}, w.stop
		}
	}
}

// estimateReason says why a walk that got through may still be off, or gives "".
func (w *walker) estimateReason() string {
	var reasons []string
	// Redoing the young generation makes up for what moved. But the collection
	// shows that the application was busy, and a walk is no snapshot: of a queue it
	// can count more elements than were ever in it at once.
	if w.discards > 0 {
		reasons = append(reasons, units.Plural(int64(w.discards), "young collection")+" ran during the walk, so counts of short-lived objects may be off")
	}
	if w.overtaken {
		reasons = append(reasons, "a queue was emptied faster than it could be followed, so its elements may be missing")
	}
	if skipped := w.tallies[young].skipped + w.tallies[old].skipped; skipped > 0 {
		reasons = append(reasons, units.Plural(skipped, "reference")+" led to memory that was swapped out or changing")
	}
	return strings.Join(reasons, "; ")
}
