package account

import (
	"io/fs"
	"testing"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

func TestCPUAndLoads(t *testing.T) {
	f := newFixture(Config{SeesThrottling: true, CPUBefore: new(time.Minute)})
	f.batch(entry(1, "main", time.Second))
	s := f.sample(Snapshot{Moment: Moment{Host: proc.Host{Busy: 3 * time.Second}}, Counters: kernel.Counters{Throttled: 1200 * ms}})
	equal(t, "head", s.Meta, record.Meta{Type: record.TypeSample, Time: time.Unix(11, 0), PID: 7})
	equal(t, "since the start", s.SinceStart.CPU, new(61*time.Second))
	equal(t, "cpu", s.CPU, record.CPU{
		Total: time.Second, User: time.Second, Roles: record.Roles{Application: time.Second}, Throttled: new(time.Second),
		LimitCores: new(2.0), ProcessLoad: new(0.5), HostLoad: new(0.25), SystemLoad: new(0.75), LoadStatus: record.LoadSupported,
	})
	equal(t, "with no host, and the rest of the throttling", f.sample(Snapshot{Moment: Moment{HostErr: fs.ErrPermission}, Counters: kernel.Counters{Throttled: 1200 * ms}}).CPU, record.CPU{
		Throttled: new(200 * ms), LimitCores: new(2.0), ProcessLoad: new(0.0), LoadStatus: record.LoadNoPrivilege,
	})
}

func TestIntervalIsNeverNegative(t *testing.T) {
	f := newFixture(Config{})
	s := f.Sample(Snapshot{Moment: Moment{At: f.Start() - ms}})
	equal(t, "duration", s.Duration, 0)
	equal(t, "time", s.Time, time.Unix(10, 0))
}

func TestLossesAreReportedOnce(t *testing.T) {
	f := newFixture(Config{})
	f.Lose()
	equal(t, "first", f.sample(Snapshot{Counters: kernel.Counters{Lost: 20, UntrackedThreads: 300}}).Lost, 321)
	equal(t, "second", f.sample(Snapshot{Counters: kernel.Counters{Lost: 22, UntrackedThreads: 300}}).Lost, 2)
}

func TestMemoryOfAJVMThatHasGoneIsThatAtItsExit(t *testing.T) {
	f := newFixture(Config{})
	s := Snapshot{Moment: Moment{Host: proc.Host{FreeBytes: 5, AvailableBytes: 6}}, Limits: proc.Limits{MemoryBytes: 4}, Size: proc.Size{Virtual: 3, Resident: 2, Private: 1}}
	want := &record.ProcessMemory{VirtualBytes: 3, ResidentBytes: 2, PrivateBytes: 1, LimitBytes: new(int64(4)), HostFreeBytes: new(int64(5)), HostAvailableBytes: new(int64(6))}
	equal(t, "alive", f.sample(s).Memory, want)
	afterExec := Snapshot{Gone: true, Size: proc.Size{Virtual: 99}}
	equal(t, "with no warning", f.sample(afterExec).Memory, nil)
	f.Exiting(s)
	equal(t, "after its exit", f.sample(afterExec).Memory, want)
}

func TestCollectorsShowWhatTheyGained(t *testing.T) {
	f := newFixture(Config{})
	next := func(list ...record.Collector) []record.Collector {
		return f.sample(Snapshot{Totals: runtimes.Totals{Collectors: list}}).Collectors
	}
	collector := func(name string, count int64) record.Collector {
		return record.Collector{Name: name, Count: count, Total: time.Duration(count) * ms}
	}
	f.SetBaseline(&runtimes.Totals{Collectors: []record.Collector{collector("young", 40)}}, true)
	equal(t, "a new one counts from zero", next(collector("young", 43), collector("old", 2)), []record.Collector{collector("young", 3), collector("old", 2)})
	equal(t, "one is unknown", next(collector("young", 43)), []record.Collector{collector("young", 0)})
	equal(t, "it is back", next(collector("old", 3)), []record.Collector{collector("old", 1)})
}

func classTotals(loaded, unloaded int64, spent *record.ClassTimes) Snapshot {
	return Snapshot{Totals: runtimes.Totals{
		Classes:    &record.Classes{Loaded: loaded, Unloaded: &unloaded, Current: new(loaded - unloaded), Time: spent},
		SinceStart: record.SinceStart{ClassesLoaded: &loaded, ClassesUnloaded: &unloaded},
	}}
}

func TestClasses(t *testing.T) {
	f := newFixture(Config{})
	equal(t, "nothing to compare with", f.sample(classTotals(500, 10, &record.ClassTimes{Load: 9 * ms})).Classes, nil)
	equal(t, "no times", f.sample(classTotals(520, 15, nil)).Classes, &record.Classes{Loaded: 20, Unloaded: new(int64(5)), Current: new(int64(505))})
	equal(t, "times again", f.sample(classTotals(520, 15, &record.ClassTimes{Load: 12 * ms, Init: ms})).Classes.Time, &record.ClassTimes{Load: 3 * ms, Init: ms})
}

func TestJVMThatWasStartingCountsFromZero(t *testing.T) {
	f := newFixture(Config{})
	f.SetBaseline(nil, false)
	s := classTotals(400, 0, &record.ClassTimes{Load: 9 * ms})
	s.Totals.Pauses = counters(2, 5*ms, ms)
	got := f.sample(s)
	equal(t, "classes", got.Classes, &record.Classes{Loaded: 400, Unloaded: new(int64(0)), Current: new(int64(400)), Time: &record.ClassTimes{Load: 9 * ms}})
	equal(t, "pauses", got.Pauses, &record.Pauses{Count: 2, Total: 5 * ms, Sync: new(ms), TotalsOnly: 2, TotalsOnlyTime: 5 * ms})
}

func TestHeap(t *testing.T) {
	f := newFixture(Config{})
	equal(t, "nothing known", f.sample(Snapshot{}).Heap, nil)
	f.sample(Snapshot{Totals: runtimes.Totals{Allocated: new(int64(700))}})
	f.Emit(collection(record.GCFull, 1, 90, 30))
	f.batch()
	got := f.sample(Snapshot{Totals: runtimes.Totals{Heap: &record.Heap{UsedBytes: new(int64(55))}, Allocated: new(int64(1000))}})
	equal(t, "heap", got.Heap, &record.Heap{UsedBytes: new(int64(55)), AllocatedBytes: new(int64(300)), AfterGCBytes: new(int64(30)), RetainedBytes: new(int64(30))})
}
