package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

func TestVersionAndHelp(t *testing.T) {
	version := harness.Run(t, "--version")
	if version.Code != 0 || !regexp.MustCompile(`^jvmsight \S+\n$`).MatchString(version.Stdout) {
		t.Errorf("--version: %+v", version)
	}
	for _, command := range []string{"ps", "stat", "trace", "record", "report"} {
		check.Text(t, harness.Run(t, "--help").Stdout, command)
		help := harness.Run(t, command, "--help")
		check.Equal(t, "exit status", help.Code, 0)
		check.Text(t, help.Stdout, "Examples", "jvmsight "+command)
	}
}

func TestStatTraceAndTheirJSON(t *testing.T) {
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: harness.FaultFlags(), Wrap: harness.FavouredCgroup(t).Wrap()})
	jvm.PlantFaults()
	pid := strconv.Itoa(jvm.PID)

	stat := harness.Spawn(t, harness.Command(t, "stat", "-p", pid, "--threads", "-i", "0.3"))
	trace := harness.Spawn(t, harness.Command(t, "trace", "-p", pid))
	statJSON := harness.Follow(harness.Spawn(t, harness.Command(t, "stat", "--json", "-p", pid, "-i", "250ms", "-d", "2")))
	statJSON.Favour()
	traceJSON := harness.Follow(harness.Spawn(t, harness.Command(t, "trace", "--json", "-p", pid, "--events", "gc")))
	stat.Stdout.AwaitLine(harness.HotThread)
	trace.Stdout.AwaitLine("ThreadDump.*" + harness.DumpRequester)
	harness.Await(traceJSON, "a collection", func(*record.GC) bool { return true })

	records := statJSON.End().Of(jvm.PID)
	check.Stream(t, records)
	check.Near(t, "-d 2", records.Summary(t, jvm.PID).Duration, 2*time.Second, 0, time.Second)
	check.Near(t, "samples at -i 250ms", int64(len(records.OfType(record.TypeSample))), 8, 0, 2)
	check.Equal(t, "pause records from stat", len(records.OfType(record.TypePause)), 0)

	stat.Signal(syscall.SIGTERM)
	result := stat.Finish()
	check.Equal(t, "exit status after SIGTERM", result.Code, 0)
	check.Equal(t, "stderr", result.Stderr, "")
	check.Text(t, strings.Join(strings.Fields(result.Stdout), " "), "Thread "+harness.HotThread+" ", "Thread "+harness.AllocatingThread+" ")
	check.Equal(t, "exit status after SIGINT", trace.Interrupt().Code, 0)
	check.Equal(t, "pause records from --events gc", len(traceJSON.Stop().OfType(record.TypePause)), 0)
}

func TestRecordAndReport(t *testing.T) {
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: harness.FaultFlags()})
	jvm.Favour()
	jvm.PlantFaults()
	dir := harness.SharedDir(t)
	save := func(name, text string) string {
		path := filepath.Join(dir, name)
		harness.Must(t, os.WriteFile(path, []byte(text), 0o644))
		return path
	}
	path := save("incident.jsonl", "precious")
	args := []string{"record", "-p", strconv.Itoa(jvm.PID), "-i", "250ms", "-o", path}
	requireRefusal(t, harness.Run(t, args...), 1, `exists.*--force`)
	check.Equal(t, "the file that was there", harness.FileText(t, path), "precious")

	recorder := harness.Spawn(t, harness.Command(t, append(args, "--force")...))
	harness.Eventually(t, "samples to be flushed", func() bool { return strings.Count(harness.FileText(t, path), `{"type":"sample"`) >= 6 })
	check.Equal(t, "result of record", recorder.Interrupt(), harness.Result{})
	jvm.Signal(syscall.SIGKILL) // Its faults would slow the reports.
	text := harness.FileText(t, path)
	summary := harness.Parse(t, text).Summary(t, jvm.PID)
	check.Finding(t, summary, record.AllocatingThread, harness.AllocatingThread)

	whole := runAsNobody(t, "report", path)
	check.Equal(t, "exit status", whole.Code, 0)
	check.Equal(t, "stderr", whole.Stderr, "")
	for _, finding := range summary.Findings {
		check.Text(t, strings.Join(strings.Fields(whole.Stdout), " "), finding.Text)
	}
	check.Equal(t, "report with CRLF and a BOM", harness.Run(t, "report", save("windows.jsonl", "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))), whole)

	end := strings.Index(text, `{"type":"summary"`)
	for name, damaged := range map[string]string{"no_summary": text[:end], "cut_off": text[:end+100]} {
		report := harness.Run(t, "report", save(name+".jsonl", damaged))
		check.Equal(t, "exit status with "+name, report.Code, 0)
		check.Equal(t, "report with "+name, report.Stdout, whole.Stdout)
		check.Text(t, report.Stderr, "warning")
	}
	requireRefusal(t, harness.Run(t, "report", save("newer.jsonl", strings.Replace(text, `"format":1`, `"format":9`, 1))), 1, `format 9.*upgrade`)
}

func TestControlCharactersAreEscaped(t *testing.T) {
	testenv.NeedRoot(t)
	const hostile = "\x1b]0;owned\a\r\nforged-line\u009b2J\u202e"
	options := harness.JarOptions(t, "app\x1b[2J\r.jar")
	jvm := harness.DefaultJDK(t).Start(t, options)
	pid := strconv.Itoa(jvm.PID)
	jvm.Call("Crew.start", "thread"+hostile)

	stat := harness.Spawn(t, harness.Command(t, "stat", "-p", pid, "--threads", "-i", "100ms"))
	trace := harness.Spawn(t, harness.Command(t, "trace", "-p", pid, "--events", "all"))
	watch := jvm.Watch("--events", "all")
	stat.Stdout.AwaitLine("app")
	harness.Eventually(t, "trace to attach", func() bool {
		jvm.Call("java.lang.System.gc")
		return strings.Contains(trace.Stdout.String(), "System.gc()")
	})
	// A class name may hold anything but ".;[/".
	jvm.Call("Plugins.defineOn", "thread"+hostile, "Class\x1bc\r\nforged-line", 1)
	jvm.Call("Crew.burn", "thread"+hostile, 700)
	check.Equal(t, "the name in JSON", harness.ThreadNamed(t, &watch.Stop().Summary(t, jvm.PID).Period, "thread"+hostile).Name, "thread"+hostile)
	path := filepath.Join(t.TempDir(), "hostile.jsonl")
	harness.Must(t, os.WriteFile(path, []byte(watch.Stdout.All()), 0o644))

	for command, c := range map[string]struct {
		result harness.Result
		shows  string
	}{
		"ps":     {harness.Run(t, "ps", "-p", pid), `app\x1b[2J`},
		"stat":   {stat.Interrupt(), `thread\x1b]0;`},
		"trace":  {trace.Interrupt(), `Class\x1bc`},
		"report": {harness.Run(t, "report", path), `thread\x1b]0;`},
	} {
		text := c.result.Stdout + c.result.Stderr
		check.Text(t, text, c.shows)
		if strings.Contains(text, "\nforged-line") || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Errorf("%s prints a control character:\n%q", command, text)
		}
	}
}

func TestDemoGivesFindings(t *testing.T) {
	testenv.NeedRoot(t)
	argv := harness.DefaultJDK(t).Argv(t, harness.Options{Flags: []string{"-XX:+UseSerialGC"}, Main: "Demo", Args: []string{"3"}, Wrap: harness.FavouredCgroup(t).Wrap()})
	result := harness.Run(t, append([]string{"stat", "--full", "--"}, argv...)...)
	check.Equal(t, "exit status", result.Code, 0)
	check.Text(t, strings.Join(strings.Fields(result.Stderr), " "),
		"Thread "+harness.HotThread+" ", "waiting for "+harness.LateThread+" in Demo$Ledger.sum", "requested by "+harness.DumpRequester,
		"Demo.retry", "Demo$Account.deposit (Demo.java:", "Take the locks in one order")
}
