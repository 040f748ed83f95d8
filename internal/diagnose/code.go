package diagnose

import (
	"fmt"
	"slices"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

const profileAdvice = "see more with jvmsight profile" + anyPID

// hotCPU gives one finding for one cause: hot code stands for the hot threads that run it.
func hotCPU(p *record.Period) []scored {
	threads := hotThreads(p)
	spot := record.Value(record.Value(p.Stacks).HotSpot)
	if spot.Frame == nil || p.Duration < hotCodePeriod || spot.Samples < hotCodeSamples || units.Share(spot.Under, spot.Samples) < hotCodeShare {
		return threads
	}
	var running []record.Thread
	for _, t := range p.Threads {
		if samplesUnder(t, spot.Frame) > 0 {
			running = append(running, t)
		}
	}
	others := slices.DeleteFunc(slices.Clone(threads), func(f scored) bool {
		return slices.ContainsFunc(running, func(t record.Thread) bool { return t.TID == f.Thread.TID })
	})
	stuck := stuckThreads(p, &spot)
	most := mostCores * record.Value(p.CPU.LimitCores)
	saturated := most > 0 && demand(p.CPU.Total, p.CPU.Wait, p) >= most
	// Of one thread that leaves cores to the others, hot_thread says more.
	lone := len(others) < len(threads) && slices.ContainsFunc(running, func(t record.Thread) bool {
		alone := len(running) == 1 || units.Share(samplesUnder(t, spot.Frame), spot.Under) >= loneShare
		return alone && units.Share(t.CPU, p.Duration) < most
	})
	if lone || !saturated && stuck < hotCodeThreads {
		return threads
	}
	f := hotCode(p, &spot, running)
	warned := func(f scored) bool { return f.Severity != record.Note }
	replacesWarning := slices.ContainsFunc(threads, warned) && !slices.ContainsFunc(others, warned)
	if stuck == 0 && !replacesWarning || len(running) == 1 && running[0].Name == mainThread {
		f = f.as(record.Note)
	}
	return append(others, f)
}

func hotCode(p *record.Period, spot *record.HotSpot, running []record.Thread) scored {
	var who string
	var thread *record.ThreadRef
	switch {
	case len(running) == 1:
		thread = &running[0].ThreadRef
		who = fmt.Sprintf(" on %s (tid %d)", units.Thread(*thread), thread.TID)
	case len(running) > 1:
		who = " on " + units.Plural(len(running), "thread")
		if hasUnsampledPeer(p, running) {
			who = " on at least " + units.Plural(len(running), "thread")
		}
		if !slices.ContainsFunc(running, func(t record.Thread) bool { return t.Pool != running[0].Pool }) {
			who += units.Prefixed(" of ", units.Text(running[0].Pool))
		}
	}
	share := min(1, units.Share(spot.Under, spot.Samples))
	return finding(record.HotCode, share*record.Value(p.CPU.ProcessLoad), thread, fmt.Sprintf(
		"%s took %s of the JVM's CPU%s%s, while the JVM used %.1f%s cores; %s.",
		units.Text(spot.Frame.Place()), units.Percent(share), who, hottestLeaf(spot),
		units.Share(p.CPU.Total, p.Duration), units.Phrase(" of its ", p.CPU.LimitCores, units.Cores, ""), profileAdvice))
}

// hasUnsampledPeer reports whether a thread in the pool of one of these never rested, and yet met no sample.
func hasUnsampledPeer(p *record.Period, threads []record.Thread) bool {
	pools := map[string]bool{}
	for _, t := range threads {
		pools[t.Pool] = true
	}
	return slices.ContainsFunc(p.Threads, func(t record.Thread) bool { return pools[t.Pool] && t.HotSpot == nil && restless(t, p) })
}

func restless(t record.Thread, p *record.Period) bool {
	return units.Share(t.CPU+t.Wait, p.Duration) >= restlessShare
}

// demand is the cores that were used or waited for. Work that never stops counts even where it has to share a CPU.
func demand(cpu, wait time.Duration, p *record.Period) float64 {
	return units.Share(cpu+min(wait, hotWaitCredit*cpu), p.Duration)
}

// samplesUnder counts a thread's samples under a method, if that is where most of them are.
func samplesUnder(t record.Thread, f *record.Frame) int64 {
	spot := record.Value(t.HotSpot)
	if record.Value(spot.Frame).Method != f.Method {
		return 0
	}
	return spot.Under
}

// stuckThreads counts the threads that never rest, if they do next to nothing but the hot
// spot's own work. The workers of a server that is merely busy also read, parse and answer.
func stuckThreads(p *record.Period, spot *record.HotSpot) (stuck int) {
	var samples, under int64
	pools := map[string]bool{}
	for _, t := range p.Threads {
		pools[t.Pool] = pools[t.Pool] || samplesUnder(t, spot.Frame) > 0
	}
	for _, t := range p.Threads {
		if t.HotSpot == nil || !pools[t.Pool] || !restless(t, p) {
			continue
		}
		n := samplesUnder(t, spot.Frame)
		samples += t.HotSpot.Samples
		under += n
		if n > 0 {
			stuck++
		}
	}
	if units.Share(under, samples) < stuckShare || 2*under < spot.Under || 2*spot.Nearest < spot.Under {
		return 0
	}
	return stuck
}

// hottestLeaf names the method on top, if it is another and matters.
func hottestLeaf(spot *record.HotSpot) string {
	share := min(1, units.Share(spot.LeafSamples, spot.Samples))
	if spot.Leaf == "" || spot.Leaf == spot.Frame.Method || share < notableShare {
		return ""
	}
	return fmt.Sprintf(", with %s in %s", units.Percent(share), units.Text(spot.Leaf))
}

// whereHot says where a thread's samples were, or nothing if there are too few.
func whereHot(spot *record.HotSpot) string {
	if spot == nil || spot.Samples < spotSamples {
		return ""
	}
	if spot.Frame != nil {
		return fmt.Sprintf("%s of its samples were under %s%s",
			units.Percent(min(1, units.Share(spot.Under, spot.Samples))), units.Text(spot.Frame.Place()), hottestLeaf(spot))
	}
	if units.Share(spot.LeafSamples, spot.Samples) < notableShare {
		return ""
	}
	return fmt.Sprintf("%s of its samples were in %s", units.Percent(min(1, units.Share(spot.LeafSamples, spot.Samples))), units.Text(spot.Leaf))
}

// lateLoop says where a thread was while pauses waited for it, if most of its samples agree.
func lateLoop(late record.LateThread) string {
	spot := late.HotSpot
	if spot == nil || 2*max(spot.Under, spot.LeafSamples) < spot.Samples {
		return ""
	}
	// Compiled code that tells no line does not tell what was inlined there either.
	if f := spot.Frame; f != nil && f.Method == late.Method && f.Line == 0 && spot.Leaf == f.Method {
		return "; it ran that method, or one that was inlined into it"
	}
	return units.Prefixed("; meanwhile ", whereHot(spot))
}
