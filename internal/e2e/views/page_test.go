package views

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/browser"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/html"
	"jvmsight/internal/view/viewtest"
)

// reportPage drives the HTML report.
type reportPage struct {
	*browser.Browser
	t *testing.T
	// three is the page of three JVMs that madeUp describes.
	three string
}

func TestHTMLPage(t *testing.T) {
	chromium, three := browser.New(t), browser.WritePage(t, madeUp(t, 3, 60))
	for name, test := range map[string]func(reportPage){
		"zoom": zoomingChangesTables, "filter": findOneOfManyThreads, "phone": readOnAPhone, "bursts": meanOfBursts,
		"heap": heapDropsAtTheCollection, "formats": figuresAreSpeltAsInGo, "print": printOnPaper, "legends": legendsTellThreadsApart,
		"keyboard": useOnlyTheKeyboard, "bar": chooseAPauseAndScroll, "trouble": troubleIsShown,
	} {
		t.Run(name, func(t *testing.T) { test(reportPage{chromium.For(t), t, three}) })
	}
}

// write returns the path of a page about one JVM, whose life must end with its summary.
func (p reportPage) write(life func(*viewtest.JVM)) string {
	p.t.Helper()
	report := html.NewReport()
	life(viewtest.NewJVM(report, 4242, "checkout"))
	var page strings.Builder
	_, err := report.WriteTo(&page)
	harness.Must(p.t, err)
	path := filepath.Join(p.t.TempDir(), "report.html")
	harness.Must(p.t, os.WriteFile(path, []byte(page.String()), 0o644))
	return path
}

// seen returns the text of each match that takes room on the screen, with "|" between its children's.
func (p reportPage) seen(selector string) []string {
	p.t.Helper()
	return browser.Do(p.Browser, chromedp.Evaluate[[]string](fmt.Sprintf(`[...document.querySelectorAll(%q)]
		.filter(e => e.getBoundingClientRect().height > 1)
		.map(e => e.children.length ? [...e.children].filter(c => !c.hidden).map(c => c.textContent).join("|") : e.textContent)`, selector)))
}

// expect requires the first matches on the screen to start with some texts.
func (p reportPage) expect(selector string, want ...string) {
	p.t.Helper()
	got := p.seen(selector)
	if len(got) < len(want) || !slices.EqualFunc(got[:len(want)], want, strings.HasPrefix) {
		p.t.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

func (p reportPage) expectTip(texts ...string) {
	p.t.Helper()
	tip := strings.Join(p.seen(".tip"), "")
	for _, want := range texts {
		if !strings.Contains(tip, want) {
			p.t.Errorf("the tip says %q, want %q", tip, want)
		}
	}
}

func (p reportPage) expectFocus(selector string) {
	p.t.Helper()
	if p.Run(fmt.Sprintf("document.activeElement.matches(%q)", selector)) != "true" {
		p.t.Errorf("the focus is on %.100s, want %s", p.Run("document.activeElement.outerHTML"), selector)
	}
}

func chart(id string) string { return "[data-chart=" + id + "] svg" }

// share returns how far across a chart a share of its period is.
func (p reportPage) share(ofPeriod float64) float64 {
	const left, right = 68, 12
	width := p.Locate(".plot").Width
	return (left + ofPeriod*(width-left-right)) / width
}

func zoomingChangesTables(p reportPage) {
	p.Open(p.three, 1280, 800)
	const one = "#jvm-1 "
	p.expect(one+".period", "09:30:00 to 09:31:00 (60.0 s)")
	whole := p.seen(one + "tr, .flame-status")
	p.Drag(chart("pauses"), p.share(19.2/60), p.share(22.8/60))
	if axis := p.Texts(one + chart("pauses") + " .time"); len(axis) < 3 || axis[0] < "09:30:19" || !slices.Equal(axis, p.Texts(one+chart("heap")+" .time")) {
		p.t.Errorf("after the drag the axis is %q, and the heap's should be the same", axis)
	}
	p.expect(one+".threads .scope", "09:30:19.000 to 09:30:23.000 (4.00 s)")
	p.expect(one+".threads tbody tr", "auditor|77|application|18%|700 ms", "GC Thread#0|901|gc|14%|560 ms")
	p.expect(one+".pools tbody tr", "auditor|application|0|41%|700 ms")
	p.expect(one+".causes tbody tr", "GC: G1 Evacuation Pause|G1CollectForAllocation|5|666 ms|654 ms|654 ms")
	p.expect(one+".percentiles tbody tr", "All pauses|4|663 ms|3.00 ms|654 ms")
	p.expect(one+".longest tbody tr", "09:30:20.704|654 ms|654 ms|GC: G1 Evacuation Pause|waited 654 ms for report-builder")
	p.expect(one+".flame-status", "all|Total: 100 samples")
	p.expect(one+".methods tbody tr", "Ledger.sum|60%|60%", "Shop.price|40%|40%", "Shop.main|0%|100%")

	p.Click("[aria-label=Later]")
	p.expect(one+".threads tbody tr", "GC Thread#0")
	p.expect(one+".methods tbody tr", "Shop.price|100%")
	p.expect(one+".longest tbody td:nth-child(2)", "3.00 ms")
	p.Click("[aria-label='Show all']")
	if got := p.seen(one + "tr, .flame-status"); !slices.Equal(got, whole) || len(p.seen(".scope")) > 0 {
		p.t.Errorf("after Show all the page has %q, want %q", got, whole)
	}
}

func manyThreads(j *viewtest.JVM) {
	j.Workers = 320
	j.Pause(300e6, 4e6)
	j.Stacks(viewtest.ShopStacks()...)
	j.Sample()
	j.Sample()
	j.Finish()
}

func findOneOfManyThreads(p reportPage) {
	const rows, wanted = ".threads tbody tr", viewtest.WorkerPrefix + "287"
	path := p.write(manyThreads)
	// A link to a text searches as the browser's find does.
	p.Open(path+"#:~:text=worker%2D287", 1280, 800)
	harness.Eventually(p.t, "the row that was found", func() bool {
		return slices.ContainsFunc(p.seen(rows), func(row string) bool { return strings.HasPrefix(row, wanted) })
	})
	p.Click(".threads .more")
	if shown := p.seen(rows); len(shown) != 10 {
		p.t.Errorf("folded, the table has %q", shown)
	}
	p.Click(".threads .filter")
	p.Press(" 287 WORKER")
	p.expect(rows, wanted)
	p.expect(".threads .shown", "1 of 322 rows.")
	p.Click("[aria-label='Zoom in']")
	p.expect(".threads .shown", "1 of 322 rows.")
}

func readOnAPhone(p reportPage) {
	p.Open(p.three, 390, 800, chromedp.EmulateMobile, chromedp.EmulateTouch)
	if width := p.Run("document.documentElement.scrollWidth"); width != "390" {
		p.t.Errorf("the page is %s wide", width)
	}
	broken := p.Run(`[...document.querySelectorAll(":is(nav, #jvm-1) :is(td, td a, li *, .key)")].flatMap(e => [...e.childNodes]).filter(n => n.nodeType === Node.TEXT_NODE)
		.flatMap(n => [...n.data.matchAll(/\w+/g)].filter(word => {
			const range = new Range();
			range.setStart(n, word.index);
			range.setEnd(n, word.index + word[0].length);
			return range.getClientRects().length > 1;
		}))`)
	if broken != "" {
		p.t.Errorf("these words are broken: %s", broken)
	}
	if p.Run(`[...document.querySelectorAll(":is(nav, #jvm-1) .scroll")].some(e => e.scrollWidth > e.clientWidth)`) != "false" {
		p.t.Error("a table runs off the edge")
	}
	p.Click(".longest td a")
	if bar := p.Locate(".controls"); bar.Height > 50 || p.Run(`(e => e.scrollWidth > e.clientWidth)(document.querySelector(".period"))`) != "false" {
		p.t.Errorf("the bar covers %+v, or has no room for its period", bar)
	}
	for _, tap := range []struct {
		chart, want string
		at          float64
	}{{"cpu", "GC0.14", 0.05}, {"threads", "GC Thread#00.14", 0.4}, {"pauses", "paused 654 ms", 0.5}, {"heap", "committed768 MiB", 0.99}} {
		p.Tap(chart(tap.chart), p.share(tap.at))
		p.expectTip(tap.want)
		if tip := p.Locate(".tip"); tip.X < 0 || tip.X+tip.Width > 390 {
			p.t.Errorf("the tip of %s is at %+v", tap.chart, tip)
		}
	}
}

// meanOfBursts has a thread that works for one second in nine, and is last of 18 in the others.
func meanOfBursts(p reportPage) {
	p.Open(p.write(func(j *viewtest.JVM) {
		for second := range 3600 {
			j.Sample(func(s *record.Sample) {
				for i := range s.Threads {
					s.Threads[i].CPU = 5e6
				}
				cpu := 100 * time.Microsecond
				if second%9 == 0 {
					cpu = 62 * time.Millisecond
				}
				s.Threads = append(s.Threads, viewtest.Thread(77, "bursts", record.RoleApplication, cpu))
			})
		}
		j.Finish()
	}), 1024, 800)
	p.Hover(chart("threads"), 0.5)
	p.expectTip("over 9.00 s", "bursts0.007")
}

func heapDropsAtTheCollection(p reportPage) {
	p.Open(p.write(func(j *viewtest.JVM) {
		for second, used := range []int64{480, 210, 300} {
			if second == 1 {
				j.Pause(0, 750e6) // From 500 MiB to 200, at 1.8 s.
			}
			j.Sample(func(s *record.Sample) { s.Heap.UsedBytes = new(used << 20) })
		}
		j.Finish()
	}), 1280, 800)
	p.Drag(chart("heap"), p.share(1.2/3), p.share(1.95/3))
	for at, want := range map[int]string{1250: "true", 1790: "true", 1810: "false", 1940: "false"} {
		filled := p.Run(fmt.Sprintf(`(({svg, frame}) => svg.querySelector(".area").isPointInFill(new DOMPoint(frame.x(%d), frame.y(470 << 20))))(
			allSections[0].plot.figures.find(f => f.chart.id === "heap"))`, at))
		if filled != want {
			p.t.Errorf("that the heap is over 470 MiB at %d ms is %s", at, filled)
		}
	}
}

func figuresAreSpeltAsInGo(p reportPage) {
	p.Open(p.write(func(j *viewtest.JVM) {
		j.Pause(0, 121487*time.Microsecond)
		j.Sample()
		j.Finish()
	}), 1280, 800)
	p.Hover(chart("pauses"), p.share(0.1))
	p.expectTip("paused 121 ms")
	p.expect(".longest td:nth-child(2)", "121 ms")

	values, random := []int64{0, 1, 999, 1000, 1023, 1152, 9995, 999499, 999500, 120500000, 121500000, 1005000000, 1125000000, 600e9, 10800e9}, rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		round := int64(1)
		for range random.IntN(11) {
			round *= 10
		}
		values = append(values, random.Int64N(20000)*round)
	}
	list, err := json.Marshal(values)
	harness.Must(p.t, err)
	got := strings.Split(p.Run(string(list)+`.map(v => [duration(v / 1e6), bytes(v), count(v), percent(v % 2000 / 2000)].join(" ")).join("\n")`), "\n")
	for i, v := range values {
		want := strings.Join([]string{units.Duration(time.Duration(v)), units.Bytes(v), units.Count(v), units.Percent(float64(v%2000) / 2000)}, " ")
		if got[i] != want {
			p.t.Fatalf("the page spells %d as %q, want %q", v, got[i], want)
		}
	}
}

func printOnPaper(p reportPage) {
	p.Open(p.write(manyThreads), 700, 1000)
	p.Emulate("print")
	defer p.Emulate("")
	if controls := p.seen("button, input"); len(controls) > 0 {
		p.t.Errorf("paper has the controls %q", controls)
	}
	p.expect(".threads thead tr", "Name|Tid|Role|Of a core")
	p.expect(".threads .shown", "10 of 322 rows.")
	// A browser repeats headings only if they are a header group outside any scroller, and leaves their buttons blank.
	repeats := `[...document.querySelectorAll("thead")].every(e => getComputedStyle(e).display === "table-header-group" &&
		getComputedStyle(e.closest(".scroll")).overflow === "visible" && !e.querySelector("button"))`
	if p.Run(repeats) != "true" || p.Run("document.documentElement.scrollWidth") != "700" {
		p.t.Error("headings will not be on every page, or a table is wider than the paper")
	}
}

func legendsTellThreadsApart(p reportPage) {
	long := strings.Repeat("org.example.messaging.", 9) + "Listener-"
	p.Open(p.write(func(j *viewtest.JVM) {
		j.Sample(func(s *record.Sample) {
			for i, name := range []string{long + "a", long + "b", "twin", "twin"} {
				s.Threads = append(s.Threads, viewtest.Thread(10+i, name, record.RoleApplication, time.Duration(9-i)*1e8))
			}
		})
		j.Finish()
	}), 390, 800)
	const short = "org.example.messaging.org.ex…example.messaging.Listener-"
	p.expect("[data-chart=threads] .key", short+"a", short+"b", "twin (tid 12)", "twin (tid 13)", "GC Thread#0")
	if p.Run(`[...document.querySelectorAll(".key")].some(e => e.scrollWidth > e.clientWidth)`) != "false" {
		p.t.Error("a legend cuts a name off")
	}
	names := map[string]string{}
	keys := `[...document.querySelectorAll(":is([data-chart=threads], [data-chart=pools]) .key")].map(e => getComputedStyle(e, "::before").backgroundColor + "=" + e.textContent).join("\n")`
	for key := range strings.SplitSeq(p.Run(keys), "\n") {
		colour, name, _ := strings.Cut(key, "=")
		for otherColour, other := range names {
			if (other == name) != (otherColour == colour) {
				p.t.Errorf("%s is %s, and %s is %s", name, colour, other, otherColour)
			}
		}
		names[colour] = name
	}
}

func useOnlyTheKeyboard(p reportPage) {
	p.Open(p.three, 1280, 800)
	tabTo := func(selector string) {
		for range 60 {
			p.Press(kb.Tab)
			if p.Run(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
				return
			}
		}
		p.t.Fatalf("Tab does not reach %s", selector)
	}
	tabTo(".index a")
	p.Press(kb.Enter)
	p.expectFocus("#jvm-1")
	tabTo(chart("cpu"))
	p.Press(kb.ArrowRight + kb.ArrowRight)
	p.expectTip("09:30:02, over 1.00 s", "GC0.14")
	p.Press(kb.End + kb.Enter)
	p.expect(".period", "09:30:30 to 09:31:00")
	p.Run(`document.querySelector("[aria-label='Show all']").focus()`)
	p.Press(kb.Enter)
	p.expect(".period", "09:30:00 to 09:31:00")
	p.expectFocus("[aria-label='Show all']")
	tabTo(".threads th span")
	p.Press(kb.Enter)
	p.expect(".threads tbody tr", "auditor")
	tabTo(".longest td a")
	p.Press(kb.Enter)
	p.expectFocus(chart("pauses"))
	p.expectTip("paused 654 ms")
	p.Press(kb.ArrowRight)
	p.expectTip("09:30:20.757, paused 3.00 ms")
	p.Press(kb.Escape)
	p.expect(".period", "09:30:00 to 09:31:00")
}

func chooseAPauseAndScroll(p reportPage) {
	p.Open(p.three, 1280, 800)
	p.Click(".longest td a")
	p.expectTip("paused 654 ms", viewtest.LateThread)
	p.expect("tr.chosen", "09:30:20.704|654 ms")
	mark, pause := p.Locate(chart("pauses")+" .chosen"), p.Locate(chart("pauses")+" .sync")
	if middle := mark.X + mark.Width/2; mark.Width > pause.Width/4 || middle < pause.X || middle > pause.X+pause.Width {
		p.t.Errorf("the mark is at %+v, and the pauses at %+v", mark, pause)
	}
	const atTop = `document.elementFromPoint(300, 8).closest(".controls")`
	for i := range 3 {
		p.Locate("#jvm-" + strconv.Itoa(i+1) + " .threads")
		if got, want := p.Run(atTop+`?.querySelector(".where").textContent`), fmt.Sprintf("All JVMsservice-%dpid %d", i, i+1); got != want {
			p.t.Errorf("the bar says %q, want %q", got, want)
		}
	}
	p.Click("#jvm-3 .controls a")
	p.expectFocus("#index")
	if top := p.Run(`document.querySelector("#index").getBoundingClientRect().top >= 0`); top != "true" {
		p.t.Error("the index is out of view")
	}
}

// troubled has 12 of 16 workers blocked from 09:30:10 to 09:30:20, while stalls come. Its direct buffers grow until it is killed.
func troubled(j *viewtest.JVM) {
	for second := range int64(40) {
		jammed := second >= 10 && second < 20
		j.Sample(func(s *record.Sample) {
			states, stalls := record.States{Running: 2e9, Idle: 14e9}, record.StallSum{}
			if jammed {
				states, stalls = record.States{Running: 1e9, Blocked: 12e9, IO: 3e9}, record.StallSum{Count: 3, Total: 500e6}
			}
			s.Waits = &record.Waits{Observed: time.Second}
			s.ThreadPools = []record.ThreadPool{{Name: viewtest.WorkerPool, Role: record.RoleApplication, States: &states}}
			s.Stalls = &record.Stalls{StallSum: stalls, Kinds: []record.StallsOfKind{{Kind: record.StallAllocation, StallSum: stalls}}}
			s.Memory = &record.ProcessMemory{ResidentBytes: (600 + 10*second) << 20, LimitBytes: new(int64(1 << 30))}
			s.Buffers = []record.BufferPool{{Name: record.DirectBuffers, UsedBytes: 10 * second << 20}}
			s.Heap.AfterGCBytes = new(int64(200 << 20))
			s.Collectors = []record.Collector{{Name: "G1 Young Generation", Kind: record.GCYoung, Count: 2, Total: 5e6}}
		})
		switch second {
		case 11:
			j.Write(&record.ThreadDump{Meta: j.Meta(record.TypeThreadDump), Threads: []record.DumpedThread{{
				ThreadRef: record.ThreadRef{TID: 1003, Name: "auditor"}, State: record.StateRunnable, Frames: []*record.Frame{{Method: "Ledger.audit", File: "Ledger.java", Line: 92}},
			}}})
		case 19:
			j.Incident(record.Finding{Kind: record.LockContention, Severity: record.Warning, Text: "Twelve threads waited for the ledger."}, 10*time.Second)
		}
	}
	j.End(record.Ending{Reason: record.ReasonOOMKill})
}

func troubleIsShown(p reportPage) {
	p.Open(p.write(troubled), 1280, 800)
	p.expect(".findings .alarm", "Died|Critical: The JVM was killed by the kernel for lack of memory")
	p.expect(".lane", "Lock contention", "Thread dump", "End")
	for at, want := range map[float64]string{0.45: "09:30:10 to 09:30:20 (10.0 s)|Lock contention|Twelve threads", 0.999: "OOM kill"} {
		p.Hover(chart("incidents"), p.share(at))
		p.expectTip(want)
	}
	for id, want := range map[string]string{
		"memory": "resident750 MiB|direct buffers150 MiB|limit1.00 GiB", "stalls": "stalled0.5", "states-1": "running1|blocked on a lock12|in I/O3",
	} {
		p.Hover(chart(id), p.share(15.5/40))
		p.expectTip(want)
	}
	p.expect(".states tbody tr", viewtest.WorkerPool+"|1.8|3.0|0.8|0.0|10.5")
	p.expect(".collectors tbody tr", "G1 Young Generation|80|200 ms")
	for _, want := range []string{"of 1.00 GiB\n200 MiB after GC", "990 MiBlimit 1.00 GiB\n390 MiB in direct buffers", "5.00 s30 stalls"} {
		if tiles := p.Text(".tiles"); !strings.Contains(tiles, want) {
			p.t.Errorf("the figures are %q, want %q", tiles, want)
		}
	}

	p.Click(".incidents td a")
	p.expect(".period", "09:30:09 to 09:30:21")
	p.expectFocus(chart("incidents"))
	p.expect(".states tbody tr", viewtest.WorkerPool+"|1.2|10.0|2.5|0.0|2.3")
	p.expect(".stalls tbody tr", "allocation|The collector to free memory|30|5.00 s")
	p.expect(".collectors tbody tr", "G1 Young Generation|24|60.0 ms")
	p.Click(".dumps summary")
	if dump := p.Run(`document.querySelector(".dumps").innerText`); !strings.Contains(dump, "of 09:30:12") || !strings.Contains(dump, "Ledger.audit(Ledger.java:92)") {
		p.t.Errorf("the thread dump is %q", dump)
	}
}
