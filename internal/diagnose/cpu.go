package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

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

// cpuStarved is about neighbours. A JVM whose own threads fill its CPUs also
// waits, but that is only being busy.
func cpuStarved(p *record.Period) []scored {
	c := p.CPU
	if c.ProcessLoad == nil || c.HostLoad == nil || c.SystemLoad == nil || *c.HostLoad <= 0 || throttledFor(p) >= throttledShare {
		return nil
	}
	own := units.Share(c.Total, p.Duration)
	others := own * (*c.SystemLoad / *c.HostLoad - 1)
	if units.Share(c.Wait, p.Duration) < starvedCores || units.Share(c.Wait, c.Total) < starvedOfCPU ||
		*c.ProcessLoad >= starvedOwnLoad || others < starvedNeighbour || heldUp(p) {
		return nil
	}
	return []scored{finding(record.CPUStarved, min(1-*c.ProcessLoad, units.Share(c.Wait, c.Wait+c.Total)), nil, fmt.Sprintf(
		"Threads waited %s for a CPU and ran for %s, while other processes used %.1f cores; move the neighbours or give the JVM more CPUs or weight.",
		units.Duration(c.Wait), units.Duration(c.Total), others))}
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
		found = append(found, finding(record.HotThread, 0.15*min(share, 1), &t.ThreadRef, fmt.Sprintf(
			"%s (tid %d) used %s of CPU, %s of a core%s%s; %s.",
			subject(t), t.TID, units.Duration(t.CPU), units.Percent(share), contrast, units.Prefixed("; ", whereHot(t.HotSpot)), profileAdvice)))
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
