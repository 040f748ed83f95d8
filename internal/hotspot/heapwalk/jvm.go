package heapwalk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"jvmsight/internal/hotspot/vm"
)

const (
	// maxHeap bounds the table of segments.
	maxHeap = 64 << 40
	// idleAllocation is the most that a JVM may allocate during a walk and still
	// count as quiet. Timers and monitoring allocate a little in any JVM.
	idleAllocation = 64 << 10
	// useJcmd is the advice for a heap that cannot be walked.
	useJcmd = "leave out --heap and --holders, or use jcmd PID GC.class_histogram, which pauses the JVM"
)

// Walk counts the strongly reachable objects of a JVM that has started. If ctx ends, it
// returns what it has as an estimate.
func Walk(ctx context.Context, target *vm.JVM, o Options) (*Result, error) {
	j, err := open(target)
	if err != nil {
		return nil, err
	}
	if o.Holders != "" {
		o.Holders, err = resolve(o.Holders, j.loadedClassNames(ctx))
		if err != nil && ctx.Err() == nil {
			return nil, cmp.Or(j.r.Missing(), err)
		}
	}
	before := j.allocations()
	found, err := walk(ctx, j, j.shape, o, waitLimit)
	if err != nil {
		return nil, fmt.Errorf("walk the heap: %w", err)
	}
	// A walk is no snapshot, whether or not it meets a collection.
	var allocated uint64
	for thread, bytes := range j.allocations() {
		allocated += bytes - min(bytes, before[thread])
	}
	if found.estimate == "" && allocated > idleAllocation {
		found.estimate = "the application allocated during the walk, so counts of short-lived objects may be off"
	}
	result := &Result{Histogram: histogram(found.tallies[:]), Class: o.Holders, Estimate: found.estimate, Uncovered: j.uncovered(o.Locals != nil)}
	names := newSpeller(found.paths, j.fieldName)
	result.Suspects, result.NativeBytes = suspects(found.tallies[:], names)
	if o.Holders != "" {
		result.Holders = holders(found.tallies[:], names, o.Holders)
	}
	return result, j.r.Missing()
}

// jvm is the source of a real walk.
type jvm struct {
	io.ReaderAt
	// r keeps a missing entry as its error to the end, and no other failure.
	r         *vm.Reader
	shape     shape
	collector vm.Collector
	heap      uint64 // the CollectedHeap

	// compactions, if not 0, is the address of G1's count of full collections. That
	// count is in last, with the count of all collections when it was read.
	compactions uint64
	last        collections

	// cycles is set for ZGC and Shenandoah.
	cycles *cycles

	classes     map[vm.Klass]*class
	refRuns     int      // in all of classes
	objectKlass vm.Klass // java.lang.Object, once seen
	// unread holds the kinds of root that were not laid out as expected.
	unread map[string]bool
}

func open(target *vm.JVM) (*jvm, error) {
	r := target.Reader()
	j := &jvm{ReaderAt: target.Memory, r: r, collector: r.Collector(), classes: map[vm.Klass]*class{}, unread: map[string]bool{}}
	if j.collector == "" {
		return nil, fmt.Errorf("%w: %s", vm.ErrUnknownCollector, useJcmd)
	}
	j.heap = r.Load(vm.CollectedHeap)
	j.shape = shape{
		Range: r.HeapRange(), Encoding: *r.Encoding(), alignment: r.Load(vm.ObjectAlignmentInBytes),
		mirrorClassOffset: r.Load(vm.MirrorKlass), mirrorWordsOffset: r.Load(vm.MirrorWords), mirrorRefsOffset: r.Load(vm.MirrorStaticRefs),
	}
	j.shape.capacity = j.shape.Size()
	if j.collector == vm.ZGC || j.collector == vm.Shenandoah {
		j.openConcurrent()
	}
	// G1 counts each concurrent marking as a full collection, though it moves nothing.
	if j.collector == vm.G1 {
		j.compactions, _ = target.Counters().Addr("sun.gc.collector.1.invocations")
		j.last.all = 1 << 32 // no count is that
	}
	switch s := j.shape; {
	case r.Err() != nil:
		return nil, fmt.Errorf("read the heap's layout: %w", r.Err())
	case s.Size() > maxHeap:
		return nil, errors.New("the heap is reserved at more than 64 TiB, the most that can be walked")
	case s.Start == 0 || s.End <= s.Start || s.Start%segmentSize != 0 || s.alignment < granuleSize || s.alignment&(s.alignment-1) != 0:
		return nil, errors.New("the JVM has no valid heap: if it is starting, try again")
	}
	switch err := j.checkObjects(); {
	case errors.As(err, new(vm.MissingError)):
		return nil, fmt.Errorf("read the heap's layout: %w", err)
	case err != nil:
		return nil, fmt.Errorf("%w: %s", err, useJcmd)
	}
	return j, nil
}

// checkObjects believes a failure only if no collection can have caused it.
func (j *jvm) checkObjects() error {
	before, _ := j.collections() // The walk reports a failure to read them.
	err := j.r.CheckObjects()
	if after, _ := j.collections(); after.active || after != before {
		return nil
	}
	return err
}

// reader returns j.r, ready for a new chain of reads.
func (j *jvm) reader() *vm.Reader {
	j.r.Resume()
	return j.r
}

// allocations returns the bytes that each thread has allocated.
func (j *jvm) allocations() map[vm.JavaThread]uint64 {
	all := map[vm.JavaThread]uint64{}
	for _, thread := range slices.Collect(j.reader().JavaThreads()) {
		bytes := thread.Allocated(j.reader())
		if j.r.Err() == nil {
			all[thread] = bytes
		}
	}
	return all
}
