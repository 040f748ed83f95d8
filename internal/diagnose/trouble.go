package diagnose

import (
	"cmp"
	"fmt"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// facts are the rules that report what happened, and so hold however short the period is.
var facts = []func(*record.Period) []scored{died, stopped, outOfMemory, codeCacheFull, deadlocks}

// shortageTexts gives each OutOfMemoryError as Java words it, and what to do.
var shortageTexts = map[record.ShortageKind]struct{ message, advice string }{
	record.ShortOfHeap:       {"Java heap space", ""},
	record.ShortOfGCTime:     {"GC overhead limit exceeded", ""},
	record.ShortOfMetaspace:  {"Metaspace", "raise -XX:MaxMetaspaceSize, or " + classAdvice},
	record.ShortOfClassSpace: {"Compressed class space", "raise -XX:CompressedClassSpaceSize, or " + classAdvice},
	record.ShortOfArraySize:  {"Requested array size exceeds VM limit", "no heap is large enough, so the code must ask for less"},
	record.ShortOfThreads:    {"unable to create native thread", "start fewer threads, or check the limits on tasks (ulimit -u, pids.max) and on memory for stacks"},
}

// Shortage words an OutOfMemoryError. It is safe to print on a terminal.
func Shortage(s record.Shortage) string {
	return "OutOfMemoryError" + units.Prefixed(": ", shortageTexts[s.Kind].message) + units.Phrase(", in thread ", s.Thread, units.Thread, "")
}

func outOfMemory(p *record.Period) (found []scored) {
	for _, s := range p.OutOfMemory[:min(len(p.OutOfMemory), maxPerKind)] {
		advice, severity, history := shortageTexts[s.Kind].advice, record.Critical, ""
		var c cause
		switch s.Kind {
		case record.ShortOfHeap, record.ShortOfGCTime:
			advice, history, c = fullHeapAdvice(p), heapHistory(p), heapCause
		case record.ShortOfMetaspace, record.ShortOfClassSpace:
			c = metaspaceCause
		case record.ShortOfArraySize:
			severity = record.Warning
		}
		text := "The JVM threw " + Shortage(s) + history + units.Prefixed("; ", advice) + "."
		found = append(found, finding(record.OutOfMemory, 3, s.Thread, text).as(severity).of(c))
	}
	return found
}

func codeCacheFull(p *record.Period) []scored {
	c := record.Value(p.CodeCache)
	const advice = "; raise -XX:ReservedCodeCacheSize."
	switch {
	case c.CompilerStopped:
		return []scored{finding(record.CodeCacheFull, 0.5, nil, "The code cache is full and the JIT compiler has stopped, so new code stays interpreted"+advice).of(codeCacheCause)}
	case c.FullCount > 0:
		return []scored{finding(record.CodeCacheFull, 0.2, nil, fmt.Sprintf(
			"The code cache was full %s, and the JIT compiler stopped until code was thrown out%s", units.Plural(c.FullCount, "time"), advice)).of(codeCacheCause)}
	}
	return nil
}

var stopTexts = map[record.StopCause]struct{ state, advice string }{
	record.StoppedBySignal:   {"stopped by a signal, such as SIGSTOP or Ctrl-Z", "kill -CONT resumes it"},
	record.StoppedByDebugger: {"stopped by a debugger", "TracerPid in its /proc status file is the debugger's pid"},
	record.StoppedByFreezer:  {"frozen with its cgroup", "unpause its container or thaw the cgroup"},
}

// Stop words the state of a process that may not run.
func Stop(s *record.Stop) string { return cmp.Or(stopTexts[s.By].state, "stopped") }

// StillStopped is a sentence on a process that may not run now.
func StillStopped(s *record.Stop) string {
	return "The process is " + Stop(s) + stopLength(s) + units.Prefixed("; ", stopTexts[s.By].advice) + "."
}

func stopLength(s *record.Stop) string {
	if s.Total <= 0 {
		return ""
	}
	return ", and did not run for at least " + units.Duration(s.Total)
}

func stopped(p *record.Period) []scored {
	s := p.Stopped
	if s == nil {
		return nil
	}
	if s.Ongoing {
		return []scored{finding(record.Stopped, 4, nil, StillStopped(s)).as(record.Critical).of(stopCause)}
	}
	return []scored{finding(record.Stopped, units.Share(s.Total, p.Duration), nil, "The process was "+Stop(s)+stopLength(s)+".").of(stopCause)}
}
