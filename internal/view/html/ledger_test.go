package html

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
	"jvmsight/internal/view/flame"
	"jvmsight/internal/view/viewtest"
)

// However the page is thinned, a row's slots add up to its figures in the summary. Threads exit, and their tids are used again.
func TestLedgerAddsUpToTheSummary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := NewReport()
		j := viewtest.NewJVM(r, 1, "service")
		j.Workers = rapid.IntRange(0, 30).Draw(t, "workers")
		for range rapid.IntRange(0, 10).Draw(t, "thinned") {
			r.lowerLimits()
		}
		for second := range rapid.IntRange(1, 60).Draw(t, "seconds") {
			j.Pause(0, time.Duration(rapid.IntRange(1, 1e8).Draw(t, "pause")))
			j.Sample(func(s *record.Sample) {
				brief := viewtest.Thread(rapid.IntRange(5, 7).Draw(t, "tid"), "brief", record.RoleApplication, 1<<(second%30))
				brief.Exited = rapid.Bool().Draw(t, "exited")
				s.Threads = append(s.Threads, brief)
			})
		}
		j.Finish()
		s := r.finished[0]
		var all slot
		for _, slot := range s.ledger.slots.values {
			all = all.Merge(slot)
		}
		for _, thread := range s.rows.threads {
			if got := all.of(thread.id); got[0] != int64(thread.CPU) || got[3] != record.Value(thread.AllocatedBytes) {
				t.Fatalf("the sums of %+v are %v", thread, got)
			}
		}
		for _, p := range s.rows.pools {
			if got := all.of(p.id); got[0] != int64(p.CPU) {
				t.Fatalf("the sums of %+v are %v", p, got)
			}
		}
		g := s.summary.Pauses.Groups[0]
		if got := all.of(s.named[causeSubject(g.Operation, g.Cause, g.GC, false)]); got != (sums{g.Count, int64(g.Total), 0, int64(g.Max)}) || all.span != s.summary.Duration {
			t.Fatalf("the sums of %+v are %v in %s", g, got, all.span)
		}
	})
}

func TestThreadChurnIsBounded(t *testing.T) {
	r := NewReport()
	j := viewtest.NewJVM(r, 1, "service")
	for second := range 100 {
		j.Sample(func(s *record.Sample) {
			for i := range 200 {
				n := 200*second + i
				brief := viewtest.Thread(5000+n, "brief", record.RoleApplication, time.Duration(1+n*7919%20000))
				brief.Exited = true
				s.Threads = append(s.Threads, brief)
			}
		})
	}
	if l := r.live[1].ledger; len(l.exited) > 2*record.MaxExitedThreads || l.entries > 5000 {
		t.Errorf("the ledger has %d exited threads in %d entries", len(l.exited), l.entries)
	}
	j.Finish()
	for _, thread := range r.finished[0].rows.threads {
		if thread.id == 0 {
			t.Fatalf("the table has %+v, but the ledger forgot it", thread)
		}
	}
}

func TestManyStacksAndDumpsFitThePage(t *testing.T) {
	r := NewReport()
	j := viewtest.NewJVM(r, 1, "service")
	dump := &record.ThreadDump{}
	for tid := range 1000 {
		frames := []*record.Frame{{Method: fmt.Sprint("Task.run", tid)}}
		dump.Threads = append(dump.Threads, record.DumpedThread{ThreadRef: record.ThreadRef{TID: tid}, Frames: frames})
	}
	for second := range 20 {
		stacks := []record.StackSample{viewtest.Stack(500, "web", "Shop.main", "Shop.price")}
		for i := range 1000 {
			stacks = append(stacks, viewtest.Stack(1, "web", "Shop.main", fmt.Sprint("Generated.method", second, "_", i)))
		}
		j.Stacks(stacks...)
		j.Sample()
		dump.Meta = j.Meta(record.TypeThreadDump)
		j.Write(dump)
	}
	j.Finish()
	page := pageOf(t, r)
	shows(t, page, "dump of 09:30:01", dumpCut, "dump of 09:30:07", "dump of 09:30:20", "The first 7 and the last of 20.", flame.RareCalls+" stands for")
	if len(page) > 1e6 || !strings.Contains(page, `"names":["Shop.main","Shop.price",`) {
		t.Errorf("the page has %d bytes, or lost the widest box", len(page))
	}
}

func TestVMThreadHasOneRow(t *testing.T) {
	r := NewReport()
	j := viewtest.NewJVM(r, 1, "service")
	j.Sample(func(s *record.Sample) {
		s.Threads = []record.Thread{viewtest.Thread(9, "VM Thread", record.RoleVM, 300e6)}
		s.ThreadPools = []record.ThreadPool{{Name: "VM Thread", Role: record.RoleGC, CPU: 100e6}}
	})
	j.Finish()
	page := pageOf(t, r)
	shows(t, page, "Thread pools", "VM Thread|vm, gc|1|0|", "400 ms")
	if pools := timelineOf(t, page).Busiest.Pools; len(pools) != 1 || pools[0].Values[0] != 0.4 {
		t.Errorf("the chart of pools has %v", pools)
	}
}

func TestAPoolThatWasHeldUpIsChartedFirst(t *testing.T) {
	pool := func(name string, threads int) poolRow {
		return poolRow{NamedPool: aggregate.NamedPool{ThreadPool: record.ThreadPool{Name: name, Threads: threads, States: &record.States{Waiting: 1}}}, statesID: 2}
	}
	got := worthCharting([]poolRow{pool("timer", 1), pool("pollers", 90), pool("web", 8)}, record.Waits{Locks: []record.ContendedLock{{Pool: "web"}}})
	if got[0].Name != "web" || got[1].Name != "pollers" {
		t.Errorf("the charts are of %v", got)
	}
}

func TestOnlyAWholeRecordingLostNothing(t *testing.T) {
	r := NewReport()
	j := viewtest.NewJVM(r, 1, "service")
	j.Sample()
	j.End(record.Ending{Reason: record.ReasonSignal, Signal: "SIGTERM", Code: new(143)})
	shows(t, pageOf(t, r), "End|The JVM shut down on SIGTERM.", "no event was lost")
	r.Warn("The recording is cut off.")
	page := pageOf(t, r)
	shows(t, page, "events may be missing")
	if strings.Contains(page, "no event was lost") {
		t.Error("a recording that was cut off is said to have lost nothing")
	}
}
