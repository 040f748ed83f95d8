package top

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/charmbracelet/x/ansi"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
	"jvmsight/internal/view/text"
)

// maxOwners bounds the chain of lock owners under a stack.
const maxOwners = 3

// stackBox shows the chosen thread, then the owner of the lock that it waits for, and so on.
func (m *model) stackBox(j *jvm, w, h int) []string {
	lines, shown := threadLines(j, m.thread.TID, w-4), []int{m.thread.TID}
	for len(shown) <= maxOwners {
		owner := record.Value(record.Value(j.dumped(shown[len(shown)-1])).WaitsFor).Owner
		if owner == nil || j.dumped(owner.TID) == nil || slices.Contains(shown, owner.TID) {
			break
		}
		shown = append(shown, owner.TID)
		lines = slices.Concat(lines, []string{"", "The owner, " + threadTitle(*owner)}, threadLines(j, owner.TID, w-4))
	}
	title := threadTitle(*m.thread)
	if j.dump != nil {
		title += dim.on(" at " + j.dump.Time.Format(time.TimeOnly))
	}
	return m.scrolled(title, lines, w, h)
}

func threadTitle(t record.ThreadRef) string {
	if t.TID < 0 {
		return bold.on(units.Thread(t)) + " (virtual)"
	}
	return bold.on(units.Thread(t)) + " (tid " + strconv.Itoa(t.TID) + ")"
}

// threadLines says what a thread is doing, and where. A dump has no stack of a thread that runs, so a CPU sample stands in.
func threadLines(j *jvm, tid, w int) (lines []string) {
	t := record.Value(j.dumped(tid))
	if activity := activityOf(&t); activity != "" {
		doing := ""
		if t.WaitsFor != nil {
			doing = ": " + units.Wait(t.WaitsFor)
		}
		lines = cmp.Or(activityLooks[activity], bold).wrap(string(activity)+doing, w)
	}
	if t.Carrier == tid {
		lines = append(lines, "It carries "+threadTitle(t.ThreadRef))
	}
	sample, sampled := j.stacks[cmp.Or(t.Carrier, tid)]
	switch {
	case len(t.Frames) == 0 && sampled:
		lines = append(lines, dim.on("Its latest CPU sample, at "+sample.Time.Format(time.TimeOnly)+":"))
		t = record.DumpedThread{Frames: sample.Frames}
	case j.dump == nil:
		return dim.wrap(unavailable(j, record.CapThreadStates, "No stack has been read yet."), w)
	case t.TID == 0:
		return dim.wrap("No stack: it has ended or is no Java thread, and it has no recent CPU sample.", w)
	}
	for _, line := range text.Stack(&t) {
		lines = append(lines, cutFrame(line, w))
	}
	return lines
}

// cutFrame cuts the package rather than the line number.
func cutFrame(line string, w int) string {
	const lead = len("at ")
	if extra := layout.Width(line) - w; extra > 0 && line[:lead] == "at " {
		return "at " + ansi.TruncateLeftWc(line[lead:], extra+1, "…")
	}
	return line
}

// activityLooks has the activities that stand out.
var activityLooks = map[record.Activity]style{record.Blocked: alarm, record.Running: green, record.Idle: dim}

// activityOf gives "" for a thread that waits inside the JVM, which Java calls runnable.
func activityOf(t *record.DumpedThread) record.Activity {
	switch {
	case t.Idle:
		return record.Idle
	case t.WaitsFor == nil && len(t.Frames) == 0 && t.NoStack == "":
		return ""
	}
	return t.WaitsFor.Activity()
}

// dumped returns a thread of the latest dump, or nil. For a carrier it returns the virtual thread on it.
func (j *jvm) dumped(tid int) *record.DumpedThread { return j.dumpedByTID[tid] }
