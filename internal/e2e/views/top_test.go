package views

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"jvmsight/internal/e2e/harness"
)

// startFaulty starts a JVM in which faults can be planted, and a terminal beside it.
func startFaulty(t *testing.T) (*harness.JVM, *harness.Terminal) {
	ns := harness.NewNamespace(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: append(harness.FaultFlags(), "-Xmx128m"), Namespace: ns})
	return jvm, harness.NewTerminal(t, ns, 80, 24)
}

func TestTopShowsPlantedFaults(t *testing.T) {
	jvm, term := startFaulty(t)
	tids := jvm.PlantFaults()
	term.Run("jvmsight")
	term.Await(fmt.Sprintf(`jvmsight +Workload +pid %d`, jvm.OwnPID), `(SLOW SAFEPOINT|Slow safepoint)`,
		`CPU [\d.]+%`, `Paused \d`, `Heap \d`, fmt.Sprintf(`%d %s`, tids[harness.HotThread], harness.HotThread),
		`waited \S+ m?s for `+harness.LateThread, `q quit\n\z`)
	term.Press("5")
	term.Await(`SLOW SAFEPOINT .*`+harness.LateThread, harness.LateMethod)

	term.Press("2", "M")
	term.Await(`ALLOC▼ │\n│ +\d+ ` + harness.AllocatingThread + ` `)
	term.Press("/", "worker-1", "Enter")
	term.Await(`Threads 7 of \d+`)
	term.Press("g")
	term.Await(`Thread pools`, ` 16 `+harness.WorkerPrefix+`\*`)
	term.Press("3", "/", "threaddump", "Enter")
	term.Await(`Latest pauses \d+ of`, `ThreadDump`, harness.DumpRequester)
	term.Press("4")
	for name := range jvm.Snapshot().Pools {
		term.Await(`│ ` + regexp.QuoteMeta(name) + ` .*\d+ [KM]?i?B`)
	}
	term.Press("?")
	term.Await(`Help`, `Freeze the screen`)
	term.Press("Enter", "1")
	term.Resize(140, 45)
	term.Await(`\A(.*\n){44}1 Overview.*q quit\n\z`)
	term.Await(`Memory pools.*╮$`)
	term.Resize(30, 6)
	term.Await(`needs 40×8`)
}

func TestTopShowsWhoBlocksAThread(t *testing.T) {
	jvm, term := startFaulty(t)
	jvm.Call("Jams.hog")
	term.Run("jvmsight top -i 200ms -p %d", jvm.OwnPID)
	term.Await(`Threads`)
	term.Press("2", "/", "clerk-2", "Enter")
	term.Await(`clerk-2 by auditor +blocked`)
	term.Press("Enter")
	term.Await(`waiting for the monitor of a Jams\$Ledger, held by auditor`, `at Jams.post\(Jams.java:\d+\)`, `The owner, auditor`, `at Jams.audit`)
	term.Press("6")
	term.Await(`Hottest methods`, `\d+% \S+ Jams.audit`)
	jvm.Signal(syscall.SIGKILL)
	if screen := term.Await(`SIGKILL`); strings.Contains(screen+term.Tmux("capture-pane", "-p", "-S", "-"), "thread dump") {
		t.Errorf("the summary tells of top's own dumps:\n%s", screen)
	}
}

func TestTopListsJVMsAsTheyComeAndGo(t *testing.T) {
	ns := harness.NewNamespace(t)
	start := func() *harness.JVM {
		return harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-Xmx64m"}, Namespace: ns})
	}
	row := func(jvm *harness.JVM) string { return fmt.Sprintf(`^ +%d Workload +\S+%% of`, jvm.OwnPID) }
	first, second := start(), start()
	term := harness.NewTerminal(t, ns, 80, 24)
	term.Run("jvmsight top -i 200ms")
	term.Await(`2 JVMs`, row(first))
	term.Press("N", "Space")
	frozen := term.Await(`FROZEN`, `PID▼`)

	third := start()
	first.Finish()
	if now := term.Await(`FROZEN`); now != frozen {
		t.Errorf("frozen at\n%s\nbut now\n%s", frozen, now)
	}
	term.Press("Space")
	term.Await(`2 JVMs`, row(second), row(third))
	term.Press("Down", "Enter")
	term.Await(fmt.Sprintf(`pid %d`, third.OwnPID), `Threads`)
	third.Signal(syscall.SIGKILL)
	term.Await(`This JVM has exited`)
	term.Press("Escape")
	term.Await(`1 JVM `, row(second))
}

func TestTopShowsAPauseWhileItLasts(t *testing.T) {
	jvm, term := startFaulty(t)
	term.Run("jvmsight top -i 200ms -p %d", jvm.OwnPID)
	term.Await(`Paused \d`)
	jvm.Call("Faults.countedLoop", 1000, 100)
	jvm.Send("Faults.collectDuringLoop", 1)
	term.Await(`PAUSED for .* and counting`, `Paused 100%`)
	harness.Reply[int](jvm)
	jvm.Call("Faults.stop")
	// The findings are back under the title, where the pause was announced.
	term.Await(`\A.*\n [A-Z -]+  [A-Z]`, `waited .* for `+harness.LateThread)
}

func TestTopWithAwkwardNamesAndNoColour(t *testing.T) {
	jvm, term := startFaulty(t)
	jvm.Call("Names.awkward")
	term.Run("NO_COLOR=yes jvmsight top -i 200ms -p %d", jvm.OwnPID)
	term.Await(`Threads`)
	term.Press("2")
	term.Await(`evil\\x1b\[2J\\nname`)
	// The name has 8 characters of two cells each, so its row has 72 in all.
	row := regexp.MustCompile(`.*注文処理-ワーカー.*│`).FindString(term.Await(`注文処理-ワーカー.*│`))
	if n := len([]rune(row)); n != 72 {
		t.Errorf("the row has %d characters, want 72: %q", n, row)
	}
	styled := term.Styled()
	if colour := regexp.MustCompile("\x1b\\[([0-9;]*;)?([349][0-8]|10[0-7])[;m]").FindString(styled); colour != "" || !strings.Contains(styled, "\x1b[") {
		t.Errorf("want attributes but no colour, found %q in %q", colour, styled)
	}
}

func TestTopWithTenThousandThreads(t *testing.T) {
	jvm, term := startFaulty(t)
	term.Run("jvmsight top -p %d", jvm.OwnPID)
	term.Await(`Threads`)
	jvm.Call("Names.crowd", 10_000)
	term.Await(`10,0\d\d Java threads`)
	term.Press("/", "crowd-9999")
	term.Await(`Threads 1 of [\d,]{5,}`, `\d+ crowd-9999 `)
}

func TestTopRestoresTheTerminal(t *testing.T) {
	jvm, term := startFaulty(t)
	signal := func(name string) func() {
		// Another window of the server is in the namespace too.
		return func() { term.Tmux("new-window", "-d", `kill -`+name+` "$(cat `+term.Socket+`.pid)"`) }
	}
	for _, exit := range []struct {
		name    string
		cause   func()
		summary bool
	}{
		{"q", func() { term.Press("q") }, false},
		{"ctrl-c", func() { term.Press("C-c") }, false},
		{"SIGTERM", signal("TERM"), true},
		{"SIGQUIT", signal("QUIT"), false},
		{"target", func() { jvm.Signal(syscall.SIGKILL) }, true},
	} {
		term.Run(`clear; was=$(stty -g); sh -c 'echo $$ >%s.pid; exec jvmsight top --no-probes -i 100ms -p %d'; `+
			`echo "%s: status $?, $([ "$was" = "$(stty -g)" ] && echo restored)"`, term.Socket, jvm.OwnPID, exit.name)
		term.Await(`CPU \S+% of`, `q quit`)
		exit.cause()
		screen := term.Await(`^` + exit.name + `: status 0, restored$`)
		if modes := term.Tmux("display-message", "-p", "#{alternate_on} #{cursor_flag}"); modes != "0 1\n" {
			t.Errorf("after %s, the alternate screen and the cursor are %q, want 0 1", exit.name, modes)
		}
		if strings.Contains(strings.ToLower(screen), "findings") != exit.summary {
			t.Errorf("after %s, want a summary: %v, on\n%s", exit.name, exit.summary, screen)
		}
	}
}

func TestTopWithoutATerminalPointsToStat(t *testing.T) {
	ns := harness.NewNamespace(t)
	if got := ns.Run(t, "top"); got.Code != 2 || got.Stdout != "" || !strings.Contains(got.Stderr, "jvmsight stat") {
		t.Errorf("got %+v", got)
	}
	if got := ns.Run(t); got.Code != 2 || !strings.Contains(got.Stderr, "stat") {
		t.Errorf("without a command, got %+v", got)
	}
}
