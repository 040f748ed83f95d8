package metrics

import (
	"cmp"
	"slices"
	"strconv"

	"jvmsight/internal/record"
)

// maxDeaths bounds the services and reasons whose last death is kept.
const maxDeaths = 256

var (
	stallCount = family{otlp: "jvmsight.stalls", prometheus: "jvmsight_stalls_total", unit: "{stall}",
		labels: []string{"kind"}, limit: len(record.StallKinds), help: "Waits of single threads for the collector."}
	stalled = family{otlp: "jvmsight.stalled", prometheus: "jvmsight_stalled_seconds_total", unit: "s",
		labels: []string{"kind"}, limit: len(record.StallKinds), help: "Time that threads waited for the collector, summed over threads."}
	outOfMemory = family{otlp: "jvmsight.out.of.memory", prometheus: "jvmsight_out_of_memory_total", unit: "{allocation}",
		labels: []string{"kind"}, limit: record.MaxShortages, help: "Allocations that failed with an OutOfMemoryError."}
	compilerStopped = family{otlp: "jvmsight.code.cache.full", prometheus: "jvmsight_code_cache_full", kind: gauge,
		help: "1 if the code cache was full in the last interval, else 0."}
	processStopped = family{otlp: "jvmsight.process.stopped", prometheus: "jvmsight_process_stopped", kind: gauge,
		labels: []string{"cause"}, help: "1 while the process is stopped or frozen."}

	// These two are jvmsight's own, so that they outlive a JVM's series.
	exits = family{otlp: "jvmsight.exits", prometheus: "jvmsight_exits_total", unit: "{jvm}",
		labels: []string{"reason", "orderly"}, help: "JVMs that ended while they were observed."}
	lastDeath = family{otlp: "jvmsight.last.death.timestamp", prometheus: "jvmsight_last_death_timestamp_seconds", unit: "s", kind: gauge,
		labels: []string{"service", "reason"}, limit: maxDeaths, help: "When a JVM last had an end that was not orderly, since the Unix epoch."}
)

func (j *jvm) addTrouble(s *record.Sample) {
	for _, k := range record.Value(s.Stalls).Kinds {
		add(&j.totals, &stallCount, &k.Count, label(string(k.Kind)))
		add(&j.totals, &stalled, &k.Total, label(string(k.Kind)))
	}
	for _, shortage := range s.OutOfMemory {
		add(&j.totals, &outOfMemory, &shortage.Count, label(string(shortage.Kind)))
	}
}

func troubleGauges(g *table, s *record.Sample) {
	if c := s.CodeCache; c != nil {
		full := g.get(&compilerStopped)
		if c.CompilerStopped || c.FullCount > 0 {
			full.value = 1
		}
	}
	if s.Stopped != nil {
		g.get(&processStopped, label(string(s.Stopped.By))).value = 1
	}
}

// expectExits starts each counter at 0, without which increase() would miss the first exit.
func (s *Store) expectExits() {
	for _, reason := range record.ExitReasons {
		s.self.get(&exits, string(reason), "false")
	}
	s.self.get(&exits, string(record.ReasonExit), "true")
	s.self.get(&exits, string(record.ReasonSignal), "true")
}

func (s *Store) countExit(info *record.JVM, e *record.Exit) {
	if !slices.Contains(record.ExitReasons, e.Reason) {
		return
	}
	s.self.get(&exits, string(e.Reason), strconv.FormatBool(!e.Died())).value++
	if e.Died() {
		setMax(&s.self, &lastDeath, new(e.Time.UnixNano()), label(cmp.Or(info.Service, info.Name)), string(e.Reason))
	}
}

// announceDeath holds no lock while it calls out, which can block.
func (s *Store) announceDeath(summary *record.Summary) {
	s.mu.Lock()
	info := record.Value(s.running[summary.PID]).info
	s.mu.Unlock()
	if info != nil && s.config.Died != nil && summary.Exit != nil && summary.Exit.Died() {
		s.config.Died(info, summary)
	}
}
