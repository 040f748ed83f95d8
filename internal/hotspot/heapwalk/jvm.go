package heapwalk

import (
	"context"
	"errors"
	"fmt"
	"io"

	"jvmsight/internal/hotspot/oops"
	"jvmsight/internal/hotspot/pools"
	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/remote"
)

// maxHeap bounds the table of segments.
const maxHeap = 4 << 40

// vmHandles holds what the JVM itself keeps alive, from JDK 16.
const vmHandles = "_ZN8Universe10_vm_globalE"

// Wants reports whether Walk asks for a symbol. It does without any.
func Wants(name []byte) bool { return string(name) == vmHandles }

// JVM is a HotSpot that has initialised.
type JVM struct {
	Memory io.ReaderAt
	Table  *vmstructs.Table
	Flags  vmstructs.Flags
	// Symbol gives run-time addresses by mangled name.
	Symbol func(string) (uint64, bool)
}

// Walk counts the strongly reachable objects. It refuses a collector that moves
// objects while the application runs. If ctx ends, it returns what it has as an
// estimate.
func Walk(ctx context.Context, target JVM, o Options) (*Result, error) {
	j, err := open(target)
	if err != nil {
		return nil, err
	}
	if o.Holders != "" {
		if o.Holders, err = resolve(o.Holders, j.loadedClassNames(ctx)); err != nil && ctx.Err() == nil {
			return nil, err
		}
	}
	before := j.allocations()
	found, err := walk(ctx, j, j.shape, o, waitLimit)
	if err != nil {
		return nil, fmt.Errorf("walk the heap: %w", err)
	}
	// A walk is no snapshot, whether or not it meets a collection.
	if found.estimate == "" && j.allocations().since(before) > idleAllocation {
		found.estimate = "the application allocated during the walk, so counts of short-lived objects may be off"
	}
	result := &Result{Histogram: histogram(found.tallies[:]), Class: o.Holders, Estimate: found.estimate, Uncovered: j.uncovered()}
	if o.Holders != "" {
		result.Holders = holders(found.tallies[:], found.paths, o.Holders, j.fieldName)
	}
	return result, nil
}

// jvm is the source of a real walk.
type jvm struct {
	io.ReaderAt
	JVM
	shape    shape
	decoder  *oops.Decoder
	encoding oops.Encoding
	heap     uint64 // the CollectedHeap
	missing  string // the first thing that vmStructs should have had

	klass      klassLayout
	fields     fieldLayout
	loaders    loaderLayout
	counter    counterLayout
	allocation allocationLayout
	tierMap    func(*remote.Reader) func(uint64) tier

	classes     map[uint64]*class
	refRuns     int    // in all of classes
	objectKlass uint64 // java.lang.Object, once seen
	// unread holds the kinds of root that were not laid out as expected.
	unread map[string]bool
}

func open(target JVM) (*jvm, error) {
	collector := pools.Collector(target.Flags)
	if collector == "ZGC" || collector == "Shenandoah" {
		return nil, fmt.Errorf("%s moves objects at any time, so its heap cannot be walked from outside: "+
			"leave out --heap and --holders, or use jcmd PID GC.class_histogram, which pauses the JVM", collector)
	}
	r := remote.New(target.Memory)
	j := &jvm{ReaderAt: target.Memory, JVM: target, classes: map[uint64]*class{}, unread: map[string]bool{}}
	var err error
	if j.decoder, err = oops.New(r, j.Table, j.Flags, j.Symbol); err != nil {
		return nil, err
	}
	j.encoding = j.decoder.Encoding()
	j.heap = r.U64(j.static("Universe::_collectedHeap"))
	j.shape = j.readShape(r)
	j.klass, j.fields, j.loaders = j.klassLayout(), j.fieldLayout(), j.loaderLayout()
	j.counter, j.tierMap = j.counterLayout(collector), j.tierReader(r, collector)
	j.allocation = j.allocationLayout()
	switch s := j.shape; {
	case j.missing != "":
		return nil, fmt.Errorf("this JVM does not describe %s, as JDK 8 to 25 do", j.missing)
	case r.Err() != nil:
		return nil, fmt.Errorf("read the heap's layout: %w", r.Err())
	case s.end-s.start > maxHeap:
		return nil, errors.New("the heap is reserved at more than 4 TiB, the most that can be walked")
	case s.start == 0 || s.end <= s.start || s.start%segmentSize != 0 || s.alignment < granuleSize || s.alignment&(s.alignment-1) != 0:
		return nil, errors.New("the JVM has no valid heap: if it is starting, try again")
	}
	return j, nil
}

func (j *jvm) readShape(r *remote.Reader) shape {
	reserved := j.heap + j.offset("CollectedHeap::_reserved")
	start := r.U64(reserved + j.offset("MemRegion::_start"))
	alignment, _ := j.Flags.Uint("ObjectAlignmentInBytes")
	mirrorField := func(name string) uint64 { return uint64(r.U32(j.static("java_lang_Class::" + name))) }
	e := j.encoding
	return shape{
		start: start, end: start + 8*r.U64(reserved+j.offset("MemRegion::_word_size")), alignment: alignment,
		refSize: j.decoder.RefSize, refBase: e.RefBase, refShift: e.RefShift,
		classOffset: e.WordOffset, classSize: e.WordSize, classShift: e.WordShift,
		lengthOffset:      j.decoder.LengthOffset,
		mirrorClassOffset: mirrorField("_klass_offset"),
		mirrorWordsOffset: mirrorField("_oop_size_offset"),
		mirrorRefsOffset:  mirrorField("_static_oop_field_count_offset"),
	}
}

// offset, static and size look up what every supported JDK has, under one of
// the names. open reports what was missing.
func (j *jvm) offset(names ...string) uint64 {
	value, ok := j.Table.Offset(names...)
	return j.need(value, ok, names[0])
}

func (j *jvm) static(names ...string) uint64 {
	value, ok := j.Table.Static(names...)
	return j.need(value, ok, names[0])
}

func (j *jvm) size(name string) uint64 {
	value, ok := j.Table.Size(name)
	return j.need(value, ok, name)
}

func (j *jvm) need(value uint64, ok bool, name string) uint64 {
	if !ok && j.missing == "" {
		j.missing = name
	}
	return value
}
