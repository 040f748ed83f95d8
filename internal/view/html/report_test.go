package html

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
	"jvmsight/internal/view/viewtest"
)

func TestMain(m *testing.M) { recordtest.Main(m) }

func pageOf(t *testing.T, r *Report) string {
	t.Helper()
	var page strings.Builder
	if _, err := r.WriteTo(&page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

var (
	scripts = regexp.MustCompile(`(?s)<script.*?</script>|<style>.*?</style>`)
	tags    = regexp.MustCompile(`(<[^>]*>)+`)
	data    = regexp.MustCompile(`<script type="application/json">(.*?)</script>`)
)

// shows requires each text on the page, in order. A "|" stands for any run of tags.
func shows(t *testing.T, page string, texts ...string) {
	t.Helper()
	rest := tags.ReplaceAllString(scripts.ReplaceAllString(page, ""), "|")
	for _, want := range texts {
		_, after, ok := strings.Cut(rest, want)
		if !ok {
			t.Fatalf("no %q in %s", want, clip(rest, 3000))
		}
		rest = after
	}
}

// timelineOf reads back the data of the first section.
func timelineOf(t *testing.T, page string) (tl timeline) {
	t.Helper()
	if err := json.Unmarshal([]byte(data.FindStringSubmatch(page)[1]), &tl); err != nil {
		t.Fatal(err)
	}
	return tl
}

// busy writes a JVM with 6 pauses and 6 collections a second, of which one in
// the middle is the longest by far.
func busy(r *Report, pid, seconds int) {
	j := viewtest.NewJVM(r, pid, "service")
	j.Workers = 4
	for second := range seconds {
		for i := range 6 {
			j.Pause(50e3, time.Duration(1+(second+i)%7)*time.Millisecond)
		}
		if second == seconds/2 {
			j.Pause(654e6, 0)
		}
		j.Sample()
	}
	j.Finish()
}

func TestPageHasFindingsThenFiguresThenTables(t *testing.T) {
	r := NewReport()
	j := viewtest.NewJVM(r, 4242, "checkout")
	j.Hot, j.Info.Unavailable = true, map[record.Capability]string{record.CapCompile: "no symbols"}
	for i := range 10 {
		j.Pause(time.Duration(i+1)*30e6, 4e6)
		j.Sample(func(s *record.Sample) { s.Lost = 2 })
	}
	j.Exit()
	r.Warn("The recording is cut off.")
	page := pageOf(t, r)
	shows(t, page, "The recording is cut off.", "checkout|pid 4242", "09:30:00 to 09:30:10 UTC (10.0 s), when it exited",
		"Slow safepoint|Paused 1.65 s", "Hot thread", "Unavailable in whole or in part: compile. 20 events lost.",
		"CPU|1.29|cores of 2", "Paused|17%|10 pauses", "Allocation|64.0 MiB/s",
		"checkout-service-worker-7 |Hot thread|1007|application|90%|9.00 s", "checkout-service-worker-*|application|16|0|81%",
		"304 ms|300 ms|GC: G1 Evacuation Pause|waited 300 ms for report-builder in Ledger.sum; requested by checkout-service-worker-3",
		"All pauses|10|1.69 s|154 ms|274 ms|304 ms|304 ms|304 ms",
		"compile|: no symbols", "20 events lost")
	tl := timelineOf(t, page)
	if got := fmt.Sprint(tl.Ends[9], tl.Gauges["gc"][0], tl.Gauges["paused"][0], tl.Busiest.Threads[0].Values[0], tl.Busiest.Pools[0].Values[0], len(tl.Pauses), len(tl.GCs)); got != "10000 0.14 0.034 0.9 1.05 10 10" {
		t.Errorf("the charts have %s", got)
	}
}

func TestUnknownIsNotCharted(t *testing.T) {
	r := NewReport()
	j := viewtest.NewJVM(r, 1, "stripped")
	j.Sample(func(s *record.Sample) { s.Pauses, s.Heap, s.Classes, s.CPU = nil, nil, nil, record.CPU{} })
	j.Finish()
	page := pageOf(t, r)
	shows(t, page, "Throttled|-|", "Paused|-|", "Longest pause|-|", "Allocation|-|")
	for _, name := range []string{"paused", "limit", "throttled", "heapUsed", "allocation", "classes"} {
		if values, ok := timelineOf(t, page).Gauges[name]; ok {
			t.Errorf("%s is charted as %v", name, values)
		}
	}
}

func TestResidentMemoryOverItsLimitIsExplained(t *testing.T) {
	for limit, want := range map[int64]string{800 << 20: "limit 800 MiB (shared pages may not count)|", 1 << 30: "limit 1.00 GiB|"} {
		r := NewReport()
		j := viewtest.NewJVM(r, 1, "service")
		j.Sample(func(s *record.Sample) { s.Memory.LimitBytes = &limit })
		j.Finish()
		shows(t, pageOf(t, r), "Resident at end|900 MiB|"+want)
	}
}

func TestTextStaysText(t *testing.T) {
	for _, evil := range []string{`<img src=x onerror=alert(1)>`, `</script><img src=x>`, `"><img src=x>`, `<!--<script><img `} {
		r := NewReport()
		j := viewtest.NewJVM(r, 1, evil)
		j.Info.Container, j.Info.Version, j.Info.Unavailable = evil, evil, map[record.Capability]string{record.CapGC: evil}
		ref := record.ThreadRef{TID: 5, Name: evil}
		if err := r.Write(&record.Pause{Meta: j.Info.Meta, Duration: time.Second, Operation: evil, RequestedBy: &ref}); err != nil {
			t.Fatal(err)
		}
		j.Write(viewtest.Profile(1, viewtest.Stack(1, evil, evil)))
		j.Write(&record.ThreadDump{Meta: j.Meta(record.TypeThreadDump), Threads: []record.DumpedThread{{ThreadRef: ref, Frames: []*record.Frame{{Method: evil}}}}})
		j.Incident(record.Finding{Kind: record.FindingKind(evil), Severity: record.Severity(evil), Text: evil, Thread: &ref}, time.Second)
		j.Sample(func(s *record.Sample) {
			s.Collectors, s.Stalls = []record.Collector{{Name: evil, Count: 1}}, &record.Stalls{Kinds: []record.StallsOfKind{{Kind: record.StallKind(evil)}}}
			s.Threads = append(s.Threads, viewtest.Thread(5, evil, record.RoleApplication, time.Second), viewtest.Thread(6, evil, record.Role(evil), 1))
		})
		j.End(record.Ending{Reason: record.ReasonSignal, Signal: evil})
		r.Warn(evil)
		page := pageOf(t, r)
		if strings.Contains(page, "<img") || strings.Contains(page, "<!--") || strings.Count(page, "</script>") != 3 {
			t.Errorf("%q became markup", evil)
		}
		if got := timelineOf(t, page).Busiest.Threads[0].Name; got != evil {
			t.Errorf("%q is charted as %q", evil, got)
		}
	}
}

func TestDayWithAMillionEvents(t *testing.T) {
	r := NewReport()
	busy(r, 1, 24*3600)
	page := pageOf(t, r)
	if len(page) >= 5e6 || r.held() > maxHeld {
		t.Errorf("the page has %d bytes and the report holds %d items", len(page), r.held())
	}
	shows(t, page, "Mar 2 21:30:01.000|654 ms|654 ms", "All pauses|518,401")
	tl := timelineOf(t, page)
	if !slices.ContainsFunc(tl.Pauses, func(p pauseEvent) bool { return p.Duration == 654 }) {
		t.Error("the longest pause is not on the chart")
	}
	var gc float64
	for i, span := range tl.Spans {
		gc += float64(span) / 1e3 * float64(tl.Gauges["gc"][i])
	}
	if want := 0.14 * 24 * 3600; len(tl.Ends) < 2000 || math.Abs(gc-want) > 1 {
		t.Errorf("%d points add up to %.0f s of GC, want %.0f", len(tl.Ends), gc, want)
	}
}

func TestManyJVMs(t *testing.T) {
	r := NewReport()
	stalled := viewtest.NewJVM(r, 1, "stalled-once")
	stalled.Workers = 0
	stalled.Pause(0, 19e6)
	stalled.Sample()
	stalled.Exit()
	for pid := range 300 {
		j := viewtest.NewJVM(r, 2+pid%7, fmt.Sprint("job-", pid))
		j.Workers, j.Hot = 200, pid == 150
		j.Sample(func(s *record.Sample) { s.CPU.Throttled = new(time.Duration(pid / 299 * 1e9)) })
		j.Exit()
	}
	page := pageOf(t, r)
	shows(t, page, "leaves out 201 others", "100 JVMs", "job-299| |Throttled", "stalled-once")
	if n := strings.Count(page, `<section`); n != maxSections || len(page) >= 5e6 {
		t.Errorf("%d sections in %d bytes", n, len(page))
	}
}

func TestEmptyRecordings(t *testing.T) {
	r := NewReport()
	shows(t, pageOf(t, r), "holds no JVM")
	viewtest.NewJVM(r, 1, "brief").Finish()
	shows(t, pageOf(t, r), "brief", "CPU|-|")
}

type counted struct{ n, max int }

func (c counted) Merge(later counted) counted { return counted{c.n + later.n, max(c.max, later.max)} }

func TestSeriesKeepsTotalsAndOrderWithinItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(4, 40).Draw(t, "limit")
		times := rapid.SliceOfN(rapid.Float64Range(-1e13, 1e13), 1, 300).Draw(t, "times")
		if rapid.Bool().Draw(t, "sorted") {
			slices.Sort(times)
		}
		var s series[counted]
		for i, at := range times {
			s.add(at, counted{1, i}, limit)
		}
		var all counted
		for _, v := range s.values {
			all = all.Merge(v)
		}
		if all != (counted{len(times), len(times) - 1}) || len(s.values) > limit || !slices.IsSorted(s.times) {
			t.Fatalf("%d values became %v", len(times), s)
		}
	})
}

// Time an hour should stay level as the recording grows, and the page's size level off.
func BenchmarkReport(b *testing.B) {
	for _, hours := range []int{1, 6, 24} {
		b.Run(fmt.Sprint("hours=", hours), func(b *testing.B) {
			var size int64
			for b.Loop() {
				r := NewReport()
				busy(r, 1, hours*3600)
				var err error
				size, err = r.WriteTo(io.Discard)
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1e3/float64(b.N*hours), "ms/hour")
			b.ReportMetric(float64(size), "page-bytes")
		})
	}
}
