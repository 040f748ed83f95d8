package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// allocatingThreads is a note. Where allocation does harm, a finding on the collector says so.
func allocatingThreads(p *record.Period) []scored {
	total := record.Value(record.Value(p.Heap).AllocatedBytes)
	allocated := func(t record.Thread) int64 { return record.Value(t.AllocatedBytes) }
	for _, t := range p.Threads {
		n := allocated(t)
		share := units.Share(n, total)
		if float64(n) < allocationRate*p.Duration.Seconds() || share <= allocationShare {
			continue
		}
		if median, _ := peerMedian(p, t, allocated); float64(n) < allocationOverPeer*float64(median) {
			return nil // no other thread can have over half
		}
		return []scored{finding(record.AllocatingThread, 0.08*share, &t.ThreadRef, fmt.Sprintf(
			"%s (tid %d) allocated %s at %s, %s of the JVM's allocation; %s.",
			subject(t), t.TID, units.Bytes(n), units.Rate(n, p.Duration), units.Percent(min(1, share)), cmp.Or(whatAllocates(p), "profile what it allocates"))).as(record.Note)}
	}
	return nil
}

const classAdvice = "see what loads classes with jvmsight trace --events class" + anyPID

func classGrowth(p *record.Period) []scored {
	c := record.Value(p.Classes)
	growth := c.Loaded - record.Value(c.Unloaded)
	if c.Unloaded == nil || growth < classGrowthCount || c.Growing < classGrowthPeriod || units.Share(c.Growing, p.Duration) < classGrowthShare {
		return nil
	}
	text := fmt.Sprintf("The class count rose steadily by %s in %s, with %s unloaded; ", units.Count(growth), units.Duration(p.Duration), units.Count(*c.Unloaded))
	if starting(p) {
		return []scored{finding(record.ClassGrowth, 0.05, nil, text+"that is usual while an application starts, but if it goes on, "+classAdvice+".").as(record.Note).of(metaspaceCause)}
	}
	return []scored{finding(record.ClassGrowth, 0.05, nil, text+classAdvice+".").of(metaspaceCause)}
}

// peerMedian returns the median of a figure over the other threads of t's pool,
// idle ones included, and their number.
func peerMedian(p *record.Period, t record.Thread, figure func(record.Thread) int64) (median int64, peers int) {
	var values []int64
	for _, peer := range p.Threads {
		if peer.Pool == t.Pool && peer.TID != t.TID {
			values = append(values, figure(peer))
		}
	}
	idle := 0
	if i := slices.IndexFunc(p.ThreadPools, func(threadPool record.ThreadPool) bool { return threadPool.Name == t.Pool && threadPool.Role == t.Role }); i >= 0 {
		idle = max(0, p.ThreadPools[i].Live-1-len(values))
	}
	slices.Sort(values)
	peers = idle + len(values)
	if peers > 0 && peers/2 >= idle {
		median = values[peers/2-idle]
	}
	return median, peers
}

func subject(t record.Thread) string {
	if t.Carrier {
		return "Virtual threads on the carrier " + units.Thread(t.ThreadRef)
	}
	return "Thread " + units.Thread(t.ThreadRef)
}
