package text

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// dumpView prints a thread dump. It has each thread by its tid.
type dumpView struct {
	out   *bufio.Writer
	width int
	byTID map[int]*record.DumpedThread
}

func newDumpView(w io.Writer, d *record.ThreadDump, width int) (*dumpView, threads) {
	v := &dumpView{out: bufio.NewWriterSize(w, 64<<10), width: width, byTID: make(map[int]*record.DumpedThread, len(d.Threads))}
	all := make(threads, len(d.Threads))
	for i := range d.Threads {
		all[i], v.byTID[d.Threads[i].TID] = &d.Threads[i], &d.Threads[i]
	}
	return v, all
}

// cycle returns the threads of a deadlock.
func (v *dumpView) cycle(tids []int) (cycle threads) {
	for _, tid := range tids {
		if t := v.byTID[tid]; t != nil && t.WaitsFor != nil {
			cycle = append(cycle, t)
		}
	}
	return cycle
}

// Threads prints a thread dump: deadlocks, who blocks whom, and then the threads by stack.
func Threads(w io.Writer, jvm *record.JVM, d *record.ThreadDump, o Options) error {
	v, all := newDumpView(w, d, o.Width)
	v.say("", "Threads of "+identify(jvm))
	v.say("", census(all))
	deadlocked, carrying := map[int]bool{}, map[int]bool{}
	for _, tids := range d.Deadlocks {
		cycle := v.cycle(tids)
		v.heading("DEADLOCK of " + units.Plural(len(cycle), "thread"))
		for _, t := range cycle {
			deadlocked[t.TID] = true
			v.stackGroup(threads{t})
		}
	}
	for _, t := range all {
		carrying[t.Carrier] = true
	}
	var busy, idle, own, carriers threads
	for _, t := range all {
		switch {
		case deadlocked[t.TID]:
		case carrying[t.TID]:
			carriers = append(carriers, t)
		case t.Role != record.RoleApplication && t.Role != "" && (t.Idle || len(t.Frames) == 0):
			own = append(own, t)
		case t.Idle:
			idle = append(idle, t)
		default:
			busy = append(busy, t)
		}
	}
	owners := v.blockers(busy, deadlocked)
	v.stacks(busy, owners)
	v.folded("Idle, waiting for a task", idle)
	v.folded("Carrying the virtual threads above", carriers)
	if len(own) > 0 {
		v.heading("The JVM's own: " + units.Plural(len(own), "thread") + " with no application code")
	}
	for _, note := range d.Notes {
		fmt.Fprintln(v.out)
		v.say("", units.Text(note))
	}
	return v.out.Flush()
}

func (v *dumpView) say(indent, sentence string) {
	for _, line := range wrap(indent, sentence, v.width) {
		fmt.Fprintln(v.out, line)
	}
}

func (v *dumpView) heading(title string) { fmt.Fprintf(v.out, "\n%s\n", title) }

// place names the application's method in a stack.
func place(frames []*record.Frame) string {
	if f := record.ApplicationFrame(frames); f != nil {
		return " in " + units.Text(f.Place())
	}
	return ""
}

// blockers prints each lock that has an owner, with its waiters. It returns the owners' tids.
func (v *dumpView) blockers(all threads, deadlocked map[int]bool) map[int]bool {
	type lock struct {
		kind      record.WaitKind
		class, of string
		owner     record.ThreadRef
	}
	waiters := slices.DeleteFunc(slices.Clone(all), func(t *record.DumpedThread) bool { return t.WaitsFor == nil || t.WaitsFor.Owner == nil })
	if len(waiters) > 0 {
		v.heading("Who blocks whom")
	}
	owners := map[int]bool{}
	for _, group := range groupBy(waiters, func(t *record.DumpedThread) lock {
		return lock{t.WaitsFor.Kind, t.WaitsFor.Class, t.WaitsFor.Of, *t.WaitsFor.Owner}
	}) {
		wait := group[0].WaitsFor
		owners[wait.Owner.TID] = true
		fmt.Fprintln(v.out)
		v.say("  ", units.Thread(*wait.Owner)+" blocks "+units.Plural(len(group), "thread")+": "+group.names())
		v.say("    Holds:  ", v.held(wait))
		switch owner := v.byTID[wait.Owner.TID]; {
		case wait.OwnerEnded:
			v.say("    Is:     ", "gone: it ended without unlocking, so the lock will never be free")
		case deadlocked[wait.Owner.TID]:
			v.say("    Is:     ", "deadlocked")
		case owner != nil && owner.Idle:
			v.say("    Is:     ", "idle, waiting for a task")
		case owner != nil && activity(owner) != "":
			v.say("    Is:     ", activity(owner)+place(owner.Frames))
		}
	}
	return owners
}

// held names what an owner holds, and for a monitor where it took it.
func (v *dumpView) held(w *record.Wait) string {
	if w.Kind == record.WaitClassInit {
		return "the static initialiser of " + units.Text(w.Class)
	}
	if w.Kind != record.WaitMonitor {
		return units.Object(w.Object)
	}
	where := ""
	if owner := v.byTID[w.Owner.TID]; owner != nil {
		for _, l := range owner.Locked {
			if l.Address == w.Address && l.Frame >= 0 && l.Frame < len(owner.Frames) {
				where = ", taken in " + units.Text(owner.Frames[l.Frame].Place())
			}
		}
	}
	return "the monitor of " + units.Object(w.Object) + where
}

// stacks prints the groups of threads that have one state and stack. Those with an owner come first.
func (v *dumpView) stacks(all threads, owners map[int]bool) {
	type slice struct {
		first  **record.Frame
		length int
	}
	type stack struct {
		state   record.ThreadState
		pinned  bool
		noStack string
		frames  int
	}
	// Compiled or interpreted, a method at one line is one frame.
	bySlice, byText := map[slice]int{}, map[string]int{}
	number := func(frames []*record.Frame) int {
		if len(frames) == 0 {
			return 0
		}
		s := slice{&frames[0], len(frames)}
		if bySlice[s] == 0 {
			var text strings.Builder
			for _, f := range frames {
				text.WriteString(frameLine(f) + "\n")
			}
			bySlice[s] = cmp.Or(byText[text.String()], len(byText)+1)
			byText[text.String()] = bySlice[s]
		}
		return bySlice[s]
	}
	var first, rest []threads
	for _, group := range groupBy(all, func(t *record.DumpedThread) stack { return stack{t.State, t.Pinned, t.NoStack, number(t.Frames)} }) {
		if slices.ContainsFunc(group, func(t *record.DumpedThread) bool { return owners[t.TID] }) {
			first = append(first, group)
		} else {
			rest = append(rest, group)
		}
	}
	if len(all) > 0 {
		v.heading("Threads by stack")
	}
	for _, group := range append(first, rest...) {
		v.stackGroup(group)
	}
}

// stackGroup prints threads and the stack that they share.
func (v *dumpView) stackGroup(group threads) {
	t := group[0]
	title := units.Plural(len(group), "thread") + ": " + group.names()
	switch {
	case len(group) > 1:
	case t.Virtual && t.Name == "":
		title = units.Thread(t.ThreadRef)
	case t.Virtual:
		title = units.Thread(t.ThreadRef) + " (virtual)"
	default:
		title = units.Thread(t.ThreadRef) + " (tid " + strconv.Itoa(t.TID) + ")"
	}
	state := stateName(t)
	if t.Pinned {
		state += " and pinned to a carrier"
	}
	fmt.Fprintln(v.out)
	v.say("  ", title)
	if doing := counted(group, activity); len(doing) == 1 {
		v.say("  ", state+units.Prefixed(": ", activity(t)))
	} else {
		v.say("  ", state+":")
		for _, line := range doing {
			v.say("    ", line)
		}
	}
	for _, line := range Stack(t) {
		fmt.Fprintln(v.out, "      "+line)
	}
}

// Stack gives a line for each of a thread's frames and monitors, or says why there is none.
func Stack(t *record.DumpedThread) (lines []string) {
	if t.NoStack != "" {
		lines = []string{"No stack: " + units.Text(t.NoStack)}
	} else if len(t.Frames) == 0 {
		lines = []string{"No Java frames"}
	}
	held := heldByFrame(t)
	for i, f := range t.Frames {
		lines = append(lines, "at "+frameLine(f))
		for _, object := range held[i] {
			if released := inObjectWait(t) && record.Value(t.WaitsFor).Address == object.Address; !released {
				lines = append(lines, "  holds the monitor of "+units.Object(object))
			}
		}
	}
	return lines
}

// folded prints a line for each pool.
func (v *dumpView) folded(title string, all threads) {
	if len(all) > 0 {
		v.heading(title)
	}
	for _, group := range groupBy(all, poolName) {
		fmt.Fprintf(v.out, "  %s × %s\n", units.Count(len(group)), poolName(group[0]))
	}
}
