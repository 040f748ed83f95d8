package jfr

import (
	"time"

	"jvmsight/internal/record"
)

// recording turns the records of one JVM into events.
type recording struct {
	chunk
	header  *record.Header
	jvm     *record.JVM
	threads threads
	gc      gcState
}

func newRecording(header *record.Header, jvm *record.JVM) *recording {
	return &recording{chunk: chunk{start: jvm.Time, end: jvm.Time}, header: header}
}

func (r *recording) write(rec record.Record) {
	switch rec := rec.(type) {
	case *record.JVM:
		r.identify(rec)
	case *record.Sample:
		r.sample(rec)
	case *record.Summary:
		r.summary(rec)
	case *record.Pause:
		r.pause(rec)
		r.gcPause(rec)
	case *record.GC:
		r.collection(rec)
	case *record.Stall:
		r.stall(rec)
	case *record.Class:
		r.class(rec)
	case *record.ThreadEvent:
		r.threadEvent(rec)
	case *record.Compile:
		r.compile(rec)
	case *record.Profile:
		r.profile(rec)
	}
}

// thread returns the id of ref, which may be nil, and makes it valid in this chunk.
func (r *recording) thread(ref *record.ThreadRef) id {
	if ref == nil {
		return null
	}
	return r.constants.thread(r.threads.get(*ref))
}

// identify states each reason why something cannot be seen, once.
func (r *recording) identify(jvm *record.JVM) {
	known := record.Value(r.jvm).Unavailable
	for _, c := range record.Capabilities {
		if reason := jvm.Unavailable[c]; reason != "" && reason != known[c] {
			r.add(r.instantEvent(unavailableEvent, jvm.Time).text(string(c)).text(reason))
		}
	}
	r.jvm = jvm
}

// describe says whose chunk this is, so that it can be read alone.
func (r *recording) describe() {
	h, jvm := r.header, r.jvm
	started := int64(unknownTime)
	if !jvm.StartTime.IsZero() {
		started = jvm.StartTime.UnixMilli()
	}
	const arguments, flags = "", "" // they may hold secrets
	r.add(r.instantEvent(jvmInformationEvent, r.start).text(jvm.Runtime).text(jvm.Version).
		text(arguments).text(flags).text(jvm.Name).long(started).long(int64(jvm.PID)))
	r.add(r.instantEvent(headerEvent, r.start).text(h.Version).text(h.Host).text(h.Kernel).int(int32(h.CPUs)).
		text(jvm.Service).text(jvm.Collector).text(jvm.Container).text(jvm.Pod))
}

func (r *recording) summary(s *record.Summary) {
	for _, f := range s.Findings {
		r.add(r.instantEvent(findingEvent, s.Time).text(string(f.Kind)).text(f.Text).text(string(f.Severity)))
	}
}

func (r *recording) pause(p *record.Pause) {
	whole, safepoint := ending(p.Time, p.Duration), int64(p.ID)
	stopping, stopped := period{whole.start, stoppedPart(p).start}, stoppedPart(p)
	requester := r.thread(p.RequestedBy)

	const threadCount = null
	r.add(r.durationEvent(safepointBeginEvent, stopping).ref(null).long(safepoint).ref(threadCount).ref(threadCount))
	if p.Sync != nil {
		r.add(r.durationEvent(safepointSyncEvent, stopping).ref(null).long(safepoint))
	}
	if p.Operation != "" {
		r.add(r.durationEvent(vmOperationEvent, stopped).ref(null).text(p.Operation).bool(true).ref(null).ref(requester).long(safepoint))
	}
	r.add(r.durationEvent(safepointEndEvent, ending(p.Time, 0)).ref(null).long(safepoint))

	last, lastID := record.Value(p.LastThread), null
	if p.LastThread != nil {
		lastID = r.thread(&last.ThreadRef)
	}
	r.add(r.durationEvent(pauseEvent, whole).long(safepoint).text(p.Operation).bool(p.GC).text(p.Cause).
		optionalSpan(p.Sync).ref(requester).
		ref(lastID).ref(r.constants.method(last.Method, "")).optionalSpan(last.Delay).optionalSpan(last.Wait).
		ref(optional(&r.constants, optionalIntType, p.HaltedThreads)).optionalSpan(p.MeanIdle).
		optionalSpan(p.CPU).optionalSpan(p.Wait).optionalSpan(p.Throttled))
}

// stoppedPart is the pause without its time to safepoint.
func stoppedPart(p *record.Pause) period {
	return ending(p.Time, max(p.Duration-record.Value(p.Sync), 0))
}

func (r *recording) stall(s *record.Stall) {
	r.add(r.durationEvent(stallEvent, ending(s.Time, s.Duration)).ref(r.thread(s.Thread)).text(string(s.Kind)))
}

func (r *recording) class(c *record.Class) {
	thread, loader := r.thread(c.Thread), r.constants.loader(c.Loader)
	class := r.constants.class(c.Name, c.Module, loader)
	if c.Type == record.TypeClassUnload {
		r.add(r.instantEvent(classUnloadEvent, c.Time).ref(thread).ref(class).ref(loader))
		return
	}
	const stackTrace, initiatingLoader = null, null
	r.add(r.durationEvent(classLoadEvent, ending(c.Time, 0)).ref(thread).ref(stackTrace).ref(class).ref(loader).ref(initiatingLoader))
}

func (r *recording) threadEvent(e *record.ThreadEvent) {
	if e.Type == record.TypeThreadStart {
		const stackTrace, parent = null, null
		thread := r.constants.thread(r.threads.start(e.ThreadRef, e.Time))
		r.add(r.instantEvent(threadStartEvent, e.Time).ref(thread).ref(stackTrace).ref(thread).ref(parent))
		return
	}
	t := r.threads.get(e.ThreadRef)
	t.exited = later(t.exited, e.Time)
	thread := r.constants.thread(t)
	r.add(r.instantEvent(threadEndEvent, e.Time).ref(thread).ref(thread))
}

func (r *recording) compile(c *record.Compile) {
	const compileID, level, succeeded, onStack, size = null, null, null, null, null
	r.add(r.durationEvent(compilationEvent, ending(c.Time, c.Duration)).ref(r.thread(c.Thread)).ref(compileID).
		text(c.Compiler).ref(r.constants.method(c.Method, "")).ref(level).
		ref(succeeded).ref(onStack).ref(size).ref(size))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
