package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// chore is something other than freeing memory for which a program or a person can stop a JVM.
type chore struct {
	// marks are parts of the names of its operations, and of the causes of the collections that it brings.
	marks        []string
	name, advice string
}

var (
	threadDump = &chore{[]string{"ThreadDump", "PrintThreads", "GetAllStackTraces", "GetThreadListStackTraces"}, "",
		"take fewer thread dumps (Thread.getAllStackTraces, jstack or a monitoring agent)"}
	heapDump = &chore{[]string{"HeapDump", "Heap Dump", "rasdump"}, "heap dumps", "take heap dumps only of a JVM that is out of service"}

	// What is not here gets no advice: the JVM does most of the rest by itself.
	chores = []*chore{
		threadDump, heapDump,
		{[]string{"HeapInspection", "Heap Inspection"}, "class histograms", "take fewer of them (jmap -histo, jcmd GC.class_histogram or a monitoring agent)"},
		{[]string{"FindDeadlocks"}, "", "check for deadlocks less often (ThreadMXBean.findDeadlockedThreads, jstack or a monitoring agent)"},
		{[]string{"HeapWalkOperation", "HeapIterateOperation"}, "", "have the agent that walks the heap do so less often"},
		{[]string{"RedefineClasses"}, "", "have the agent that redefines classes do so less often"},
		{[]string{"JFROldObject"}, "", "turn off Flight Recorder's path-to-gc-roots"},
		{[]string{"Bias"}, "", "try -XX:-UseBiasedLocking"},
	}
)

// choreOf returns nil for pauses that nobody is known to have asked for.
func choreOf(g record.PauseGroup) *chore {
	for _, c := range chores {
		if slices.ContainsFunc(c.marks, func(mark string) bool { return strings.Contains(g.Operation, mark) || strings.Contains(g.Cause, mark) }) {
			return c
		}
	}
	return nil
}

// operationSums has a sum for each chore with a name, whose collections count towards it, and for each other operation.
func operationSums(p *record.Period) (sums []record.PauseGroup) {
	var named []*chore
	for _, g := range groups(p) {
		switch c := choreOf(g); {
		case slices.Contains(named, c):
		case record.Value(c).name != "":
			named = append(named, c)
			sums = append(sums, sumOf(p, func(other record.PauseGroup) bool { return choreOf(other) == c }))
		case !g.GC:
			sums = append(sums, g)
		}
	}
	return sums
}

func nonGCPauses(p *record.Period) (found []scored) {
	for _, g := range operationSums(p) {
		c := choreOf(g)
		frequentDumps := c == threadDump && g.Count >= threadDumpCount && float64(g.Count) >= threadDumpRate*p.Duration.Seconds()
		if len(found) == maxPerKind || !frequentDumps && !takes(g, nonGCShare, p) && !lasts(g, nonGCLong, p) {
			continue
		}
		what := "not for GC but in " + units.Plural(g.Count, strings.TrimSpace(units.Text(g.Operation)+" pause"))
		if name := record.Value(c).name; name != "" {
			what = "in " + units.Plural(g.Count, "pause") + " for " + name
		}
		who, thread := requester(g)
		advice := adviceOn(g, record.Value(c).advice)
		switch {
		case c == nil: // The thread that set it off did not ask for it.
			who, thread = "", nil
		case c == heapDump && len(p.OutOfMemory) > 0:
			advice = "-XX:+HeapDumpOnOutOfMemoryError writes one at the first OutOfMemoryError"
		case c == heapDump: // Writing is its work.
			advice = c.advice
		}
		f := pauseFinding(record.NonGCPauses, units.Share(own(g), p.Duration), thread, fmt.Sprintf("%s %s%s%s%s.",
			paused(g.Total, p), what, who, largestPart(g, p), units.Prefixed("; ", advice))).duringStop(g, p)
		if c == nil && queuedForCPU(g, p) {
			f = f.as(record.Note)
		}
		found = append(found, f)
	}
	return found
}

// queuedForCPU reports whether some pauses had next to no work and no known block, in a JVM
// whose threads waited for a CPU for longer than they ran. Any pause is then long.
func queuedForCPU(g record.PauseGroup, p *record.Period) bool {
	return g.CPU > 0 && 10*(g.CPU+g.WriteWait+g.FaultWait) < own(g) && p.CPU.Wait > p.CPU.Total
}
