package diagnose

import (
	"strings"
	"testing"
	"time"

	"jvmsight/internal/record"
)

func stallsOf(kind record.StallKind, count int64, total time.Duration) *record.Stalls {
	sum := record.StallSum{Count: count, Total: total}
	return &record.Stalls{
		StallSum: sum, Kinds: []record.StallsOfKind{{Kind: kind, StallSum: sum}},
		Max: new(total / time.Duration(count)), Thread: &record.StalledThread{ThreadRef: caller, StallSum: sum},
	}
}

func oomKill(peak, limit int64) *record.Ending {
	return &record.Ending{Reason: record.ReasonOOMKill, Signal: "SIGKILL", PeakResidentBytes: new(peak << 20), LimitBytes: new(limit << 20)}
}

func TestTroubleOutsidePauses(t *testing.T) {
	fullHeap := []record.Shortage{{Kind: record.ShortOfHeap, Count: 1, Thread: &caller}}
	for name, c := range map[string]struct {
		plant func(*jvm)
		first record.FindingKind // "" for a healthy look-alike
		says  string
	}{
		"stalls":         {func(j *jvm) { j.Stalls = stallsOf("allocation", 50, sec) }, record.AllocationStall, "monitor had 50 allocation stalls"},
		"one long stall": {func(j *jvm) { j.Stalls, j.Duration = stallsOf("allocation", 1, sec), time.Hour }, record.AllocationStall, "raise -Xmx"},
		"a few stalls":   {plant: func(j *jvm) { j.Stalls = stallsOf("allocation", 3, 30*ms) }},
		"much pacing":    {func(j *jvm) { j.Stalls = stallsOf("pacing", 900, sec) }, record.AllocationStall, "keep up"},
		"some pacing":    {plant: func(j *jvm) { j.Stalls = stallsOf("pacing", 200, 200*ms) }},
		"the GCLocker":   {func(j *jvm) { j.Stalls = stallsOf("gc_locker", 50, sec) }, record.AllocationStall, "JNI critical"},
		"stalls under a quota": {func(j *jvm) { j.Stalls, j.CPU.Throttled = stallsOf("allocation", 50, sec), new(sec) },
			record.Throttled, "raise the limit"},

		"a full heap": {func(j *jvm) { j.OutOfMemory = fullHeap }, record.OutOfMemory, "Java heap space, in thread monitor; see what holds"},
		"and then an exit": {func(j *jvm) { j.OutOfMemory, j.Exit = fullHeap, &record.Ending{Reason: "exit", Code: new(3)} },
			record.Died, "status 3 after an OutOfMemoryError"},
		"a full code cache": {func(j *jvm) { j.CodeCache = &record.CodeCache{FullCount: 2} }, record.CodeCacheFull, "was full 2 times"},
		"room for code":     {plant: func(j *jvm) { j.CodeCache = &record.CodeCache{} }},
		"frozen":            {func(j *jvm) { j.Stopped = &record.Stop{By: "freezer", Ongoing: true} }, record.Stopped, "is frozen"},

		"status 0": {plant: func(j *jvm) { j.Exit = &record.Ending{Reason: "exit", Code: new(0)} }},
		"SIGTERM":  {plant: func(j *jvm) { j.Exit = &record.Ending{Reason: "signal", Signal: "SIGTERM", Code: new(143)} }},
		"killed at once": {func(j *jvm) {
			j.Duration, j.Exit = ms, &record.Ending{Reason: "signal", Signal: "SIGKILL", Sender: &record.Sender{PID: 9, Name: "a\nb"}}
		}, record.Died, `SIGKILL from a\nb (pid 9)`},
		"a heap over the limit": {func(j *jvm) { j.Exit = oomKill(500, 512) }, record.Died, "lower -Xmx"},
		"a leak beside it":      {func(j *jvm) { j.Exit = oomKill(4000, 4096) }, record.Died, "see what grows"},
		"another's leak":        {func(j *jvm) { j.Exit = oomKill(100, 512) }, record.Died, "what else held memory"},
	} {
		j := idle()
		c.plant(j)
		found := j.findings(0)
		switch {
		case c.first == "" && len(found) == 0:
		case len(found) == 0 || found[0].Kind != c.first || !strings.Contains(found[0].Text, c.says):
			t.Errorf("%s: got %+v, want first %q with %q", name, found, c.first, c.says)
		}
	}
}
