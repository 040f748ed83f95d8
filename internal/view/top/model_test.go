package top

import (
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"jvmsight/internal/episode"
	"jvmsight/internal/record"
	"jvmsight/internal/view/viewtest"
)

func TestListShowsEveryFigureAt80Columns(t *testing.T) {
	s := newScreen(t, 80, 24)
	viewtest.NewJVM(s.board, 10, "quiet").Sample()
	j := s.faulty(4242, "checkout")
	j.Info.Container = "0123456789abcdef"
	j.Pause(300e6, 4e6)
	j.Sample(func(r *record.Sample) { r.CPU.Throttled = new(250 * time.Millisecond) })
	s.shows(`2 JVMs +web-1`, `4242 checkout +6[45]% of 2 +456M/1.00G +64.0 MiB/s +30% +304 ms +25%`,
		`0123456789ab ■+·+ +■+·+ +cpu ·+▇{4} Slow safepoint`, `10 quiet +20% of 2 .* 0% +0 +0%`,
		`Findings checkout`, `SLOW SAFEPOINT`)
}

func TestLoneJVMOpensWithItsCauseOnTop(t *testing.T) {
	s := newScreen(t, 80, 24)
	s.faulty(4242, "checkout")
	s.shows(`checkout +pid 4242`, `SLOW SAFEPOINT +Paused 900 ms \(30%\) waiting for report-builder`, `HOT THREAD .*worker-7`,
		`CPU 6[45]% of 2`, `Paused 30%`, `Heap 392M/1.00G`, `1007 checkout-service-worker-7 ◀ hot +- +90%`, `902 report-builder ◀ stalls +- +10%`,
		`09:30:02 +304 ms GC: G1 Evacuation Pause +│\n│ +waited 300 ms for report-builder in Ledger.sum`, `q quit`)
	s.keys("3")
	s.shows(`Latest pauses 3`, `G1CollectForAllocation`, `reaching the safepoint 300 ms +work 4.00 ms`)
	s.keys("tab")
	s.shows(`G1 Old Gen .* 200 MiB +- +1.00 GiB`, `Metaspace .* 40.0 MiB +48.0 MiB +-`, `900 MiB resident`)
	s.keys("2", "g")
	s.shows(`Thread pools 3`, `16 checkout-service-worker-\* +- +105%`)
}

func TestPoolSizeCountsIdleThreads(t *testing.T) {
	s := newScreen(t, 80, 24)
	viewtest.NewJVM(s.board, 1, "shop")
	err := s.board.Write(&record.Sample{Meta: record.Meta{PID: 1}, Period: record.Period{
		Duration: time.Second, ThreadPools: []record.ThreadPool{
			{Name: "http-*", Role: record.RoleApplication, Threads: 3, Live: 200, CPU: 3e8},
			{Name: "VM Thread", Role: record.RoleGC, Live: 1, CPU: 2e8},
			{Name: "VM Thread", Role: record.RoleVM, Threads: 1, Live: 1, CPU: 1e8},
		},
	}})
	if err != nil {
		t.Fatal(err)
	}
	s.keys("2", "g")
	s.shows(` 200 http-\* +- +30%`, ` 1 VM Thread collecting +- +20%`, ` 1 VM Thread +- +10%`)
}

func TestEveryFindingIsNamedOnASmallScreen(t *testing.T) {
	j := &jvm{history: make([]point, 1)}
	for _, kind := range []record.FindingKind{record.Throttled, record.HotThread, record.ExplicitGC, record.ClassGrowth} {
		j.findings = append(j.findings, record.Finding{Kind: kind, Text: strings.Repeat("word ", 50)})
	}
	want := regexp.MustCompile(`^ THROTTLED .*\n word.*…\n HOT THREAD .*…\n Also: Explicit GC, Class growth .*$`)
	if got := ansi.Strip(strings.Join(findingLines(j, 80, 4), "\n")); !want.MatchString(got) {
		t.Errorf("got\n%s", got)
	}
}

func TestJVMsComeAndGo(t *testing.T) {
	s := newScreen(t, 80, 24)
	s.shows(`No JVM to show yet`)
	first := viewtest.NewJVM(s.board, 1, "first")
	s.shows(`first +pid 1`, `Waiting for the first sample`)
	second := s.faulty(2, "second")
	s.shows(`2 JVMs`, `2 second`, `1 first +- +- +- +- +- +-`)

	s.keys("enter")
	second.Exit()
	viewtest.NewJVM(s.board, 2, "reused").Sample()
	s.shows(`second +pid 2`, `has exited`, `SLOW SAFEPOINT`)
	s.keys("esc")
	s.shows(`2 reused`, `Nothing stands out`)
	first.Exit()
	s.shows(`1 JVM `)
	s.lacks("first")
}

func TestLaterJVMDoesNotTakeTheScreen(t *testing.T) {
	s := newScreen(t, 80, 24)
	s.faulty(1, "service")
	s.shows(`service +pid 1`)
	viewtest.NewJVM(s.board, 2, "jcmd")
	s.shows(`service +pid 1`)
}

func TestFindingsAreCurrent(t *testing.T) {
	s := newScreen(t, 80, 24)
	j := s.faulty(1, "service")
	j.Hot = false
	s.shows(`SLOW SAFEPOINT`)
	for range 2 * episode.Window / time.Second {
		j.Sample()
	}
	s.shows(`Nothing stands out in the last 13s`, `longest 0`)
}

func TestLowGraphsAreMagnifiedAndSaySo(t *testing.T) {
	s := newScreen(t, 80, 24)
	viewtest.NewJVM(s.board, 1, "service").Sample(func(r *record.Sample) { r.CPU.LimitCores = new(16.0) })
	s.shows(`CPU 2.5% of 16 ─* 0-10%`, `·▄ ││`)
}

func TestPauseInProgress(t *testing.T) {
	s := newScreen(t, 80, 24)
	j := viewtest.NewJVM(s.board, 1, "service")
	for _, age := range []time.Duration{500e6, 1500e6} {
		j.Sample(func(r *record.Sample) { r.Pauses.Ongoing, r.Pauses.OngoingOperation = age, "ThreadDump" })
	}
	s.shows(`PAUSED for 1.50 s and counting: ThreadDump`, `Paused 100%`, `longest 1.50 s`)
	s.keys("esc")
	s.shows(`PAUSED 1.50 s`)
	j.Pause(1700e6, 0)
	s.lacks("PAUSED")
	j.Sample()
	s.shows(` 20% +1.70 s`)
	if p := s.shown.jvms[0].history[1]; p.sync != 1 || p.open != 0 {
		t.Errorf("an interval spent reaching the safepoint is %+v", p)
	}
	j.Pause(0, 2e9)
	s.shows(` 20% +2.00 s`)
}

func TestShortPausesDoNotHideALongOne(t *testing.T) {
	s := newScreen(t, 110, 24)
	j := s.faulty(1, "service")
	for range 2 * maxPauses {
		j.Pause(0, 1e6)
	}
	j.Sample()
	s.shows(`Longest recent pauses`, `304 ms`, `304 ms`)
	s.keys("3")
	s.shows(`Latest pauses 200`, `1.00 ms`)
	for range 2 * episode.Window / time.Second {
		j.Pause(0, 2e6)
		j.Sample()
	}
	s.keys("1")
	s.lacks("304 ms")
}

func TestSortFilterAndSelection(t *testing.T) {
	s := newScreen(t, 80, 24)
	j := s.faulty(1, "service")
	s.keys("2", "N")
	s.shows(`TID▼`, `901 GC`, `902 report`, `1000 checkout`)
	s.keys("r")
	s.shows(`TID▲`, `1015 `, `1014 `)
	s.keys("P", "/", "WORKER-1q", "backspace")
	s.shows(`7 of 18`, `worker-1 `, `worker-15`, `Filter: WORKER-1 `)
	s.keys("enter", "/", "x", "enter")
	s.shows(`Nothing matches`)
	s.keys("esc", "down")
	s.shows(`Threads 18`)
	j.Hot = false
	j.Sample()
	s.text()
	if w, _ := s.threads.current(); w.number != 901 {
		t.Errorf("the selection went from thread 901 to %d when the order changed", w.number)
	}
	s.keys("s")
	s.shows(`WAIT▼`) // AVG and SYS have no room
}

func TestFreezeHoldsTheScreenAndLosesNothing(t *testing.T) {
	s := newScreen(t, 80, 24)
	j := s.faulty(1, "service")
	s.keys(" ")
	before := s.text()
	j.Pause(0, 77e6)
	j.Sample()
	if after := s.text(); after != before || !strings.Contains(after, "FROZEN") {
		t.Fatalf("frozen at\n%s\nbut now\n%s", before, after)
	}
	s.keys(" ")
	s.keys("3")
	s.shows(`09:30:04`, `77.0 ms`)
}

func TestUnknownIsNotZero(t *testing.T) {
	s := newScreen(t, 80, 24)
	j := viewtest.NewJVM(s.board, 1, "stripped")
	j.Info.Unavailable = map[record.Capability]string{record.CapPauses: "no symbols", record.CapHeap: "no counters"}
	j.Sample(func(r *record.Sample) { r.Pauses, r.Heap, r.CPU, r.Lost = nil, nil, record.CPU{}, 3 })
	s.shows(`3 events lost`, `CPU 0.40 cores`, `Paused -`, `Heap -`, `Unavailable: no symbols`)
	s.keys("5")
	s.shows(`pauses unavailable: no symbols`, `heap unavailable: no counters`)
	s.keys("esc")
	s.shows(`0.40 cores +- +- +- +- +-`)
}

func TestHelpNoticeAndQuit(t *testing.T) {
	s := newScreen(t, 80, 24)
	s.board.Notice("pid 7: \x1b[2Jshed detail")
	s.keys("?")
	s.shows(`Help`, `Freeze`, `Not known`, `pid 7: \\x1b\[2Jshed detail`)
	s.keys("esc")
	s.lacks("Help")
	for _, keys := range [][]string{{"q"}, {"f10"}, {"/", "ctrl+c"}} {
		if cmd := s.keys(keys...); cmd == nil || cmd() != (tea.QuitMsg{}) {
			t.Errorf("%q does not quit", keys)
		}
	}
}

func TestTenThousandThreads(t *testing.T) {
	s := newScreen(t, 80, 24)
	j := viewtest.NewJVM(s.board, 1, "service")
	j.Workers = 10_000
	j.Sample()
	s.keys("end")
	s.shows(`Threads 10,002`, `worker-9999`)
	s.keys("/", "r-4242")
	s.shows(`1 of 10,002`, `5242 checkout-service-worker-4242`)
}
