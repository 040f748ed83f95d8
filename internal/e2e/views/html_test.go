package views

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
	"jvmsight/internal/e2e/harness/browser"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
	"jvmsight/internal/units"
	"jvmsight/internal/view/viewtest"
)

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
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: append(harness.FaultFlags(), "-Xmx128m")})
	jvm.PlantFaults()
	jvm.Call("Names.awkward")
	watch := jvm.Watch("-i", "250ms")
	watch.Favour()
	jvm.Favour()
	jvm.Call("Faults.collectDuringLoop", 5)
	records := watch.Stop()
	jvm.Signal(syscall.SIGKILL)
	b := browser.New(t)
	b.Open(browser.WritePage(t, watch.Stdout.All()), 1280, 800)

	if found := b.Text(".findings"); !regexp.MustCompile(`Slow safepoint[^;]*` + harness.LateThread).MatchString(found) {
		t.Errorf("the findings are %q", found)
	}
	for _, drawn := range []string{"cpu .area", "cpu .limit", "pools .area", "heap .area", "heap .dot", "allocation .area", "classes .line", "pauses .sync", "pauses .gc"} {
		if a := b.Locate("[data-chart=" + strings.Replace(drawn, " ", "] svg ", 1)); a.Width < 300 {
			t.Errorf("%s covers only %+v", drawn, a)
		}
	}
	longest := units.Duration(*records.Summary(t, jvm.PID).Pauses.Max)
	if row := b.Text(".longest tbody tr"); !strings.Contains(row, longest) {
		t.Errorf("the longest pause is %s, but the table starts %q", longest, row)
	}

	names := b.Texts(".threads td:first-child")
	for _, name := range []string{"</script><img src=x onerror=alert(1)>", "注文処理-ワーカー", `evil\x1b[2J\nname`} {
		if !slices.Contains(names, name) || len(b.Texts("img")) > 0 {
			t.Errorf("no thread %q, as text, among %q", name, names)
		}
	}
	b.Click(".threads th:last-child")
	if first := b.Text(".threads td"); !strings.HasPrefix(first, harness.AllocatingThread) {
		t.Errorf("sorted by allocation, the first thread is %q", first)
	}
	b.Click(".threads th:first-child")
	b.Click(".threads th:first-child")
	if names := b.Texts(".threads td:first-child"); names[0] != "注文処理-ワーカー" {
		t.Errorf("sorted by name, downwards, the threads are %q", names)
	}
	if pdf := browser.Do(b, chromedp.PrintToPDF()); !bytes.HasPrefix(pdf, []byte("%PDF")) {
		t.Errorf("printing gave %.20q", pdf)
	}
}

func TestHTMLZoomAndHover(t *testing.T) {
	b := browser.New(t)
	b.Open(browser.WritePage(t, madeUp(t, 2, 60)), 1280, 800)
	if sections := b.Texts(".index a"); len(sections) != 2 || len(b.Texts(".jvm [data-chart=cpu]")) != 2 {
		t.Errorf("the index has %q", sections)
	}
	const whole, pauses = "09:30:00 to 09:31:00 (60 s)", "#jvm-1 [data-chart=pauses] svg"
	if got := b.Text(".period"); got != whole {
		t.Errorf("the period is %q", got)
	}
	before := b.Locate(pauses + " .sync")
	b.Drag(pauses, 0.3, 0.5)
	axis := b.Texts(pauses + " .time")
	if len(axis) < 3 || axis[0] < "09:30:15" || axis[len(axis)-1] > "09:30:29" || !slices.Equal(axis, b.Texts("#jvm-1 [data-chart=heap] .time")) {
		t.Errorf("after the drag the axis is %q, and the heap's should be the same", axis)
	}
	b.Click("#jvm-1 .controls button:nth-of-type(3)")
	if got := b.Text(".period"); got != whole || b.Locate(pauses+" .sync").Width != before.Width {
		t.Errorf("after Show all the period is %q", got)
	}

	b.Click("#jvm-1 .longest td button")
	b.Hover(pauses, 0.525)
	if tip := b.Text(".tip"); !strings.Contains(tip, "paused 654 ms") || !strings.Contains(tip, viewtest.LateThread) {
		t.Errorf("zoomed to the longest pause, the tip says %q", tip)
	}
	b.Click(".index tr:last-child a")
	b.Hover("#jvm-2 [data-chart=cpu] svg", 0.5)
	if tip := b.Text("#jvm-2 .tip"); !strings.Contains(tip, "GC0.14") {
		t.Errorf("over the CPU chart, the tip says %q", tip)
	}
}

func TestHTMLShowsProgressOnATerminal(t *testing.T) {
	term := harness.NewTerminal(t, harness.NewNamespace(t), 80, 24)
	path := filepath.Join(t.TempDir(), "run")
	harness.Must(t, os.WriteFile(path, []byte(madeUp(t, 1, 10)), 0o644))
	// The recording goes on, with empty lines, until the terminal's input ends.
	term.Run(`clear; { cat %s; while read -r _; do echo; done; } | jvmsight report - --html %[1]s.html; echo "status $?"`, path)
	harness.Eventually(t, "progress", func() bool {
		term.Press("Enter")
		return strings.Contains(term.Styled(), "reading the recording: ")
	})
	term.Press("C-d")
	term.Await(`^status 0$`)
}

func TestHTMLOverwritesNothingUnasked(t *testing.T) {
	page := browser.WritePage(t, madeUp(t, 1, 2))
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
