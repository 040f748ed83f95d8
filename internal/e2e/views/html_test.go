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

// written returns what a function writes.
func written(t *testing.T, write func(record.Sink)) string {
	var text strings.Builder
	w := record.NewWriter(&text)
	harness.Must(t, w.Write(viewtest.Header()))
	write(w)
	harness.Must(t, w.Flush())
	return text.String()
}

// madeUp returns a recording of JVMs that pause once a second. A third of the way
// through, one thread holds a pause up, and is busy for that second only.
func madeUp(t *testing.T, jvms, seconds int) string {
	return written(t, func(w record.Sink) {
		for pid := range jvms {
			j := viewtest.NewJVM(w, pid+1, "service-"+strconv.Itoa(pid))
			j.Workers = 1
			for second := range seconds {
				stacks := []record.StackSample{viewtest.Stack(10, "web-1", "Shop.main", "Shop.price")}
				var busy []record.Thread
				if second == seconds/3 {
					j.Pause(654e6, 0)
					stacks = append(stacks, viewtest.Stack(60, "auditor", "Shop.main", "Ledger.sum"))
					busy = append(busy, viewtest.Thread(77, "auditor", record.RoleApplication, 700e6))
				}
				j.Pause(0, 3e6)
				j.Stacks(stacks...)
				j.Sample(func(s *record.Sample) { s.Threads = append(s.Threads, busy...) })
			}
			j.Exit()
		}
	})
}

func TestHTMLReportOfPlantedFaults(t *testing.T) {
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: append(harness.FaultFlags(), "-Xmx128m")})
	jvm.PlantFaults()
	jvm.Call("Names.awkward")
	watch := jvm.Watch("-i", "250ms", "--stack-rate", "19")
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
	for _, drawn := range []string{"cpu .area", "cpu .limit", "pools .area", "heap .area", "heap .dot", "memory .area", "states-1 .area", "allocation .area", "classes .line", "pauses .sync", "pauses .gc"} {
		if a := b.Locate("[data-chart=" + strings.Replace(drawn, " ", "] svg ", 1)); a.Width < 300 {
			t.Errorf("%s covers only %+v", drawn, a)
		}
	}
	longest := units.Duration(*records.Summary(t, jvm.PID).Pauses.Max)
	if row := b.Text(".longest tbody tr"); !strings.Contains(row, longest) {
		t.Errorf("the longest pause is %s, but the table starts %q", longest, row)
	}

	if methods := b.Texts(".methods td:first-child"); len(methods) == 0 || !strings.HasPrefix(b.Text(".flame-status"), "allTotal: ") {
		t.Errorf("the hottest methods are %q, and the flame graph says %q", methods, b.Text(".flame-status"))
	}
	if pools := b.Texts(".pools td:first-child"); len(slices.Compact(slices.Sorted(slices.Values(pools)))) != len(pools) || !slices.Contains(pools, "VM Thread") {
		t.Errorf("each pool should have one row: %q", pools)
	}
	// Sums over a part that touches every interval are the summary's.
	const summed = ":is(.threads, .states, .causes, .collectors) td.n"
	whole := slices.Sorted(slices.Values(b.Texts(summed)))
	b.Run("allSections[0].zoom(allSections[0].whole.from + 0.01, allSections[0].whole.to)")
	if part := slices.Sorted(slices.Values(b.Texts(summed))); len(b.Texts(".scope")) == 0 || !slices.Equal(nonZero(part), nonZero(whole)) {
		t.Errorf("the figures for the whole are\n%q, but summed again\n%q", whole, part)
	}
	b.Click("[aria-label='Show all']")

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

func nonZero(figures []string) []string {
	return slices.DeleteFunc(slices.Clone(figures), func(f string) bool { return strings.Trim(f, "0.% B-") == "" })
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
	want, err := os.ReadFile(page)
	harness.Must(t, err)
	if got := harness.Run(t, "report", recording, "--html", "-"); got.Stdout != string(want) || got.Stderr != "" {
		t.Errorf("the page or its recording changed: %s", got.Stderr)
	}
}
