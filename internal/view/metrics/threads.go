package metrics

import (
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

func (j *jvm) addThreads(s *record.Sample) {
	add(&j.totals, &threadsStarted, &s.ThreadsStarted)
	for _, p := range s.ThreadPools {
		if p.Threads == 0 && p.CPU == 0 && p.States != nil {
			continue // It is listed only for its states.
		}
		j.threadPools.assignName(p.Role, p.Name, units.Share(p.CPU, s.Duration))
		role, threadPool := j.threadPools.labels(p.Role, p.Name)
		add(&j.totals, &threadPoolCPU, &p.CPU, role, threadPool)
		add(&j.totals, &threadPoolWait, &p.Wait, role, threadPool)
		add(&j.totals, &threadPoolAllocated, p.AllocatedBytes, role, threadPool)
	}
}

func (j *jvm) threadGauges(g *table, s *record.Sample) {
	add(g, j.names.threads, s.ThreadCount)
	// A pool that did not run is in no list, and has a load of zero.
	for k := range j.totals.series {
		if k.family == &threadPoolCPU {
			g.get(&threadPoolBusiest, k.values[:]...)
		}
	}
	for _, t := range s.Threads {
		role, threadPool := j.threadPools.labels(t.Role, t.Pool)
		setMax(g, &threadPoolBusiest, new(min(1, units.Share(t.CPU, s.Duration))), role, threadPool)
	}
}

// threadPoolNames decides which thread pools get series of their own. A name is never
// taken back, since the sum over pools would fall. So the fewer are left, the
// busier a pool must be to get one: idle threads cannot crowd out a pool that
// gets hot later.
type threadPoolNames struct {
	rolesOnly bool
	named     map[threadPoolKey]string
}

type threadPoolKey struct {
	role record.Role
	name string
}

// assignName names a pool that used so many cores in an interval, if that is enough.
func (p *threadPoolNames) assignName(role record.Role, name string, cores float64) {
	var enough bool
	switch taken := len(p.named); {
	case p.rolesOnly:
	case taken < 14:
		enough = role == record.RoleApplication || cores >= 0.01
	case taken < 20:
		enough = cores >= 0.01
	case taken < maxThreadPools:
		enough = cores >= 0.10
	}
	if enough && name != "" {
		p.named[threadPoolKey{role, name}] = label(name)
	}
}

// labels gives the label values under which a pool is counted.
func (p *threadPoolNames) labels(role record.Role, name string) (roleLabel, threadPoolLabel string) {
	threadPoolLabel, named := p.named[threadPoolKey{role, name}]
	if !named && !p.rolesOnly {
		threadPoolLabel = other
	}
	return string(role.Known()), threadPoolLabel
}
