package record

// The events beside ProfileCPU. Their samples' values are amounts.
const (
	// ProfileWall is the ns that threads spend with Java code on their stacks. The leaf is a FrameReason.
	ProfileWall ProfileEvent = "wall"
	// ProfileLock is the ns of waiting for locks. The leaf is a FrameClass, and a FrameOwner is next.
	ProfileLock ProfileEvent = "lock"
	// ProfileAlloc is the bytes allocated in the Java heap. The leaf is a FrameClass.
	ProfileAlloc ProfileEvent = "alloc"
	// ProfileNative is the bytes outside that heap which were first touched during the profile, and are resident at its end.
	ProfileNative ProfileEvent = "native"
)

// Labels are frames on top of a stack that are no code, and say what a sample is about.
const (
	FrameReason FrameKind = "reason"
	FrameClass  FrameKind = "class"
	FrameOwner  FrameKind = "owner"
)

// IsLabel reports whether the frame is a label.
func (f *Frame) IsLabel() bool {
	return f.Kind == FrameReason || f.Kind == FrameClass || f.Kind == FrameOwner
}

// Reason is what a thread spends wall time on.
type Reason string

// The reasons that are no Wait. Those of a Wait come from its method Reason.
const (
	ReasonRunning   Reason = "running"
	ReasonCPU       Reason = "waiting for a CPU"
	ReasonPageFault Reason = "page fault"
	ReasonPause     Reason = "pause"
	ReasonIdle      Reason = "idle"
	ReasonOther     Reason = "other wait"
)

// Reason names a wait, which may be nil, as in "sleep" or "socket connect".
func (w *Wait) Reason() Reason {
	switch {
	case w == nil:
		return ReasonOther
	case w.IsForLock():
		return "lock"
	case w.Kind == WaitClassInit:
		return "class initialisation"
	case w.Operation != "":
		return Reason(string(w.Kind) + " " + w.Operation)
	}
	return Reason(w.Kind)
}

// IsForLock reports whether a wait, which may be nil, is for a monitor or a lock of java.util.concurrent.
func (w *Wait) IsForLock() bool { return w != nil && (w.Kind == WaitMonitor || w.Kind == WaitLock) }

// Label returns the reason as a frame.
func (r Reason) Label() *Frame { return &Frame{Method: "[" + string(r) + "]", Kind: FrameReason} }

// ClassLabel returns a class, or "" for an unknown one, as a frame.
func ClassLabel(name string) *Frame {
	if name == "" {
		name = "[unknown class]"
	}
	return &Frame{Method: name, Kind: FrameClass}
}

// OwnerLabel returns the owner of a lock, or nil for an unknown one, as a frame.
func OwnerLabel(owner *ThreadRef) *Frame {
	if owner == nil {
		return &Frame{Method: "[owner unknown]", Kind: FrameOwner}
	}
	name := owner.Name
	if name == "" {
		name = "a thread with no name"
	}
	return &Frame{Method: "[held by " + name + "]", Kind: FrameOwner}
}

// NotSampled is the whole stack of time in waits of which the thread has no sample.
var NotSampled = Frame{Method: "[waits that were not sampled]", Kind: FrameMarker}
