package metrics

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"pgregory.net/rapid"

	"jvmsight/internal/record"
)

func TestGoldenScrape(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/metrics.md")
	must(t, err)
	for _, names := range []Names{OpenTelemetry, Micrometer} {
		text := scrape(twoJVMs(Config{Names: names}))
		golden(t, string(names)+".prom", text)
		problems, err := promlint.New(strings.NewReader(text)).Lint()
		must(t, err)
		for _, p := range problems {
			// The conventions themselves call some gauges "count".
			if strings.HasPrefix(p.Metric, "jvmsight_") || !strings.Contains(p.Text, `"_count" suffix`) {
				t.Errorf("%s: %s", p.Metric, p.Text)
			}
		}
		for line := range strings.Lines(text) {
			if f := strings.Fields(line); f[1] == "TYPE" && !strings.Contains(string(manual), "`"+f[2]+"`") {
				t.Errorf("docs/metrics.md lacks %s", f[2])
			}
		}
	}
}

func TestRolesOnly(t *testing.T) {
	text := scrape(twoJVMs(Config{RolesOnly: true}))
	for _, leak := range []string{"http-", "GC Thread", ",pool="} {
		if strings.Contains(text, leak) {
			t.Errorf("the scrape has %q", leak)
		}
	}
	if got, n := sum(values(text), "jvmsight_thread_cpu", `pid="41"`); got != 2 || n != 3 {
		t.Errorf("%d roles used %v s, want 3 and 2 s", n, got)
	}
}

func TestConcurrentCyclesAreNotPauseTime(t *testing.T) {
	for names, family := range map[Names]string{OpenTelemetry: "jvm_gc_duration_seconds_sum", Micrometer: "jvm_gc_pause_seconds_sum"} {
		s, sample := NewStore(Config{Names: names}), fullSample(1, 1)
		sample.SinceStart.Collectors = []record.Collector{{Name: "ZGC Cycles", Kind: record.GCCycle, Count: 1, Total: time.Second}}
		write(s, shop(1), sample,
			&record.GC{Meta: at(1, 0), Collector: "ZGC Pauses", Kind: record.GCCyclePause, Duration: new(20 * µs)},
			&record.GC{Meta: at(1, 0), Collector: "ZGC Cycles", Kind: record.GCCycle, Duration: new(time.Second)})
		series := values(scrape(s))
		if got, n := sum(series, family); got != 20e-6 || n != 1 {
			t.Errorf("%s: %v in %d series, want the pause alone", family, got, n)
		}
		if got, _ := sum(series, "jvmsight_gc_collection_seconds_total", `kind="cycle"`); got != 1 {
			t.Errorf("cycles took %v s, want 1", got)
		}
	}
}

func TestCollectorWithoutATotalCountsFromTheAttach(t *testing.T) {
	for _, others := range []bool{false, true} {
		s := NewStore(Config{})
		write(s, header(), shop(1))
		want := 0.0
		for second := range int64(3) {
			sample := fullSample(1, second)
			sample.Collectors = []record.Collector{{Name: "scavenge", Kind: record.GCYoung, Count: 2, Total: time.Second}}
			if others {
				sample.Collectors = append(sample.Collectors, record.Collector{Name: "G1 Young Generation", Kind: record.GCYoung, Count: 1})
				want = 42
			} else {
				sample.SinceStart.Collectors = nil
			}
			write(s, sample)
		}
		series := values(scrape(s))
		count, _ := sum(series, "jvmsight_gc_collections_total", `collector="scavenge"`)
		took, _ := sum(series, "jvmsight_gc_collection_seconds_total", `collector="scavenge"`)
		g1, _ := sum(series, "jvmsight_gc_collections_total", `collector="G1 Young Generation"`)
		if count != 6 || took != 3 || g1 != want {
			t.Errorf("%v scavenges in %v s and %v of G1; want 6, 3 and %v", count, took, g1, want)
		}
	}
}

func TestLongestCollectionIsForgotten(t *testing.T) {
	s := NewStore(Config{Names: Micrometer})
	write(s, shop(1), youngGC(1, 10*time.Second, 500*ms), youngGC(1, 70*time.Second, 20*ms))
	for _, step := range []struct {
		second int64
		want   float64
	}{{119, 0.5}, {120, 0.02}, {180, 0}} {
		write(s, fullSample(1, step.second))
		if got, n := sum(values(scrape(s)), "jvm_gc_pause_seconds_max"); got != step.want || n != 1 {
			t.Errorf("after %d s the maximum is %v in %d series, want %v", step.second, got, n, step.want)
		}
	}
}

// flood gives a JVM more of every kind of name than it may keep.
func flood(s *Store, pid int) {
	info := shop(pid)
	write(s, info)
	roles := []record.Role{record.RoleApplication, record.RoleGC, record.RoleJIT, record.RoleVM, "new"}
	for i := range 200 {
		name, sample := fmt.Sprint("name", i), fullSample(pid, int64(i))
		sample.SinceStart.Collectors[0].Name = name
		sample.Threads, sample.ThreadPools = nil, []record.ThreadPool{{Name: name, Role: roles[i%len(roles)], CPU: time.Second, AllocatedBytes: new(mib)}}
		for p := range 20 {
			sample.Heap.Pools = append(sample.Heap.Pools, record.HeapPool{Name: fmt.Sprint(name, p), CommittedBytes: new(mib), MaxBytes: new(mib)})
		}
		addEveryTrouble(sample)
		addEveryWait(sample)
		gc := youngGC(pid, 0, ms)
		gc.Collector, gc.Pools[0].Name = name, name
		write(s, sample, gc, &record.Pause{Meta: at(pid, 0), Operation: name, GC: i%2 == 0, Duration: time.Second, Sync: new(ms)})
	}
	blind := *info
	blind.Unavailable = map[record.Capability]string{}
	for _, c := range record.Capabilities {
		blind.Unavailable[c] = "why"
	}
	write(s, &blind)
}

func TestSeriesAreBounded(t *testing.T) {
	for _, names := range []Names{OpenTelemetry, Micrometer} {
		s := NewStore(Config{Names: names})
		flood(s, 1)
		series := values(scrape(s))
		_, n := sum(series, `pid="1"`)
		t.Logf("%v: %d series", names, n)
		if n >= 650 {
			t.Errorf("%v: %d series, want under 650", names, n)
		}
		for _, family := range []string{"jvmsight_thread_cpu_seconds_total", "jvmsight_pause_duration_seconds_sum"} {
			if got, _ := sum(series, family); got != 200 {
				t.Errorf("%s sums to %v, want 200", family, got)
			}
		}
	}
}

func TestDroppedJVMIsCountedAndLosesItsSeries(t *testing.T) {
	s := NewStore(Config{Dropped: new(atomic.Int64)})
	write(s, shop(1), fullSample(1, 1), &record.Exit{Meta: at(1, 0), Dropped: true})
	s.config.Dropped.Add(1)
	series := values(scrape(s))
	if _, left := sum(series, `pid="1"`); left != 0 || series["jvmsight_dropped_jvms_total"] != 1 {
		t.Errorf("%d series are left, and the count is %v", left, series["jvmsight_dropped_jvms_total"])
	}
}

func TestLateCulpritsStillGetNames(t *testing.T) {
	s := NewStore(Config{})
	write(s, shop(1))
	for i := range 101 {
		name, took := fmt.Sprint("idle", i), 50*µs
		if i == 100 {
			name, took = "culprit", 900*ms
		}
		write(s, &record.Pause{Meta: at(1, 0), Operation: name, Duration: took}, &record.Sample{Meta: at(1, 0), Period: record.Period{
			Duration: time.Second, ThreadPools: []record.ThreadPool{{Name: name, Role: record.RoleApplication, CPU: took}},
		}})
	}
	series := values(scrape(s))
	for _, family := range []string{"jvmsight_thread_cpu_seconds_total", "jvmsight_pause_duration_seconds_sum"} {
		if got, _ := sum(series, family, `="culprit"`); got != 0.9 {
			t.Errorf("%s of the culprit is %v, want 0.9", family, got)
		}
	}
}

// TestCountersNeverFall also feeds names and figures that no sound JVM gives.
func TestCountersNeverFall(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"other", "a\"b\\\n", "\xff", `\xff`, strings.Repeat("é", 200)}))
	figure := rapid.Int64Range(-1e9, 1e10)
	rapid.Check(t, func(t *rapid.T) {
		s, info := NewStore(Config{Names: rapid.SampledFrom([]Names{OpenTelemetry, Micrometer}).Draw(t, "names")}), shop(1)
		info.Service = text.Draw(t, "service")
		write(s, info)
		var before map[string]float64
		var cpu time.Duration
		for range 4 {
			name, n := text.Draw(t, "name"), figure.Draw(t, "figure")
			sample, gc := fullSample(1, n), youngGC(1, 0, time.Duration(n))
			sample.ThreadPools = []record.ThreadPool{{Name: name, Role: record.RoleApplication, CPU: time.Duration(n)}}
			sample.Heap.Pools[0].Name, gc.Cause, sample.Lost = name, name, n
			write(s, sample, gc, &record.Pause{Meta: at(1, 0), Operation: name, Duration: time.Duration(n)})
			cpu += time.Duration(max(n, 0))

			page := scrape(s)
			if _, err := promlint.New(strings.NewReader(page)).Lint(); err != nil {
				t.Fatalf("the scrape does not parse: %v", err)
			}
			now := values(page)
			for series, was := range before {
				family, _, _ := strings.Cut(series, "{")
				counts := strings.HasSuffix(family, "_total") || strings.Contains(family, "_seconds_") && !strings.HasSuffix(family, "_max")
				if is, ok := now[series]; counts && (!ok || is < was) {
					t.Fatalf("%s went from %v to %v (present: %v)", series, was, is, ok)
				}
			}
			if got, _ := sum(now, "jvmsight_thread_cpu_seconds_total"); math.Abs(got-cpu.Seconds()) > 1e-9 {
				t.Fatalf("pools sum to %v s, want %v", got, cpu)
			}
			before = now
		}
	})
}

func present(s *Store, pid int) bool {
	return strings.Contains(scrape(s), fmt.Sprintf(`pid="%d"`, pid))
}

func exit(pid int) *record.Exit { return &record.Exit{Meta: at(pid, time.Minute)} }

func TestExitedJVMStaysForOneScrape(t *testing.T) {
	s := twoJVMs(Config{})
	h := s.handler()
	write(s, exit(41))
	request(h, "HEAD", "/metrics")
	request(h, "GET", "/healthz")
	last := values(scrape(s))
	if got, _ := sum(last, "jvm_cpu_time_seconds_total", `pid="41"`); got != 62 || last["jvmsight_observed_jvms"] != 1 {
		t.Errorf("the last scrape has %v s of CPU and %v JVMs, want 62 and 1", got, last["jvmsight_observed_jvms"])
	}
	if _, n := sum(last, "jvmsight_pause_ongoing"); n != 0 {
		t.Error("an exited JVM is still paused")
	}
	if present(s, 41) || !present(s, 7) || len(s.exited) != 0 {
		t.Errorf("after its last scrape the JVM is still held, or the other is gone:\n%s", scrape(s))
	}
}

func TestReusedPIDStartsAfresh(t *testing.T) {
	s := twoJVMs(Config{})
	s.handler()
	write(s, exit(41), shop(41), fullSample(41, 1))
	if got, n := sum(values(scrape(s)), "jvmsight_pauses_total"); got != 1 || n != 1 {
		t.Errorf("%v pauses in %d series, want 1 in 1", got, n)
	}
}

func TestUnreadJVMsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewStore(Config{})
		s.handler()
		for pid := 1; pid <= 3*maxExited; pid++ {
			write(s, shop(pid), exit(pid))
		}
		if len(s.exited) != maxExited || s.exited[maxExited-1].info.PID != 3*maxExited {
			t.Errorf("%d exited JVMs are held, want the newest %d", len(s.exited), maxExited)
		}
		time.Sleep(maxExitedAge + time.Second)
		if present(s, 3*maxExited) {
			t.Errorf("an exited JVM is still there after %v", maxExitedAge)
		}
	})
}

func TestAwaitLastScrape(t *testing.T) {
	const pace = 15 * time.Second
	for name, c := range map[string]struct {
		scrapes            int
		oneRuns, nextComes bool
		want               time.Duration
	}{
		"scraped again":     {scrapes: 2, nextComes: true, want: pace},
		"scraper went away": {scrapes: 2, want: 2 * pace},
		"scraped by hand":   {scrapes: 1},
		"a JVM still runs":  {scrapes: 2, oneRuns: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := twoJVMs(Config{})
			for range c.scrapes {
				time.Sleep(pace)
				scrape(s)
			}
			write(s, exit(41))
			if !c.oneRuns {
				write(s, exit(7))
			}
			if c.nextComes {
				time.AfterFunc(pace, func() { scrape(s) })
			}
			start := time.Now()
			s.AwaitLastScrape(context.Background(), func(time.Duration) {})
			if got := time.Since(start); got != c.want {
				t.Errorf("%s: waited %v, want %v", name, got, c.want)
			}
		})
	}
}

// BenchmarkScrape reads 100 JVMs that each have as many series as one can.
func BenchmarkScrape(b *testing.B) {
	s := NewStore(Config{})
	for pid := range 100 {
		flood(s, pid+1)
	}
	b.Run("copy", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			s.read(scraper)
		}
	})
	b.Run("whole", func(b *testing.B) {
		b.ReportAllocs()
		h := s.handler()
		for b.Loop() {
			request(h, "GET", "/metrics")
		}
	})
}
