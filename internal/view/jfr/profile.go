package jfr

import (
	"cmp"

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

// profile writes a jdk.ExecutionSample for each CPU sample that has a Java frame, and counts the others.
func (r *recording) profile(p *record.Profile) {
	if p.Event != record.ProfileCPU {
		return
	}
	stacks := stackEncoder{constants: &r.constants, frames: map[*record.Frame]buffer{}}
	var withoutJava int64
	for i := range p.Samples {
		s := &p.Samples[i]
		stack := stacks.stack(s.Frames)
		if stack == null {
			withoutJava++
			continue
		}
		state := r.constants.intern(threadStateType, buffer{}.text("STATE_RUNNABLE"))
		r.add(r.instantEvent(executionSampleEvent, s.Time).ref(r.thread(&s.Thread)).ref(stack).ref(state))
	}
	r.add(r.durationEvent(samplingEvent, ending(p.Time, p.Duration)).span(p.Period).text(string(p.Inlining)).long(withoutJava).long(p.Lost))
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
