package diagnose

import (
	"fmt"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

func slowSafepoint(p *record.Period) (found []scored) {
	pauses := record.Value(p.Pauses)
	if pauses.Ongoing >= time.Second {
		advice := "look for a thread that is still using CPU, or a stopped or frozen process"
		if pauses.OngoingStopped {
			advice = "all threads have stopped, so look at the operation, at swapping, or for a stopped or frozen process"
		}
		f := pauseFinding(record.SlowSafepoint, 1, nil, fmt.Sprintf("A pause%s has lasted %s and is not over; %s.",
			units.Prefixed(" for ", units.Text(pauses.OngoingOperation)), units.Duration(pauses.Ongoing), advice))
		if record.Value(p.Stopped).Ongoing {
			f = f.of(stopCause)
		}
		found = append(found, f)
	}
	var rest time.Duration
	what := "collections"
	for _, g := range pauses.Groups {
		rest += g.Total - g.Sync
	}
	if len(pauses.Groups) > 0 && !pauses.Groups[0].GC {
		what = "operations"
	}
	unexplained := record.Value(pauses.Sync) - record.Value(pauses.Throttled) - unfinished(p).Sync
	for _, late := range pauses.LateThreads {
		unexplained -= late.Delay
		share := units.Share(late.Delay, p.Duration)
		slow := late.Max >= verySlowArrival || late.Max >= slowArrival && share >= slowArrivalShare
		if !slow || !atFault(late) || len(found) == maxPerKind {
			continue
		}
		found = append(found, pauseFinding(record.SlowSafepoint, share, &late.ThreadRef, fmt.Sprintf(
			"%s waiting for %s to reach a safepoint, while the %s themselves took %s%s; split its long loop or array copy, or try -XX:+UseCountedLoopSafepoints.",
			paused(late.Delay, p), units.Late(late), what, units.Duration(rest), lateLoop(late))))
	}
	share := units.Share(unexplained, p.Duration)
	if share >= unexplainedSyncShare && unexplained/time.Duration(max(pauses.Count, 1)) >= slowArrival && len(found) < maxPerKind && throttledFor(p) < throttledShare {
		found = append(found, pauseFinding(record.SlowSafepoint, share, nil, fmt.Sprintf(
			"%s reaching safepoints, with no evidence against any one thread; look for long counted loops, GC threads slow to yield, or a shortage of CPU.", paused(unexplained, p))))
	}
	return found
}

// atFault tells a thread that would have been late anyway from one that was late
// only for want of a CPU.
func atFault(late record.LateThread) bool {
	running := late.Delay - late.Wait
	if running/time.Duration(max(late.Count, 1)) >= slowArrival {
		return running >= late.Delay/10
	}
	return running >= slowArrival && running >= late.Delay/3
}
