package observe

import (
	"fmt"
	"time"

	"jvmsight/internal/kernel"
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

var groupNames = [kernel.GroupCount]string{
	kernel.GroupPauses: "safepoint", kernel.GroupArrivals: "safepoint arrival", kernel.GroupGC: "collection",
	kernel.GroupThreads: "thread", kernel.GroupClasses: "class", kernel.GroupCompile: "compilation",
}

// probeControl decides which of a JVM's probes are attached.
type probeControl struct {
	probes  *kernel.Probes // nil if there are to be none
	wanted  kernel.Groups
	blocked *runtimes.Blocked
	breaker breaker
	// shedUntil is 0 for a group that is not shed.
	shedUntil [kernel.GroupCount]time.Duration
}

func (c *probeControl) start(f *follower) {
	cfg := &f.o.cfg
	c.wanted = kernel.GroupsOf(kernel.GroupPauses, kernel.GroupArrivals, kernel.GroupGC, kernel.GroupThreads)
	if cfg.Events.Class {
		c.wanted |= kernel.GroupsOf(kernel.GroupClasses)
	}
	if cfg.Events.Compile {
		c.wanted |= kernel.GroupsOf(kernel.GroupCompile)
	}
	c.blocked, c.breaker = f.unprobed(cfg), breaker{budget: burstHits, at: kernel.Now()}
	lib, sites := f.runtime.Probes()
	if c.blocked[kernel.GroupPauses] != "" || len(sites) == 0 {
		return
	}
	// A probe on the file would also land in a later process that is to be checkpointed.
	_, checkpointable := f.runtime.Checkpoints()
	var err error
	c.probes, err = f.watch.Probes(kernel.Target{
		File: lib.File, Memory: f.process.Memory(), Bias: lib.Bias, Sites: sites, Shared: cfg.everyJVM() && !checkpointable,
	})
	if err == nil {
		err = c.apply()
	}
	c.fail(err)
}

func (c *probeControl) enabled(g kernel.Group) bool {
	return c.probes != nil && c.probes.Enabled().Has(g)
}

func (c *probeControl) apply() error {
	var groups kernel.Groups
	for g := range kernel.GroupCount {
		if c.wanted.Has(g) && c.blocked[g] == "" {
			groups |= kernel.GroupsOf(g)
		}
	}
	return c.probes.Enable(groups)
}

// fail blocks the groups that could not be attached.
func (c *probeControl) fail(err error) {
	for g := range kernel.GroupCount {
		if err != nil && c.wanted.Has(g) && !c.enabled(g) && c.blocked[g] == "" {
			c.blocked[g] = err.Error()
		}
	}
}

// review sheds a group that fires too often, and tries a shed one again later.
func (c *probeControl) review(f *follower) {
	if c.probes == nil {
		return
	}
	now, changed := kernel.Now(), false
	if g, rate, tripped := c.breaker.check(&f.watch.State.Hits, now, f.sampler.cores); tripped {
		reason := fmt.Sprintf("%s probes fired %s times a second, which would cost the JVM over 1%%, and are off for a minute", groupNames[g], units.Count(int64(rate)))
		f.notice(reason)
		c.blocked[g], c.shedUntil[g], changed = reason, now+shedFor, true
		if g == kernel.GroupPauses { // The others that fire in pauses mean nothing without these.
			for _, g := range []kernel.Group{kernel.GroupArrivals, kernel.GroupGC} {
				c.blocked[g], c.shedUntil[g] = reason, now+shedFor
			}
		}
	}
	for g, until := range c.shedUntil {
		if until != 0 && now > until {
			c.blocked[g], c.shedUntil[g], changed = "", 0, true
		}
	}
	if !c.probes.Intact() {
		f.Lose() // Whatever happened since another JVM's storm took our shared probes.
	} else if !changed {
		return
	}
	before := f.runtime.Totals()
	c.fail(c.apply())
	f.pauses.follow(f, before)
	if changed {
		f.announce()
	}
}

// breaker is a bucket of probe hits.
type breaker struct {
	budget float64
	at     time.Duration
	hits   [kernel.GroupCount]uint64
}

// check charges the hits since the last call. If the bucket is empty it returns
// the group that took most, and its hits a second. Hits in a pause cost wall
// time; the others are spread over the cores that the JVM uses.
func (b *breaker) check(hits *[kernel.GroupCount]uint64, now time.Duration, cores float64) (worst kernel.Group, rate float64, tripped bool) {
	elapsed, most := (now - b.at).Seconds(), 0.0
	b.at, b.budget = now, min(burstHits, b.budget+elapsed*hitsPerSecond)
	for g := range kernel.GroupCount {
		count := hits[g]
		cost := float64(count - b.hits[g])
		groupRate := cost / elapsed
		if g != kernel.GroupPauses && g != kernel.GroupGC {
			cost /= max(1, cores)
		}
		if cost > most {
			worst, most, rate = g, cost, groupRate
		}
		b.hits[g], b.budget = count, b.budget-cost
	}
	if tripped = b.budget < 0; tripped {
		b.budget = burstHits / 4 // For the groups that stay, and the hits until the probes are out.
	}
	return worst, rate, tripped
}
