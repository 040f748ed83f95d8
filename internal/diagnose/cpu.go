package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

const mainThread = "main"

func throttledFor(p *record.Period) float64 {
	return min(1, units.Share(record.Value(p.CPU.Throttled), p.Duration))
}

func throttled(p *record.Period) []scored {
	share := throttledFor(p)
	if share < throttledShare {
		return nil
	}
	quota, inPauses := cmp.Or(units.Phrase("its CPU limit of ", p.CPU.LimitCores, units.Cores, " cores"), "its cgroup's CPU quota"), ""
	if pauses := record.Value(p.Pauses); record.Value(pauses.Throttled) > 0 {
		inPauses = fmt.Sprintf(", including %s of the %s spent in pauses", units.Duration(*pauses.Throttled), units.Duration(pauses.Total))
	}
	return []scored{finding(record.Throttled, share, nil, fmt.Sprintf(
		"Throttled for %s (%s) by %s%s; raise the limit or run fewer busy threads.",
		units.Duration(*p.CPU.Throttled), units.Percent(share), quota, inPauses))}
}

// neighbours is how many cores other processes used, or 0 if that is not known.
func neighbours(p *record.Period) float64 {
	c := p.CPU
	if c.ProcessLoad == nil || c.HostLoad == nil || c.SystemLoad == nil || *c.HostLoad <= 0 {
		return 0
	}
	return units.Share(c.Total, p.Duration) * (*c.SystemLoad / *c.HostLoad - 1)
}

// hasNeighbours reports whether other processes explain a wait for a CPU. A JVM
// whose own threads fill its CPUs also waits, but that is only being busy.
func hasNeighbours(p *record.Period) bool {
	return neighbours(p) >= starvedNeighbour && record.Value(p.CPU.ProcessLoad) < starvedOwnLoad && throttledFor(p) < throttledShare
}

func cpuStarved(p *record.Period) []scored {
	c, all := p.CPU, sumOf(p, func(record.PauseGroup) bool { return true })
	inPauses := starved(all, p)
	// On a crowded host even the timers of an idle JVM wait, and nobody minds.
	idle := units.Share(c.Total, p.Duration) < idleCores && c.Wait < p.Duration
	waits := !idle && units.Share(c.Wait, p.Duration) >= starvedCores && units.Share(c.Wait, c.Total) >= starvedOfCPU
	// Waiting for a CPU kills no JVM.
	if !hasNeighbours(p) || !waits && units.Share(inPauses, p.Duration) < gcPauseShare/2 || heldUp(p) || p.Exit != nil && p.Exit.Died() {
		return nil
	}
	longer := ""
	if units.Share(inPauses, p.Duration) >= explicitGCShare {
		longer = ", which made pauses " + units.Duration(inPauses) + " longer"
	}
	// Threads that wait still get their turns, which those of a paused JVM do not.
	running := 1 - min(1, units.Share(all.Total, p.Duration))
	harm := starvedHarm * running * min(1-*c.ProcessLoad, units.Share(c.Wait, c.Wait+c.Total))
	return []scored{finding(record.CPUStarved, harm, nil, fmt.Sprintf(
		"Threads waited %s for a CPU and ran for %s, while other processes used %.1f cores%s; move the neighbours or give the JVM more CPUs or weight.",
		units.Duration(c.Wait), units.Duration(c.Total), neighbours(p), longer))}
}

// doesItsJob tells a thread that is meant to be busy from one that may be stuck: the main
// thread of a batch job, and a worker that rests or ends and has no pool to stand out from.
func doesItsJob(t record.Thread, peers int, p *record.Period) bool {
	return t.Name == mainThread || (peers == 0 || t.Exited) && units.Share(t.CPU+t.Wait, p.Duration) < neverRestsShare
}

// hotThreads finds application threads that stand out: from the median of their
// pool or, if they are alone in it, from the application as a whole.
func hotThreads(p *record.Period) (found []scored) {
	cpu := func(t record.Thread) int64 { return int64(t.CPU) }
	candidates := 0
	for _, t := range p.Threads {
		if t.Role != record.RoleApplication || demand(t.CPU, t.Wait, p) < hotCores ||
			units.Share(t.CPU, p.CPU.Roles.Application) < hotOfOthers {
			continue
		}
		candidates++
		if candidates > maxPerKind {
			break
		}
		median, peers := peerMedian(p, t, cpu)
		if float64(t.CPU) < hotOverPeer*float64(median) {
			continue
		}
		contrast := ""
		if peers > 0 {
			contrast = fmt.Sprintf(", against a median of %s for the rest of %s", units.Duration(time.Duration(median)), units.Text(t.Pool))
		}
		share := units.Share(t.CPU, p.Duration)
		f := finding(record.HotThread, 0.15*min(share, 1), &t.ThreadRef, fmt.Sprintf(
			"%s (tid %d) used %s of CPU, %s of a core%s%s; %s.",
			subject(t), t.TID, units.Duration(t.CPU), units.Percent(share), contrast, units.Prefixed("; ", whereHot(t.HotSpot)), profileAdvice))
		if doesItsJob(t, peers, p) {
			f = f.as(record.Note)
		}
		found = append(found, f)
	}
	return found
}

func threadChurn(p *record.Period) []scored {
	var worst record.ThreadPool
	exited := 0
	for _, threadPool := range p.ThreadPools {
		exited += threadPool.Exited
		if threadPool.Exited > worst.Exited {
			worst = threadPool
		}
	}
	churned := min(exited, p.ThreadsStarted)
	rate := float64(churned) / p.Duration.Seconds()
	if churned < churnCount || rate < churnRate {
		return nil
	}
	return []scored{finding(record.ThreadChurn, min(0.2, rate/5000), nil, fmt.Sprintf(
		"%s started and ended, %.0f a second, most often in %s, which used %s of CPU; reuse threads through a pool.",
		units.Plural(churned, "thread"), rate, units.Text(worst.Name), units.Duration(worst.CPU)))}
}
