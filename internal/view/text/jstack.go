package text

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// JStack prints a thread dump as jstack -l does (OpenJDK's runtime/javaThread.cpp,
// runtime/vframe.cpp and services/threadService.cpp).
func JStack(w io.Writer, jvm *record.JVM, d *record.ThreadDump) error {
	v, all := newDumpView(w, d, 0)
	fmt.Fprintf(v.out, "%s\nFull thread dump HotSpot 64-Bit VM (%s):\n\n", d.Time.Format(time.DateTime), units.Text(jvm.Version))
	// What a thread owns is known from those that wait for it.
	owned, met, carried := map[int][]*record.Wait{}, map[uint64]bool{}, map[int]int64{}
	for _, t := range all {
		carried[t.Carrier] = t.ID
		if wait := t.WaitsFor; wait != nil && wait.Kind == record.WaitLock && wait.Owner != nil && !met[wait.Address] {
			owned[wait.Owner.TID], met[wait.Address] = append(owned[wait.Owner.TID], wait), true
		}
	}
	for _, t := range all {
		fmt.Fprintln(v.out, jstackTitle(t))
		if t.State != "" {
			fmt.Fprintf(v.out, "   java.lang.Thread.State: %s%s\n", stateName(t), jstackWaitOf(t).state)
		}
		if id := carried[t.TID]; id != 0 {
			fmt.Fprintf(v.out, "   Carrying virtual thread #%d\n", id)
		}
		v.jstackFrames(t)
		if len(owned[t.TID]) > 0 {
			fmt.Fprint(v.out, "\n   Locked ownable synchronizers:\n")
		}
		for _, lock := range owned[t.TID] {
			fmt.Fprintln(v.out, "\t-", jstackObject(lock.Object))
		}
		fmt.Fprintln(v.out)
	}
	for _, tids := range d.Deadlocks {
		v.jstackDeadlock(v.cycle(tids))
	}
	if len(d.Deadlocks) > 0 {
		fmt.Fprintf(v.out, "Found %s.\n\n", strings.ReplaceAll(units.Plural(len(d.Deadlocks), "deadlock"), ",", ""))
	}
	return v.out.Flush()
}

// jstackWait is jstack's words for a wait: after the thread's ids, after its state, and under its top frame.
type jstackWait struct{ title, state, line string }

func jstackWaitOf(t *record.DumpedThread) jstackWait {
	wait := record.Value(t.WaitsFor)
	inWait := inObjectWait(t)
	switch {
	case wait.Kind == record.WaitClassInit:
		return jstackWait{"in Object.wait()", "", "waiting on the Class initialization monitor for " + units.Text(wait.Class)}
	case t.State == record.StateRunnable, t.State == "":
		return jstackWait{title: "runnable"}
	case t.State == record.StateBlocked && inWait:
		return jstackWait{"in Object.wait()", " (on object monitor)", units.Prefixed("waiting to re-lock in wait() ", jstackObject(wait.Object))}
	case t.State == record.StateBlocked:
		return jstackWait{"waiting for monitor entry", " (on object monitor)", units.Prefixed("waiting to lock ", jstackObject(wait.Object))}
	case inWait:
		return jstackWait{"in Object.wait()", " (on object monitor)", units.Prefixed("waiting on ", jstackObject(wait.Object))}
	case wait.Kind == record.WaitSleep:
		return jstackWait{"waiting on condition", " (sleeping)", ""}
	}
	return jstackWait{"waiting on condition", " (parking)", units.Prefixed("parking to wait for  ", jstackObject(wait.Object))}
}

// jstackTitle gives the thread's id where jstack has an address. Readers need only that it be distinct.
func jstackTitle(t *record.DumpedThread) string {
	kind, tid := "", t.TID
	if t.Daemon {
		kind = " daemon"
	}
	if t.Virtual {
		kind, tid = " virtual"+kind, t.Carrier
	}
	return fmt.Sprintf(`"%s" #%d%s prio=%d tid=0x%016x nid=%#x %s`, units.Thread(t.ThreadRef), t.ID, kind, t.Priority, t.ID, tid, jstackWaitOf(t).title)
}

func jstackObject(o record.Object) string {
	if o.Class == "" {
		return ""
	}
	return fmt.Sprintf("<0x%016x> (a %s%s)", o.Address, units.Text(o.Class), units.Prefixed(" for ", units.Text(o.Of)))
}

// frameLine spells a frame as a Java stack trace does.
func frameLine(f *record.Frame) string {
	where := units.Text(f.File)
	switch {
	case f.Kind == record.FrameMarker:
		return units.Text(f.Method)
	case f.Kind == record.FrameJNI:
		where = "Native Method"
	case where == "":
		where = "Unknown Source"
	case f.Line > 0:
		where += ":" + strconv.Itoa(f.Line)
	}
	return units.Text(f.Method) + "(" + where + ")"
}

// heldByFrame returns the monitors that each frame has entered.
func heldByFrame(t *record.DumpedThread) map[int][]record.Object {
	if len(t.Locked) == 0 {
		return nil
	}
	held := map[int][]record.Object{}
	for _, l := range t.Locked {
		held[l.Frame] = append(held[l.Frame], l.Object)
	}
	return held
}

func inObjectWait(t *record.DumpedThread) bool {
	return len(t.Frames) > 0 && strings.HasPrefix(t.Frames[0].Method, "java.lang.Object.wait")
}

func (v *dumpView) jstackFrames(t *record.DumpedThread) {
	if t.NoStack != "" {
		fmt.Fprintf(v.out, "   No stack: %s\n", units.Text(t.NoStack))
	}
	held, wait := heldByFrame(t), jstackWaitOf(t).line
	for i, f := range t.Frames {
		fmt.Fprintln(v.out, "\tat", frameLine(f))
		if i == 0 && wait != "" {
			fmt.Fprintln(v.out, "\t-", wait)
		}
		for _, object := range held[i] {
			fmt.Fprintln(v.out, "\t- locked", jstackObject(object))
		}
	}
}

func (v *dumpView) jstackDeadlock(cycle threads) {
	fmt.Fprint(v.out, "Found one Java-level deadlock:\n=============================\n")
	for i, t := range cycle {
		wait, class := t.WaitsFor, units.Text(t.WaitsFor.Class)
		what := fmt.Sprintf("waiting to lock monitor 0x%016x (object 0x%016[1]x, a %s)", wait.Address, class)
		switch wait.Kind {
		case record.WaitLock:
			what = fmt.Sprintf("waiting for ownable synchronizer 0x%016x, (a %s)", wait.Address, class)
		case record.WaitClassInit:
			what = jstackWaitOf(t).line
		}
		fmt.Fprintf(v.out, "\"%s\":\n  %s,\n  which is held by \"%s\"\n\n", units.Thread(t.ThreadRef), what, units.Thread(cycle[(i+1)%len(cycle)].ThreadRef))
	}
	fmt.Fprint(v.out, "Java stack information for the threads listed above:\n===================================================\n")
	for _, t := range cycle {
		fmt.Fprintf(v.out, "\"%s\":\n", units.Thread(t.ThreadRef))
		v.jstackFrames(t)
	}
	fmt.Fprintln(v.out)
}
