package account

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

func TestEachEndIsToldFromTheOthers(t *testing.T) {
	const coreDumped = 0x80
	from := func(number unix.Signal) kernel.Signal {
		return kernel.Signal{Number: number, ByProcess: true, PID: 9, Comm: "runc"}
	}
	runc, thread := &record.Sender{PID: 9, Name: "runc"}, &record.ThreadRef{TID: 8, Name: "main"}
	halted, fromKernel := runtimes.Ending{HaltedBy: thread}, kernel.Signal{Number: unix.SIGKILL, PID: 7, Comm: "java"}
	for name, c := range map[string]struct {
		death kernel.Death
		seen  runtimes.Ending
		want  record.Ending
		died  bool
	}{
		"main returns":     {want: record.Ending{Reason: "exit", Code: new(0)}},
		"System.exit(143)": {kernel.Death{Status: 143 << 8}, halted, record.Ending{Reason: "exit", Code: new(143), Thread: thread}, true},
		"SIGTERM": {kernel.Death{Status: 143 << 8, Shutdown: from(unix.SIGTERM)}, halted,
			record.Ending{Reason: "signal", Code: new(143), Signal: "SIGTERM", Sender: runc}, false},
		"Ctrl-C under -Xrs": {kernel.Death{Status: 2, Shutdown: kernel.Signal{Number: unix.SIGINT}}, runtimes.Ending{},
			record.Ending{Reason: "signal", Signal: "SIGINT"}, false},
		"a SIGHUP that it survived": {kernel.Death{Status: 1 << 8, Shutdown: from(unix.SIGHUP)}, halted,
			record.Ending{Reason: "exit", Code: new(1), Thread: thread}, true},
		"SIGKILL after SIGTERM": {kernel.Death{Status: 9, Shutdown: from(unix.SIGTERM), Kill: from(unix.SIGKILL)}, halted,
			record.Ending{Reason: "signal", Signal: "SIGKILL", Sender: runc}, true},
		"SIGKILL in a full cgroup": {kernel.Death{Status: 9, OOMVictim: true, Kill: from(unix.SIGKILL)}, runtimes.Ending{},
			record.Ending{Reason: "signal", Signal: "SIGKILL", Sender: runc}, true},
		"SIGKILL with its namespace": {kernel.Death{Status: 9, Kill: fromKernel}, runtimes.Ending{}, record.Ending{Reason: "signal", Signal: "SIGKILL"}, true},
		"OOM kill": {kernel.Death{Status: 9, OOMVictim: true, Kill: fromKernel, PeakResidentBytes: 90}, runtimes.Ending{},
			record.Ending{Reason: "oom_kill", Signal: "SIGKILL", PeakResidentBytes: new(int64(90)), LimitBytes: new(int64(100))}, true},
		"a crash without a core": {kernel.Death{Status: 1 << 8}, runtimes.Ending{Crash: &runtimes.Crash{Signal: 11, Thread: thread, File: "/hs_err"}},
			record.Ending{Reason: "crash", Code: new(1), Signal: "SIGSEGV", Thread: thread, CrashFile: "/hs_err"}, true},
		"a crash without probes": {kernel.Death{Status: 6 | coreDumped}, runtimes.Ending{}, record.Ending{Reason: "crash", Signal: "SIGABRT"}, true},
		"kill -ABRT": {kernel.Death{Status: 6, Other: from(unix.SIGABRT)}, runtimes.Ending{},
			record.Ending{Reason: "signal", Signal: "SIGABRT", Sender: runc}, true},
	} {
		c.death.Exited = true
		got := Ending(c.death, c.seen, proc.Limits{MemoryBytes: 100})
		equal(t, name, got, c.want)
		equal(t, name+" is a death", got.Died(), c.died)
	}
	equal(t, "an exec", Ending(kernel.Death{}, halted, proc.Limits{}), record.Ending{})
}

func TestStallsThatWereNotProbedAreNotZero(t *testing.T) {
	f := newFixture(Config{})
	stalls := func(seen bool, count int64) *record.Stalls {
		s := Snapshot{SeesStalls: seen}
		s.Counters.Stalls[kernel.BPFStallKindSTALL_PACING] = kernel.StallTotals{Count: count, Total: time.Duration(count) * ms}
		return f.sample(s).Stalls
	}
	sum := record.StallSum{Count: 5, Total: 5 * ms}
	kinds := []record.StallsOfKind{{Kind: record.StallPacing, StallSum: sum}}
	equal(t, "none", stalls(true, 0), &record.Stalls{})
	equal(t, "five", stalls(true, 5), &record.Stalls{StallSum: sum, Kinds: kinds})
	equal(t, "as the probes go", stalls(false, 10), &record.Stalls{StallSum: sum, Kinds: kinds, Partial: true})
	equal(t, "without them", stalls(false, 10), nil)
	equal(t, "as they come back", stalls(true, 10), &record.Stalls{Partial: true})
}

func TestATracedJVMThatRunsIsNotStopped(t *testing.T) {
	f := newFixture(Config{})
	f.batch(entry(1, "main", ms))
	traced := Snapshot{StoppedBy: record.StoppedByDebugger}
	equal(t, "while it runs", f.sample(traced).Stopped, nil)
	equal(t, "at a breakpoint", f.sample(traced).Stopped, &record.Stop{By: record.StoppedByDebugger, Total: time.Second, Ongoing: true})
}
