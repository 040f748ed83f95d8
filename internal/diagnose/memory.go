package diagnose

import (
	"fmt"
	"slices"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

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
			"%s (tid %d) allocated %s at %s, %s of the JVM's allocation; profile what it allocates.",
			subject(t), t.TID, units.Bytes(n), units.Rate(n, p.Duration), units.Percent(min(1, share))))}
	}
	return nil
}

func heapNearLimit(p *record.Period) []scored {
	heap := record.Value(p.Heap)
	left, limit := record.Value(heap.AfterGCBytes), record.Value(heap.MaxBytes)
	share := units.Share(left, limit)
	if share < heapFullShare {
		return nil
	}
	return []scored{finding(record.HeapNearLimit, share, nil, fmt.Sprintf(
		"Collections leave %s of the %s heap in use (%s); see what holds it with jvmsight memory --heap, or raise -Xmx.",
		units.Bytes(left), units.Bytes(limit), units.Percent(share)))}
}

func classGrowth(p *record.Period) []scored {
	c := record.Value(p.Classes)
	growth := c.Loaded - record.Value(c.Unloaded)
	if c.Unloaded == nil || growth < classGrowthCount || c.Growing < classGrowthPeriod || units.Share(c.Growing, p.Duration) < classGrowthShare {
		return nil
	}
	return []scored{finding(record.ClassGrowth, 0.05, nil, fmt.Sprintf(
		"The class count rose steadily by %s in %s, with %s unloaded; unless the application is starting, see what loads them with jvmsight trace --events class.",
		units.Count(growth), units.Duration(p.Duration), units.Count(*c.Unloaded)))}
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
