package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"jvmsight/internal/e2e/harness"
)

// startFaulty starts a JVM in which faults can be planted, and a terminal beside it.
func startFaulty(t *testing.T) (*harness.JVM, *terminal) {
	ns := harness.NewNamespace(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: append(harness.FaultFlags(), "-Xmx128m"), Namespace: ns})
	return jvm, newTerminal(t, ns, 80, 24)
}

func TestTopShowsPlantedFaults(t *testing.T) {
	jvm, term := startFaulty(t)
	tids := jvm.PlantFaults()
	term.run("jvmsight")
	term.await(fmt.Sprintf(`jvmsight +Workload +pid %d`, jvm.OwnPID), `(SLOW SAFEPOINT|Slow safepoint)`,
		`CPU [\d.]+%`, `Paused \d`, `Heap \d`, fmt.Sprintf(`%d %s`, tids[harness.HotThread], harness.HotThread),
		`waited \S+ m?s for `+harness.LateThread, `q quit\n\z`)
	term.press("5")
	term.await(`SLOW SAFEPOINT .*`+harness.LateThread, harness.LateMethod)

	term.press("2", "M")
	term.await(`ALLOC▼ │\n│ +\d+ ` + harness.AllocatingThread + ` `)
	term.press("/", "worker-1", "Enter")
	term.await(`Threads 7 of \d+`)
	term.press("g")
	term.await(`Thread pools`, ` 16 `+harness.WorkerPrefix+`\*`)
	term.press("3", "/", "threaddump", "Enter")
	term.await(`Latest pauses \d+ of`, `ThreadDump`, harness.DumpRequester)
	term.press("4")
	for name := range jvm.Snapshot().Pools {
		term.await(`│ ` + regexp.QuoteMeta(name) + ` .*\d+ [KM]?i?B`)
	}
	term.press("?")
	term.await(`Help`, `Freeze the screen`)
	term.press("Enter", "1")
	term.resize(140, 45)
	term.await(`\A(.*\n){44}1 Overview.*q quit\n\z`)
	term.await(`Memory pools.*╮$`)
	term.resize(30, 6)
	term.await(`needs 40×8`)
}

func TestTopListsJVMsAsTheyComeAndGo(t *testing.T) {
	ns := harness.NewNamespace(t)
	start := func() *harness.JVM {
		return harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-Xmx64m"}, Namespace: ns})
	}
	row := func(jvm *harness.JVM) string { return fmt.Sprintf(`^ +%d Workload +\S+%% of`, jvm.OwnPID) }
	first, second := start(), start()
	term := newTerminal(t, ns, 80, 24)
	term.run("jvmsight top -i 200ms")
	term.await(`2 JVMs`, row(first))
	term.press("N", "Space")
	frozen := term.await(`FROZEN`, `PID▼`)

	third := start()
	first.Finish()
	if now := term.await(`FROZEN`); now != frozen {
		t.Errorf("frozen at\n%s\nbut now\n%s", frozen, now)
	}
	term.press("Space")
	term.await(`2 JVMs`, row(second), row(third))
	term.press("Down", "Enter")
	term.await(fmt.Sprintf(`pid %d`, third.OwnPID), `Threads`)
	third.Signal(syscall.SIGKILL)
	term.await(`This JVM has exited`)
	term.press("Escape")
	term.await(`1 JVM `, row(second))
}

func TestTopShowsAPauseWhileItLasts(t *testing.T) {
	jvm, term := startFaulty(t)
	term.run("jvmsight top -i 200ms -p %d", jvm.OwnPID)
	term.await(`Paused \d`)
	jvm.Call("Faults.countedLoop", 1000, 100)
	jvm.Send("Faults.collectDuringLoop", 1)
	term.await(`PAUSED for .* and counting`, `Paused 100%`)
	harness.Reply[int](jvm)
	jvm.Call("Faults.stop")
	// The findings are back under the title, where the pause was announced.
	term.await(`\A.*\n [A-Z -]+  [A-Z]`, `waited .* for `+harness.LateThread)
}

func TestTopWithAwkwardNamesAndNoColour(t *testing.T) {
	jvm, term := startFaulty(t)
	jvm.Call("Names.awkward")
	term.run("NO_COLOR=yes jvmsight top -i 200ms -p %d", jvm.OwnPID)
	term.await(`Threads`)
	term.press("2")
	term.await(`evil\\x1b\[2J\\nname`)
	// The name has 8 characters of two cells each, so its row has 72 in all.
	row := regexp.MustCompile(`.*注文処理-ワーカー.*│`).FindString(term.await(`注文処理-ワーカー.*│`))
	if n := len([]rune(row)); n != 72 {
		t.Errorf("the row has %d characters, want 72: %q", n, row)
	}
	styled := term.styled()
	if colour := regexp.MustCompile("\x1b\\[([0-9;]*;)?([349][0-8]|10[0-7])[;m]").FindString(styled); colour != "" || !strings.Contains(styled, "\x1b[") {
		t.Errorf("want attributes but no colour, found %q in %q", colour, styled)
	}
}

func TestTopWithTenThousandThreads(t *testing.T) {
	jvm, term := startFaulty(t)
	term.run("jvmsight top -p %d", jvm.OwnPID)
	term.await(`Threads`)
	jvm.Call("Names.crowd", 10_000)
	term.await(`10,0\d\d Java threads`)
	term.press("/", "crowd-9999")
	term.await(`Threads 1 of [\d,]{5,}`, `\d+ crowd-9999 `)
}

func TestTopRestoresTheTerminal(t *testing.T) {
	jvm, term := startFaulty(t)
	signal := func(name string) func() {
		// Another window of the server is in the namespace too.
		return func() { term.tmux("new-window", "-d", `kill -`+name+` "$(cat `+term.socket+`.pid)"`) }
	}
	for _, exit := range []struct {
		name    string
		cause   func()
		summary bool
	}{
		{"q", func() { term.press("q") }, false},
		{"ctrl-c", func() { term.press("C-c") }, false},
		{"SIGTERM", signal("TERM"), true},
		{"SIGQUIT", signal("QUIT"), false},
		{"target", func() { jvm.Signal(syscall.SIGKILL) }, true},
	} {
		term.run(`clear; was=$(stty -g); sh -c 'echo $$ >%s.pid; exec jvmsight top --no-probes -i 100ms -p %d'; `+
			`echo "%s: status $?, $([ "$was" = "$(stty -g)" ] && echo restored)"`, term.socket, jvm.OwnPID, exit.name)
		term.await(`CPU \S+% of`, `q quit`)
		exit.cause()
		screen := term.await(`^` + exit.name + `: status 0, restored$`)
		if modes := term.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag}"); modes != "0 1\n" {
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
