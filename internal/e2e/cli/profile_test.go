package cli

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

func TestProfileOfALaunchedCommand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cpu.collapsed")
	jvm := harness.Launch(t, harness.DefaultJDK(t), harness.Options{}, "profile", "--threads", "-o", path)
	jvm.Call("Crew.burn", "burner", 1000)
	result := jvm.Finish()
	check.Equal(t, "exit status", result.Code, 0)
	check.Text(t, result.Stderr, "Inlining rule: shared", "wrote "+path)
	var samples int64
	for _, match := range regexp.MustCompile(`(?m)^\[burner tid=\d+\];Crew\$Member\.run;.*;Crew\.spin\b.* (\d+)$`).FindAllStringSubmatch(harness.FileText(t, path), -1) {
		n, _ := strconv.ParseInt(match[1], 10, 64)
		samples += n
	}
	check.Near(t, "samples in a second of CPU time", samples, 99, 0.4, 0)
}

func TestProfileOfTwoJVMsOnATerminal(t *testing.T) {
	ns := harness.NewNamespace(t)
	busy := harness.DefaultJDK(t).Start(t, harness.Options{Namespace: ns})
	idle := harness.DefaultJDK(t).Start(t, harness.Options{Namespace: ns})
	defer busy.Signal(syscall.SIGKILL)
	busy.Send("Crew.burn", "burner", 60_000)
	term := harness.NewTerminal(t, ns, 80, 100)
	term.Run("jvmsight profile -i 100ms")
	term.Await(`^profiling: \d+s, ([3-9]\d|[\d,]{3,}) samples; Ctrl-C stops$`)
	term.Press("C-c")
	screen := term.Await(`^Workload \(pid `+strconv.Itoa(busy.OwnPID), `^By own time`, `^By total time`, `\d\d%  Crew\.spin`, `^Workload \(pid `+strconv.Itoa(idle.OwnPID), `^\$`)
	if strings.Contains(screen, "profiling") {
		t.Errorf("the progress is left:\n%s", screen)
	}
}

func TestWhichOutputsHoldStacks(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{})
	defer jvm.Signal(syscall.SIGKILL)
	jvm.Favour()
	jvm.Send("Crew.burn", "burner", 60_000)
	for line, rate := range map[string]int{"record -o -": 19, "record -o - --stack-rate 0": 0, "stat --json": 0, "trace --json --stack-rate 50": 50} {
		result := harness.Run(t, append(strings.Fields(line), "-d", "700ms", "-p", strconv.Itoa(jvm.PID))...)
		got := 0
		for _, p := range harness.All[*record.Profile](harness.Parse(t, result.Stdout)) {
			got = int(1e9 / p.Period)
		}
		check.Equal(t, line, got, rate)
	}
}
