package jfr

import (
	"math"
	"time"

	"jvmsight/internal/record"
)

// minThreadCPU is the least that the JDK writes a jdk.ThreadCPULoad for.
const minThreadCPU = time.Millisecond

// sample scales loads as the JDK does: the process's to the host's CPUs, and a
// thread's to those that the JVM may use, rounded up.
func (r *recording) sample(s *record.Sample) {
	hostCPUs := float64(r.header.CPUs)
	ownCPUs, machine := hostCPUs, math.NaN()
	if s.CPU.LimitCores != nil {
		ownCPUs = math.Ceil(*s.CPU.LimitCores)
	}
	if s.CPU.SystemLoad != nil {
		machine = *s.CPU.SystemLoad
	}
	r.add(r.instantEvent(cpuLoadEvent, s.Time).
		float(load(s.CPU.User, s.Duration, hostCPUs)).float(load(s.CPU.System, s.Duration, hostCPUs)).float(machine))
	for i := range s.Threads {
		r.threadSample(s, &s.Threads[i], ownCPUs)
	}
	// A thread's exit and its last sample can be an interval apart, either way.
	r.threads.evict(s.Time.Add(-s.Duration))

	if total := s.SinceStart; total.ClassesLoaded != nil {
		unloaded := optional(&r.constants, optionalLongType, total.ClassesUnloaded)
		r.add(r.instantEvent(classStatisticsEvent, s.Time).long(*total.ClassesLoaded).ref(unloaded))
	}
	if s.Lost > 0 {
		r.add(r.durationEvent(lostEvent, ending(s.Time, s.Duration)).long(s.Lost))
	}
}

func (r *recording) threadSample(s *record.Sample, ran *record.Thread, cpus float64) {
	t := r.threads.get(ran.ThreadRef)
	if ran.Exited && t.exited.IsZero() {
		t.exited = s.Time
	}
	if ran.CPU >= minThreadCPU {
		r.add(r.instantEvent(threadCPULoadEvent, s.Time).ref(r.constants.thread(t)).
			float(load(ran.User, s.Duration, cpus)).float(load(ran.System, s.Duration, cpus)))
	}
	if bytes := record.Value(ran.AllocatedBytes); bytes > 0 {
		t.allocated += bytes
		r.add(r.instantEvent(threadAllocationEvent, s.Time).long(t.allocated).ref(r.constants.thread(t)))
	}
}

func load(used, elapsed time.Duration, cpus float64) float64 {
	if elapsed <= 0 || cpus <= 0 {
		return math.NaN()
	}
	return min(float64(used)/(float64(elapsed)*cpus), 1)
}
