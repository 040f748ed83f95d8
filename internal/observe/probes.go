package observe

import (
	"fmt"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
	"jvmsight/internal/units"
)

// The breaker keeps the probes under 1% of a JVM's time, at about 2.2 µs a hit.
const (
	hitsPerSecond = 4500
	// burstHits lets a start-up through.
	burstHits = 45000
	shedFor   = time.Minute
)

// probes decides which of a JVM's probes are attached.
type probes struct {
	watch   watch
	wanted  []*probeGroup // empty if there are to be none
	blocked runtimes.Blocked
	// offersAllocation says that a profile of allocation would have its probes.
	offersAllocation bool
	// suspended keeps every group out.
	suspended bool
	// budget is the hits that are left to the breaker, as of checkedAt.
	budget    float64
	checkedAt time.Duration
}

type probeGroup struct {
	runtimes.ProbeGroup
	hits      uint64
	shedUntil time.Duration // 0 if it is not shed
}

func (f *follower) attachProbes() {
	blocked, shared := f.jvm.ProbeRules()
	blocked.Groups = map[string]string{}
	f.probes = probes{watch: f.watch, blocked: blocked, budget: burstHits, checkedAt: kernel.Now(), suspended: f.o.suspended.Load()}
	if f.probed == nil {
		return
	}
	p := &f.probes
	var all []kernel.ProbeGroup
	for _, g := range f.probed.Probes() {
		if g.Name == runtimes.AllocationProbes {
			p.offersAllocation = blocked.All == ""
			if f.o.cfg.StackEvent != record.ProfileAlloc {
				continue // Not even its program is loaded.
			}
		}
		all = append(all, g.ProbeGroup)
		if blocked.All == "" && (g.OnRequest == "" || f.o.cfg.Events[g.OnRequest]) {
			p.wanted = append(p.wanted, &probeGroup{ProbeGroup: g})
		}
	}
	if len(p.wanted) > 0 {
		if err := f.watch.SetProbes(all, f.jvm.Process.Memory(), shared); err != nil {
			p.blockDetached(err)
			p.wanted = nil
		} else {
			p.apply()
		}
	}
	f.probed.Attached()
}

// apply attaches the groups that are not blocked, and detaches the others.
func (p *probes) apply() {
	if p.suspended {
		p.watch.Disable()
		return
	}
	var names []string
	for _, g := range p.wanted {
		if p.blocked.Reason(g.Name) == "" {
			names = append(names, g.Name)
		}
	}
	if err := p.watch.Enable(names); err != nil {
		p.blockDetached(err)
	}
}

// reasons says why groups are not attached.
func (p *probes) reasons() runtimes.Blocked {
	if !p.suspended {
		return p.blocked
	}
	groups := map[string]string{}
	for _, g := range p.wanted {
		groups[g.Name] = "probes are off while jvmsight is stopped"
	}
	return runtimes.Blocked{All: p.blocked.All, Groups: groups}
}

// blockDetached blocks the groups that could not be attached: after a shortage for a while, and otherwise for good.
func (p *probes) blockDetached(cause error) {
	for _, g := range p.wanted {
		if !p.watch.Enabled(g.Name) && p.blocked.Reason(g.Name) == "" {
			p.blocked.Groups[g.Name] = proc.WithFix(cause).Error()
			if isShortage(cause) {
				g.shedUntil = p.checkedAt + shedFor
			}
		}
	}
}

// reviewProbes sheds a group that fires too often, and tries a shed one again later.
// It also follows the Observer into suspension and out of it.
func (f *follower) reviewProbes() {
	f.suspended.Store(false) // First, so that nobody relies on it while the probes may be coming back.
	suspended := f.o.suspended.Load()
	defer f.suspended.Store(suspended)
	if len(f.probes.wanted) == 0 {
		return
	}
	now := kernel.Now()
	shed := f.probes.shed(now, f.cores)
	if shed != "" {
		f.notice(shed)
	}
	restored := f.probes.restore(now)
	changed := shed != "" || restored || suspended != f.probes.suspended
	f.probes.suspended = suspended
	if !f.watch.Intact() {
		f.Lose() // Whatever happened since another JVM's storm took our shared probes.
	} else if !changed {
		return
	}
	wasProbed, before := f.watch.Enabled(runtimes.PauseProbes), f.jvm.Runtime.Totals()
	if f.watch.Evicted(runtimes.PauseProbes) {
		f.watch.AbandonPause()
		f.PauseProbesEvicted(f.watch.Counters(now).Pauses, f.watch.TakeLongestPause())
		wasProbed = false
	}
	f.probes.apply()
	if probed := f.watch.Enabled(runtimes.PauseProbes); probed && !wasProbed {
		f.probed.Attached()
		f.PauseProbesAttached(f.jvm.Runtime.Totals(), f.watch.Counters(now).Pauses)
	} else if wasProbed && !probed {
		f.watch.AbandonPause()
		f.PauseProbesDetached(before.Pauses, f.watch.Counters(now).Pauses, f.watch.TakeLongestPause())
	}
	if changed {
		f.Redescribe()
	}
}

// shed charges the hits since the last call. If they exhaust the budget it blocks the
// group that took most and those that need it, and returns why. Hits that stop the
// world cost wall time; the others are spread over the cores that the JVM uses.
func (p *probes) shed(now time.Duration, cores float64) (reason string) {
	elapsed := (now - p.checkedAt).Seconds()
	p.checkedAt, p.budget = now, min(burstHits, p.budget+elapsed*hitsPerSecond)
	var worst string
	var worstCost, worstRate float64
	for _, g := range p.wanted {
		total := p.watch.Hits(g.Name)
		hits := float64(total - g.hits)
		cost := hits
		if !g.StopsWorld {
			cost /= max(1, cores)
		}
		if cost > worstCost {
			worst, worstCost, worstRate = g.Name, cost, hits/elapsed
		}
		g.hits = total
		p.budget -= cost
	}
	if p.budget >= 0 {
		return ""
	}
	p.budget = burstHits / 4 // For the groups that stay, and the hits until the probes are out.
	reason = fmt.Sprintf("%s probes fired %s times a second, which would cost the JVM over 1%%, and are off for a minute", worst, units.Count(int64(worstRate)))
	for _, g := range p.wanted {
		if g.Name == worst || g.Needs == worst {
			p.blocked.Groups[g.Name], g.shedUntil = reason, now+shedFor
		}
	}
	return reason
}

// restore unblocks the groups that have been shed for long enough, and reports whether there were any.
func (p *probes) restore(now time.Duration) (restored bool) {
	for _, g := range p.wanted {
		if g.shedUntil != 0 && now > g.shedUntil {
			delete(p.blocked.Groups, g.Name)
			g.shedUntil, restored = 0, true
		}
	}
	return restored
}
