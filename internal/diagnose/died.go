package diagnose

import (
	"cmp"
	"fmt"
	"math"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// Shares of the cgroup's limit.
const (
	// heapCrowdsLimit leaves too little for the rest of a JVM.
	heapCrowdsLimit = 0.85
	// tookTheLimit is the least that makes the JVM the one that used it up.
	tookTheLimit = 0.75
)

func died(p *record.Period) []scored {
	if p.Exit == nil || !p.Exit.Died() {
		return nil
	}
	text := "The JVM " + Ended(p) + units.Prefixed("; ", afterDeath(p)) + "."
	f := finding(record.Died, math.Inf(1), p.Exit.Thread, text).as(record.Critical)
	if p.Exit.Reason == record.ReasonOOMKill {
		f = f.of(growingUse(p).cause)
	}
	return []scored{f}
}

// Ended completes a sentence about a JVM with how it ended, or gives "" if that is
// not known. It is safe to print on a terminal.
func Ended(p *record.Period) string {
	e := record.Value(p.Exit)
	status := units.Phrase(" with status ", e.Code, units.Count, "")
	switch e.Reason {
	case record.ReasonExit:
		if e.Thread == nil && e.Died() && len(p.OutOfMemory) > 0 {
			return "exited" + status + " after an OutOfMemoryError"
		}
		return "exited" + status + units.Phrase(": thread ", e.Thread, units.Thread, " called System.exit or Runtime.halt")
	case record.ReasonSignal:
		if e.Code != nil {
			return "shut down on " + signal(&e)
		}
		return "was killed by " + signal(&e)
	case record.ReasonOOMKill:
		return "was killed by the kernel for lack of memory (OOM kill)" + lastMemory(p)
	case record.ReasonCrash:
		return crash(&e)
	}
	return units.Prefixed("ended: ", units.Text(string(e.Reason)))
}

// Obituary says in a line which JVM ended, and how.
func Obituary(jvm *record.JVM, p *record.Period) string {
	return fmt.Sprintf("%s (pid %d) %s", cmp.Or(units.Text(jvm.Name), "JVM"), jvm.PID, Ended(p)) + units.Prefixed("; ", forNextRun(afterDeath(p)))
}

func signal(e *record.Ending) string {
	name := cmp.Or(units.Text(e.Signal), "a signal")
	switch {
	case e.Sender == nil:
		return name
	case e.Sender.PID == 0:
		return fmt.Sprintf("%s from %s (in another PID namespace)", name, units.Text(e.Sender.Name))
	}
	return fmt.Sprintf("%s from %s (pid %d)", name, units.Text(e.Sender.Name), e.Sender.PID)
}

var fatalErrors = map[record.FatalError]string{
	record.FatalInternal:     "aborted on a fatal error of its own",
	record.FatalNativeMemory: "aborted because the system refused it native memory",
	record.FatalOutOfMemory:  "aborted on an OutOfMemoryError, as -XX:+CrashOnOutOfMemoryError asks",
}

func crash(e *record.Ending) string {
	text := cmp.Or(fatalErrors[e.Error], "crashed")
	if e.Signal != "" {
		text += " with " + signal(e)
	}
	// A signal from outside finds a thread wherever it happens to be.
	if e.Sender != nil {
		return text
	}
	if f := e.Frame; f != nil {
		text += " in " + units.Text(f.Method)
		if f.File != "" {
			text += " (" + units.Text(f.File) + ")"
		}
	}
	return text + units.Phrase(", on thread ", e.Thread, units.Thread, "")
}

func lastMemory(p *record.Period) string {
	resident := " resident"
	// A file's pages are charged to the cgroup that read them first.
	if limit := p.Exit.LimitBytes; limit != nil && record.Value(peakResident(p)) > *limit {
		resident += ", shared files included,"
	}
	text := units.Phrase(", having reached ", peakResident(p), units.Bytes, resident)
	text += units.Phrase(" under a cgroup limit of ", p.Exit.LimitBytes, units.Bytes, "")
	return text + units.Phrase(", with ", record.Value(p.Heap).CommittedBytes, units.Bytes, " of heap committed at the last sample")
}

// peakResident takes the last sample too: the kernel may free memory before it notes the peak.
func peakResident(p *record.Period) *int64 {
	peak := max(record.Value(p.Exit.PeakResidentBytes), record.Value(p.Memory).ResidentBytes)
	if peak <= 0 {
		return nil
	}
	return &peak
}

// afterDeath gives advice where the evidence supports some.
func afterDeath(p *record.Period) string {
	e := record.Value(p.Exit)
	if e.CrashFile != "" {
		return "its report is in " + units.Text(e.CrashFile)
	}
	limit, heap := record.Value(e.LimitBytes), record.Value(record.Value(p.Heap).MaxBytes)
	switch {
	case e.Reason != record.ReasonOOMKill:
		return ""
	case growingUse(p).name != "":
		growth, advice := cgroupGrowth(p)
		return "before that, the cgroup's memory " + growth + units.Prefixed("; ", advice)
	case units.Share(record.Value(peakResident(p)), limit) < tookTheLimit:
		return "the kernel's log (dmesg) shows what else held memory"
	case units.Share(heap, limit) >= heapCrowdsLimit:
		return "its heap may grow to " + units.Bytes(heap) + ", which leaves no room under the limit, so lower -Xmx or raise the limit"
	}
	return "raise the limit, or see what grows with " + memoryCommand
}
