package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/viewtest"
)

// writePage turns a recording into a page, and returns its path.
func writePage(t *testing.T, recording string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run")
	harness.Must(t, os.WriteFile(path+".jsonl", []byte(recording), 0o644))
	if got := harness.Run(t, "report", path+".jsonl", "--html", path+".html"); got.Code != 0 {
		t.Fatalf("report --html: %+v", got)
	}
	return path + ".html"
}

// madeUp returns a recording of JVMs that pause once a second.
func madeUp(t *testing.T, jvms, seconds int) string {
	var recording strings.Builder
	w := record.NewWriter(&recording)
	harness.Must(t, w.Write(viewtest.Header()))
	for pid := range jvms {
		j := viewtest.NewJVM(w, pid+1, "service-"+strconv.Itoa(pid))
		j.Workers = 1
		for second := range seconds {
			if second == seconds/3 {
				j.Pause(654e6, 0)
			}
			j.Pause(0, 3e6)
			j.Sample()
		}
		j.Exit()
	}
	harness.Must(t, w.Flush())
	return recording.String()
}

func TestHTMLReportOfPlantedFaults(t *testing.T) {
	harness.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: append(harness.FaultFlags(), "-Xmx128m")})
	jvm.PlantFaults()
	jvm.Call("Names.awkward")
	watch := jvm.Watch("-i", "250ms")
	jvm.Call("Faults.collectDuringLoop", 5)
	records := watch.Stop()
	jvm.Signal(syscall.SIGKILL)
	b := newBrowser(t)
	b.open(writePage(t, watch.Stdout.All()), 1280, 800)

	if found := b.text(".findings"); !regexp.MustCompile(`Slow safepoint[^;]*` + harness.LateThread).MatchString(found) {
		t.Errorf("the findings are %q", found)
	}
	for _, drawn := range []string{"cpu .area", "cpu .limit", "pools .area", "heap .area", "heap .dot", "allocation .area", "classes .line", "pauses .sync", "pauses .gc"} {
		if a := b.locate("[data-chart=" + strings.Replace(drawn, " ", "] svg ", 1)); a.Width < 300 {
			t.Errorf("%s covers only %+v", drawn, a)
		}
	}
	longest := units.Duration(*records.Summary(t, jvm.PID).Pauses.Max)
	if row := b.text(".longest tbody tr"); !strings.Contains(row, longest) {
		t.Errorf("the longest pause is %s, but the table starts %q", longest, row)
	}

	names := b.texts(".threads td:first-child")
	for _, name := range []string{"</script><img src=x onerror=alert(1)>", "注文処理-ワーカー", `evil\x1b[2J\nname`} {
		if !slices.Contains(names, name) || len(b.texts("img")) > 0 {
			t.Errorf("no thread %q, as text, among %q", name, names)
		}
	}
	b.click(".threads th:last-child")
	if first := b.text(".threads td"); !strings.HasPrefix(first, harness.AllocatingThread) {
		t.Errorf("sorted by allocation, the first thread is %q", first)
	}
	b.click(".threads th:first-child")
	b.click(".threads th:first-child")
	if names = b.texts(".threads td:first-child"); names[0] != "注文処理-ワーカー" {
		t.Errorf("sorted by name, downwards, the threads are %q", names)
	}
	if pdf := browse(b, chromedp.PrintToPDF()); !bytes.HasPrefix(pdf, []byte("%PDF")) {
		t.Errorf("printing gave %.20q", pdf)
	}
}

func TestHTMLZoomAndHover(t *testing.T) {
	b := newBrowser(t)
	b.open(writePage(t, madeUp(t, 2, 60)), 1280, 800)
	if sections := b.texts(".index a"); len(sections) != 2 || len(b.texts(".jvm [data-chart=cpu]")) != 2 {
		t.Errorf("the index has %q", sections)
	}
	const whole, pauses = "09:30:00 to 09:31:00 (60 s)", "#jvm-1 [data-chart=pauses] svg"
	if got := b.text(".period"); got != whole {
		t.Errorf("the period is %q", got)
	}
	before := b.locate(pauses + " .sync")
	b.drag(pauses, 0.3, 0.5)
	axis := b.texts(pauses + " .time")
	if len(axis) < 3 || axis[0] < "09:30:15" || axis[len(axis)-1] > "09:30:29" || !slices.Equal(axis, b.texts("#jvm-1 [data-chart=heap] .time")) {
		t.Errorf("after the drag the axis is %q, and the heap's should be the same", axis)
	}
	b.click("#jvm-1 .controls button:nth-of-type(3)")
	if got := b.text(".period"); got != whole || b.locate(pauses+" .sync").Width != before.Width {
		t.Errorf("after Show all the period is %q", got)
	}

	b.click("#jvm-1 .longest td button")
	b.hover(pauses, 0.525)
	if tip := b.text(".tip"); !strings.Contains(tip, "paused 654 ms") || !strings.Contains(tip, viewtest.LateThread) {
		t.Errorf("zoomed to the longest pause, the tip says %q", tip)
	}
	b.click(".index tr:last-child a")
	b.hover("#jvm-2 [data-chart=cpu] svg", 0.5)
	if tip := b.text("#jvm-2 .tip"); !strings.Contains(tip, "GC0.14") {
		t.Errorf("over the CPU chart, the tip says %q", tip)
	}
}

func TestHTMLShowsProgressOnATerminal(t *testing.T) {
	term := newTerminal(t, harness.NewNamespace(t), 80, 24)
	path := filepath.Join(t.TempDir(), "run")
	harness.Must(t, os.WriteFile(path, []byte(madeUp(t, 1, 10)), 0o644))
	// The recording goes on, with empty lines, until the terminal's input ends.
	term.run(`clear; { cat %s; while read -r _; do echo; done; } | jvmsight report - --html %[1]s.html; echo "status $?"`, path)
	harness.Eventually(t, "progress", func() bool {
		term.press("Enter")
		return strings.Contains(term.styled(), "reading the recording: ")
	})
	term.press("C-d")
	term.await(`^status 0$`)
}

func TestHTMLOverwritesNothingUnasked(t *testing.T) {
	page := writePage(t, madeUp(t, 1, 2))
	recording := strings.TrimSuffix(page, ".html") + ".jsonl"
	for want, args := range map[string][]string{
		"add --force":                {recording, "--html", page},
		"the recording itself":       {recording, "--html", recording, "--force"},
		"not a jvmsight header":      {page, "--html", page + ".2"},
		"the name of a recording":    {page, "--html", recording, "--force"},
		"create its directory":       {recording, "--html", page + ".d/page.html"},
		"free some space":            {recording, "--html", "/dev/full"},
		"leave out --json":           {recording, "--html", page, "--json"},
		"needs the name":             {recording, "--html", ""},
		"report takes one recording": {"--html", recording},
	} {
		if got := harness.Run(t, append([]string{"report"}, args...)...); got.Code == 0 || !strings.Contains(got.Stderr, want) {
			t.Errorf("report %q: want %q, got %+v", args, want, got)
		}
	}
	written, err := os.ReadFile(page)
	harness.Must(t, err)
	if got := harness.Run(t, "report", recording, "--html", "-"); got.Stdout != string(written) || got.Stderr != "" {
		t.Errorf("the page or its recording changed: %s", got.Stderr)
	}
}
