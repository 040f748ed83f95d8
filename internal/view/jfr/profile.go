package jfr

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"jvmsight/internal/record"
)

// unknownPosition is the JDK's value for a line or bytecode index that is not known.
const unknownPosition = -1

// frameKind is a jdk.types.FrameType. Its ids are small, since every frame has one.
type frameKind struct {
	id   id
	name string
}

// The names are those of JfrFrameType in OpenJDK's jfrType.cpp, but for the last, which is Mission Control's.
var frameKinds = map[record.FrameKind]frameKind{
	record.FrameInterpreted: {1, "Interpreted"},
	record.FrameC1:          {2, "JIT compiled"},
	record.FrameC2:          {2, "JIT compiled"},
	record.FrameInlined:     {3, "Inlined"},
	record.FrameJNI:         {4, "Native"},
	record.FrameMarker:      {5, "Unknown"},
}

// profile writes an event for each sample. It only counts the CPU samples that have no Java frame.
func (r *recording) profile(p *record.Profile) {
	stacks := stackEncoder{constants: &r.constants, frames: map[*record.Frame]buffer{}}
	var withoutJava int64
	for i := range p.Samples {
		s := &p.Samples[i]
		stack := stacks.stack(s.Frames)
		if stack == null {
			withoutJava++
		}
		if stack != null || p.Event != record.ProfileCPU {
			r.stackSample(p.Event, s, stack)
		}
	}
	r.add(r.durationEvent(samplingEvent, ending(p.Time, p.Duration)).span(p.Period).text(string(p.Inlining)).long(withoutJava).long(p.Lost))
}

func (r *recording) stackSample(event record.ProfileEvent, s *record.StackSample, stack id) {
	thread, length := r.thread(&s.Thread), ending(s.Time, time.Duration(s.Value))
	label := func(kind record.FrameKind) string {
		i := slices.IndexFunc(s.Frames, func(f *record.Frame) bool { return f.Kind == kind })
		if i < 0 {
			return ""
		}
		return s.Frames[i].Method
	}
	switch event {
	case record.ProfileCPU:
		state := r.constants.intern(threadStateType, buffer{}.text("STATE_RUNNABLE"))
		r.add(r.instantEvent(executionSampleEvent, s.Time).ref(thread).ref(stack).ref(state))
	case record.ProfileWall:
		r.add(r.durationEvent(wallTimeEvent, length).ref(thread).ref(stack).text(strings.Trim(label(record.FrameReason), "[]")))
	case record.ProfileLock:
		const previousOwner, address = null, null
		class := r.labelledClass(label(record.FrameClass))
		r.add(r.durationEvent(monitorEnterEvent, length).ref(thread).ref(stack).ref(class).ref(previousOwner).ref(address))
	case record.ProfileAlloc:
		class := r.labelledClass(label(record.FrameClass))
		r.add(r.instantEvent(allocationSampleEvent, s.Time).ref(thread).ref(stack).ref(class).long(s.Value))
	case record.ProfileNative:
		r.add(r.instantEvent(nativeMemoryEvent, s.Time).ref(thread).ref(stack).long(s.Value))
	}
}

// labelledClass leaves out "[unknown class]", which the JDK's tools would take for an array.
func (r *recording) labelledClass(name string) id {
	if name == "" || name[0] == '[' {
		return null
	}
	return r.constants.class(name, "", null)
}

// stackEncoder adds stacks to the constants of one chunk.
type stackEncoder struct {
	constants *constants
	frames    map[*record.Frame]buffer
}

// stack returns the id of the Java frames, or null if there are none.
func (e stackEncoder) stack(frames []*record.Frame) id {
	var encoded buffer
	count, truncated := 0, false
	for _, f := range frames {
		switch {
		case f.IsJava() || *f == record.UnknownMethod:
			encoded = append(encoded, e.frame(f)...)
			count++
		case f.Kind == record.FrameMarker:
			truncated = true
		}
	}
	if count == 0 {
		return null
	}
	return e.constants.intern(stackTraceType, append(buffer{}.bool(truncated).count(count), encoded...))
}

func (e stackEncoder) frame(f *record.Frame) buffer {
	if e.frames[f] == nil {
		kind, line := frameKinds[f.Kind], int32(unknownPosition)
		if f.Line > 0 {
			line = int32(f.Line)
		}
		name := cmp.Or(f.Method, record.UnknownMethod.Method) // The JDK's tools cannot print a frame without a method.
		e.constants.put(frameKindType, kind.id, buffer{}.text(kind.name))
		e.frames[f] = buffer{}.ref(e.constants.method(name, f.Descriptor)).int(line).int(unknownPosition).ref(kind.id)
	}
	return e.frames[f]
}
