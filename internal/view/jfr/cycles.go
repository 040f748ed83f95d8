package jfr

import (
	"maps"
	"slices"
	"strings"

	"jvmsight/internal/record"
)

// The pauses of a concurrent cycle wait for its end, which says which of them
// were its own. They wait by family, since ZGC's minor and major cycles overlap.
const (
	g1Family      = "G1 Concurrent GC"
	unnamedFamily = "" // no MXBean counts the pauses: CMS, and ZGC on JDK 11

	maxFamilies    = 8
	maxCyclePauses = 64
	g1CyclePauses  = 2 // remark and cleanup
)

// family is what "ZGC Minor Cycles" and "ZGC Minor Pauses" have in common.
func family(collector string) string {
	return strings.TrimSuffix(strings.TrimSuffix(collector, " Cycles"), " Pauses")
}

// operationFamily reports whether a VM operation is a pause of a concurrent cycle.
func operationFamily(operation string) (string, bool) {
	switch operation {
	case "CGC_Operation", "G1Concurrent", "G1PauseRemark", "G1PauseCleanup":
		return g1Family, true
	}
	for _, prefix := range []string{"CMS_", "Z", "X", "Shenandoah"} {
		if strings.HasPrefix(operation, prefix) {
			return unnamedFamily, true
		}
	}
	return "", false
}

// cyclePause takes a pause that an MXBean counts.
func (r *recording) cyclePause(p gcPause) {
	name := family(p.gc.Collector)
	if p.gc.Duration != nil {
		r.enqueuePause(name, p)
	}
	if !r.gc.sawPause && len(r.gc.cycles[g1Family]) >= g1CyclePauses {
		r.endG1Cycle()
	}
}

// gcPause names a cycle's pause after its operation, or adds it if no MXBean did.
func (r *recording) gcPause(p *record.Pause) {
	r.gc.sawPause = true
	name, ok := operationFamily(p.Operation)
	if !ok || !p.GC {
		return
	}
	if p.ID != r.gc.lastPause {
		r.enqueuePause(name, gcPause{period: stoppedPart(p), pauseID: p.ID})
	}
	for _, queued := range r.gc.cycles {
		if last := &queued[len(queued)-1]; last.pauseID == p.ID {
			last.name = p.Operation
		}
	}
	// Older JDKs have one operation for both remark and cleanup.
	paired := p.Operation != "G1PauseRemark" && len(r.gc.cycles[g1Family]) >= g1CyclePauses
	if paired || p.Operation == "G1PauseCleanup" {
		r.endG1Cycle()
	}
}

func (r *recording) enqueuePause(family string, p gcPause) {
	if len(r.gc.cycles[family]) >= maxCyclePauses || len(r.gc.cycles) >= maxFamilies {
		r.endCycles()
	}
	if r.gc.cycles == nil {
		r.gc.cycles = map[string][]gcPause{}
	}
	r.gc.cycles[family] = append(r.gc.cycles[family], p)
}

func (r *recording) dequeuePauses(family string) []gcPause {
	queued := r.gc.cycles[family]
	delete(r.gc.cycles, family)
	return queued
}

// pausesOfCycle returns the pauses of a cycle that has ended.
func (r *recording) pausesOfCycle(cycle *record.GC) []gcPause {
	var own, earlier []gcPause
	for _, p := range append(r.dequeuePauses(family(cycle.Collector)), r.dequeuePauses(unnamedFamily)...) {
		if cycle.Duration != nil && p.end.Before(cycle.Time.Add(-*cycle.Duration)) {
			earlier = append(earlier, p)
		} else {
			own = append(own, p)
		}
	}
	r.writeWithoutCycle(earlier)
	return own
}

// endG1Cycle writes a marking cycle. No MXBean counts those, so it runs from
// its first pause to its last.
func (r *recording) endG1Cycle() {
	queued := r.dequeuePauses(g1Family)
	if len(queued) > 0 {
		first, last := queued[0], queued[len(queued)-1]
		r.writeCollection(collection{period: period{first.start, last.end}, name: "G1Old", pauses: queued, before: first.gc, after: last.gc})
	}
}

// endCycles gives up waiting for the cycles that are under way.
func (r *recording) endCycles() {
	for _, family := range slices.Sorted(maps.Keys(r.gc.cycles)) {
		r.writeWithoutCycle(r.dequeuePauses(family))
	}
}

// writeWithoutCycle writes pauses whose cycle was not seen to end, under a gcId that
// no collection has.
func (r *recording) writeWithoutCycle(pauses []gcPause) {
	if len(pauses) > 0 {
		r.writePauses(r.newGCID(), pauses)
	}
}
