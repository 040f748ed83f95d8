package record

import "slices"

// idTable gives each distinct entry an id.
type idTable[T tableEntry] struct {
	// indexes counts from 1, after the ids that were forgotten.
	indexes   map[T]int32
	forgotten int64
	text      int
}

// id returns the id of entry, and whether that was given just now.
func (t *idTable[T]) id(entry T) (id int64, isNew bool) {
	index, known := t.indexes[entry]
	if !known {
		if t.indexes == nil {
			t.indexes = map[T]int32{}
		}
		index = int32(len(t.indexes) + 1)
		t.indexes[entry] = index
		t.text += entry.textSize()
	}
	return t.forgotten + int64(index), !known
}

// define returns the id of entry, and adds the entry to a line if it is new.
func (t *idTable[T]) define(entry T, line *additions[T]) int64 {
	id, isNew := t.id(entry)
	if isNew {
		line.add(entry, id, t.forgotten+1)
	}
	return id
}

func (t *idTable[T]) lacksRoom(entries, limit int) bool {
	return len(t.indexes)+entries > limit || t.text > maxTableText
}

func (t *idTable[T]) forget() {
	t.forgotten += int64(len(t.indexes))
	t.text = 0
	clear(t.indexes)
}

func (a *additions[T]) add(entry T, id, oldest int64) {
	if len(a.New) == 0 {
		a.Oldest, a.First = oldest, id
	}
	a.New = append(a.New, entry)
}

// profileEncoder holds what the profile lines of a file have defined so far.
type profileEncoder struct {
	threads idTable[sampledThread]
	frames  idTable[Frame]
	stacks  idTable[stackNode]
}

// encode returns the lines for p: one, unless p is very large or fills a table. The last
// has the duration and the lost samples, so that both add up.
func (e *profileEncoder) encode(p *Profile) []*profileLine {
	blank := profileLine{Meta: Meta{Type: TypeProfile, Time: p.Time, PID: p.PID}, Event: p.Event, Period: p.Period, Inlining: p.Inlining}
	line, lineFrames := new(blank), 0
	var lines []*profileLine
	for _, s := range p.Samples {
		frames := s.Frames
		switch {
		case len(frames) == 0:
			frames = []*Frame{&StackBroken}
		case len(frames) > maxDepth:
			frames = append(slices.Clone(frames[:maxDepth-1]), &StackCut)
		}
		forgot := e.makeRoom(len(frames))
		if lineFrames > 0 && (forgot || lineFrames+len(frames) > maxLineFrames) {
			lines = append(lines, line)
			line, lineFrames = new(blank), 0
		}
		lineFrames += len(frames)
		thread := e.threads.define(sampledThread{s.Thread, s.Role}, &line.Threads)
		sample := []int64{int64(p.Time.Sub(s.Time)), thread, e.defineStack(frames, line), s.Value}
		if s.LateFor != 0 {
			sample = append(sample, int64(s.LateFor))
		}
		line.Samples = append(line.Samples, sample)
	}
	line.Duration, line.Lost = p.Duration, p.Lost
	return append(lines, line)
}

// makeRoom empties the tables that a sample of this depth might overfill, and reports whether there were any.
func (e *profileEncoder) makeRoom(depth int) bool {
	threads := e.threads.lacksRoom(1, maxThreads)
	frames := e.frames.lacksRoom(depth, maxFrames)
	stacks := frames || e.stacks.lacksRoom(depth, maxStacks)
	if threads {
		e.threads.forget()
	}
	if frames {
		e.frames.forget()
	}
	if stacks {
		e.stacks.forget()
	}
	return threads || stacks
}

// defineStack returns the id of a stack, and adds what is new in it to line.
func (e *profileEncoder) defineStack(frames []*Frame, line *profileLine) int64 {
	var stack, first int64
	var branch []int64
	for _, f := range slices.Backward(frames) {
		node := stackNode{stack, e.frames.define(*f, &line.Frames)}
		id, isNew := e.stacks.id(node)
		if isNew && branch == nil {
			branch, first = []int64{node.callers}, id
		}
		if isNew {
			branch = append(branch, node.frame)
		}
		stack = id
	}
	if branch != nil {
		line.Stacks.add(branch, first, e.stacks.forgotten+1)
	}
	return stack
}
