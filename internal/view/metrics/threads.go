package metrics

import (
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

func (j *jvm) addThreads(s *record.Sample) {
	add(&j.gauges, j.names.threads, s.ThreadCount)
	add(&j.totals, &threadsStarted, &s.ThreadsStarted)
	for _, p := range s.ThreadPools {
		j.pools.admit(p.Role, p.Name, units.Share(p.CPU, s.Duration))
		role, pool := j.pools.labels(p.Role, p.Name)
		add(&j.totals, &poolCPU, &p.CPU, role, pool)
		add(&j.totals, &poolWait, &p.Wait, role, pool)
		add(&j.totals, &poolAllocated, p.AllocatedBytes, role, pool)
	}
	// A pool that did not run is in no list, and has a load of zero.
	for k := range j.totals.series {
		if k.family == &poolCPU {
			j.gauges.get(&poolBusiest, k.values[:]...)
		}
	}
	for _, t := range s.Threads {
		role, pool := j.pools.labels(t.Role, t.Pool)
		raise(&j.gauges, &poolBusiest, new(min(1, units.Share(t.CPU, s.Duration))), role, pool)
	}
}

// poolNames decides which thread pools get series of their own. A name is never
// taken back, since the sum over pools would fall. So the fewer are left, the
// busier a pool must be to get one: idle threads cannot crowd out a pool that
// gets hot later.
type poolNames struct {
	rolesOnly bool
	named     map[poolKey]string
}

type poolKey struct {
	role record.Role
	name string
}

// admit names a pool that used so many cores in an interval, if that is enough.
func (p *poolNames) admit(role record.Role, name string, cores float64) {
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
		p.named[poolKey{role, name}] = label(name)
	}
}

// labels gives the label values under which a pool is counted.
func (p *poolNames) labels(role record.Role, name string) (roleLabel, poolLabel string) {
	poolLabel, named := p.named[poolKey{role, name}]
	if !named && !p.rolesOnly {
		poolLabel = other
	}
	return string(role.Known()), poolLabel
}
