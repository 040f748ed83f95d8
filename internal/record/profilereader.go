package record

import (
	"cmp"
	"errors"
	"time"
)

// entryTable holds the entries that a file has defined, from the id oldest on.
type entryTable[T tableEntry] struct {
	// entries is nil where the line that defined one is missing.
	entries []*T
	oldest  int64
	text    int
}

func (t *entryTable[T]) add(a additions[T], limit int) error {
	if len(a.New) == 0 {
		return nil
	}
	if a.Oldest < 1 || a.First < a.Oldest || a.First-a.Oldest > int64(limit-len(a.New)) {
		return errors.New("a table of the profile has ids out of range")
	}
	start := int(a.First - a.Oldest)
	if a.Oldest != t.oldest || start < len(t.entries) {
		*t = entryTable[T]{oldest: a.Oldest}
	}
	// A byte that is not UTF-8 was written as three.
	if t.text > 3*maxTableText {
		return errors.New("a table of the profile has too much text")
	}
	t.entries = append(t.entries, make([]*T, start-len(t.entries))...)
	for i := range a.New {
		t.entries = append(t.entries, &a.New[i])
		t.text += a.New[i].textSize()
	}
	return nil
}

// get returns nil for an id that is not defined.
func (t *entryTable[T]) get(id int64) *T {
	if id < t.oldest || id-t.oldest >= int64(len(t.entries)) {
		return nil
	}
	return t.entries[id-t.oldest]
}

// profileDecoder holds what the profile lines of a file have defined so far.
type profileDecoder struct {
	threads entryTable[sampledThread]
	frames  entryTable[Frame]
	stacks  entryTable[stackNode]
}

// decode counts a sample as lost if it needs an entry from a line that is missing.
func (d *profileDecoder) decode(line *profileLine) (*Profile, error) {
	nodes := additions[stackNode]{Oldest: line.Stacks.Oldest, First: line.Stacks.First}
	for _, branch := range line.Stacks.New {
		if len(branch) < 2 {
			return nil, errors.New("a stack of the profile has no frame")
		}
		callers := branch[0]
		for _, frame := range branch[1:] {
			nodes.New = append(nodes.New, stackNode{callers, frame})
			callers = nodes.First + int64(len(nodes.New)-1)
		}
	}
	if err := cmp.Or(d.threads.add(line.Threads, maxThreads), d.frames.add(line.Frames, maxFrames), d.stacks.add(nodes, maxStacks)); err != nil {
		return nil, err
	}
	p := &Profile{Meta: line.Meta, Duration: line.Duration, Event: line.Event, Period: line.Period, Inlining: line.Inlining, Lost: line.Lost}
	// The samples' frames are slices of one array.
	var frames []*Frame
	for _, s := range line.Samples {
		if len(s) < 4 {
			return nil, errors.New("a sample of the profile has fewer than four numbers")
		}
		start, whole := len(frames), false
		frames, whole = d.appendStack(frames, s[2])
		if len(frames) > maxLineFrames || len(frames)-start > maxDepth {
			return nil, errors.New("the profile has too many frames")
		}
		thread := d.threads.get(s[1])
		if thread == nil || !whole {
			p.Lost++
			continue
		}
		sample := StackSample{Time: p.Time.Add(-time.Duration(s[0])), Thread: thread.ThreadRef, Role: thread.Role, Value: s[3]}
		sample.Frames = frames[start:len(frames):len(frames)]
		if len(s) > 4 {
			sample.LateFor = uint64(s[4])
		}
		p.Samples = append(p.Samples, sample)
	}
	return p, nil
}

// appendStack appends the frames of a stack, leaf first, and reports whether all are defined.
func (d *profileDecoder) appendStack(frames []*Frame, id int64) (_ []*Frame, whole bool) {
	for {
		node := d.stacks.get(id)
		if node == nil || node.callers >= id || d.frames.get(node.frame) == nil {
			return frames, false
		}
		frames = append(frames, d.frames.get(node.frame))
		id = node.callers
		if id == 0 {
			return frames, true
		}
	}
}
