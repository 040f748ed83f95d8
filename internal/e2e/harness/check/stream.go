package check

import (
	"regexp"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

// Stream requires of one JVM's records what holds for any: their order, and
// that their figures add up.
func Stream(t *testing.T, records harness.Records) {
	t.Helper()
	var order []byte
	var sum record.Period
	var pauses int64
	for _, r := range records {
		letter := byte('.')
		switch r := r.(type) {
		case *record.JVM:
			letter = 'J'
		case *record.Exit:
			letter = 'X'
		case *record.Pause:
			checkPause(t, r)
		case *record.Sample:
			checkPeriod(t, &r.Period)
			sum.CPU.Total, sum.Lost = sum.CPU.Total+r.CPU.Total, sum.Lost+r.Lost
			pauses += record.Value(r.Pauses).Count
		case *record.Summary:
			letter = 'S'
			checkPeriod(t, &r.Period)
			Equal(t, "CPU of the samples", sum.CPU.Total, r.CPU.Total)
			Equal(t, "lost in the samples", sum.Lost, r.Lost)
			Equal(t, "pauses of the samples", pauses, record.Value(r.Pauses).Count)
		}
		order = append(order, letter)
	}
	if !regexp.MustCompile(`^J[J.]*SX?$`).Match(order) {
		t.Errorf("records are out of order (jvm J, summary S, exit X): %.200s", order)
	}
}

func checkPeriod(t *testing.T, p *record.Period) {
	t.Helper()
	var pools time.Duration
	for _, pool := range p.ThreadPools {
		pools += pool.CPU
	}
	roles := p.CPU.Roles
	Equal(t, "CPU of the pools", pools, p.CPU.Total)
	Equal(t, "CPU of the roles", roles.Application+roles.GC+roles.JIT+roles.VM, p.CPU.Total)
	Equal(t, "user plus system time", p.CPU.User+p.CPU.System, p.CPU.Total)
	for _, thread := range p.Threads {
		if thread.User+thread.System != thread.CPU || min(thread.User, thread.System, thread.Wait) < 0 || record.Value(thread.AllocatedBytes) < 0 {
			t.Errorf("a thread's figures do not add up: %+v", thread)
		}
	}
	for _, load := range []*float64{p.CPU.ProcessLoad, p.CPU.HostLoad, p.CPU.SystemLoad} {
		if load != nil && (*load < 0 || *load > 1) {
			t.Errorf("a load of %v", *load)
		}
	}
}

func checkPause(t *testing.T, p *record.Pause) {
	t.Helper()
	for part, d := range map[string]*time.Duration{"sync_ns": p.Sync, "throttled_ns": p.Throttled, "mean_idle_ns": p.MeanIdle} {
		if d != nil && (*d < 0 || *d > p.Duration) {
			t.Errorf("pause %d of %s has %s of %s", p.ID, p.Duration, part, *d)
		}
	}
}
