package views

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/browser"
	"jvmsight/internal/record"
	"jvmsight/internal/view/profile"
	"jvmsight/internal/view/viewtest"
)

// flamePage drives a flame graph.
type flamePage struct {
	*browser.Browser
	t *testing.T
}

func (f flamePage) open(width int64, records ...record.Record) {
	f.t.Helper()
	p := profile.New(profile.Options{Event: profile.CPU, Format: profile.HTML})
	for _, r := range records {
		harness.Must(f.t, p.Write(r))
	}
	var page strings.Builder
	harness.Must(f.t, p.Render(&page))
	path := filepath.Join(f.t.TempDir(), "flame.html")
	harness.Must(f.t, os.WriteFile(path, []byte(page.String()), 0o644))
	f.Open(path, width, 700)
}

// at returns the point at a share of the graph's width, in a row.
func (f flamePage) at(share float64, row int) (x, y float64) {
	a := f.Locate(".flame canvas")
	return a.X + share*a.Width, a.Y + 18*float64(row) + 9
}

// search deletes the slash, which chromedp types even though the page took the key.
func (f flamePage) search(keys string) { f.Press("/" + kb.Backspace + keys) }

func (f flamePage) colour(share float64, row int) string {
	return f.Run(fmt.Sprintf(`((canvas, pixel) => {
		pixel.drawImage(canvas, -Math.round(canvas.width * %f), -%d);
		return pixel.getImageData(0, 0, 1, 1).data.join();
	})(document.querySelector("canvas"), new OffscreenCanvas(1, 1).getContext("2d"))`, share, 18*row+2))
}

func (f flamePage) expect(part, want string) {
	f.t.Helper()
	if got := strings.Join(f.Texts(fmt.Sprintf(".flame-%s:not(:has(div)), .flame-%[1]s div", part)), "|"); got != want {
		f.t.Errorf("the %s is %q, want %q", part, got, want)
	}
}

func TestFlameGraph(t *testing.T) {
	chromium := browser.New(t)
	for name, test := range map[string]func(flamePage){"use": useFlameGraph, "names": flameNamesStayText, "large": largeFlameGraph} {
		t.Run(name, func(t *testing.T) { test(flamePage{chromium.For(t), t}) })
	}
}

func useFlameGraph(f flamePage) {
	f.open(1200, viewtest.Profile(7, viewtest.ShopStacks()...))
	x, y := f.at(0.2, 3)
	browser.Do(f.Browser, chromedp.MouseEvent(chromedp.MouseMoved, x, y))
	const price = "Shop.price|Total: 50 samples, 50% of all|Own: 50 samples, 50% of all|At: Shop.java:42 80%, Shop.java:43 20%|Code: C2 80%, C1 20%"
	f.expect("tip", price)
	colours := []string{f.colour(0.2, 1), f.colour(0.2, 3), f.colour(0.55, 3), f.colour(0.55, 4), f.colour(0.65, 3), f.colour(0.2, 4)}
	if len(slices.Compact(slices.Sorted(slices.Values(colours)))) != len(colours) {
		f.t.Errorf("interpreted, C2, native, kernel, inlined and nothing have the colours %q", colours)
	}

	// A stack counts once, however many of its frames match.
	f.search("sort|init" + kb.Enter)
	f.expect("matched", "Matched: 30 samples, 30% of all")
	f.expect("status", "Shop.sort|Total: 25 samples, 25% of all|Code: C2 100%")
	f.search("[cut" + kb.Enter)
	f.expect("matched", "Matched: 3 samples, 3% of all")
	f.search("price")
	if f.colour(0.2, 3) == colours[1] {
		f.t.Error("a match keeps its colour")
	}
	browser.Do(f.Browser, chromedp.MouseClickXY(f.at(0.2, 2)))
	f.expect("matched", "Matched: 60 samples, 60% of all, 83.3% of the zoom")
	if f.colour(0.9, 4) != colours[3] {
		f.t.Error("the zoom does not fill the width")
	}

	f.Press("rt" + strings.Repeat(kb.ArrowDown, 2) + kb.Enter)
	f.expect("status", price)
	link := f.Run("location.hash")
	f.Press(kb.ArrowUp + kb.Escape + kb.ArrowDown + kb.ArrowRight)
	f.expect("status", "[batch-12 tid=8]|Total: 35 samples, 35% of all")
	f.Click(".flame-threads")
	f.Press(kb.ArrowDown + kb.ArrowDown)
	f.expect("status", "Shop.order|Total: 50 samples, 50% of all|Code: C2 100%")

	f.open(360, viewtest.Profile(7, viewtest.ShopStacks()...))
	f.Run(fmt.Sprintf("location.hash = %q", link))
	harness.Eventually(f.t, "the link's view", func() bool { return f.Text(".flame-matched") != "" })
	f.expect("status", price)
	f.expect("matched", "Matched: 60 samples, 60% of all, 100% of the zoom")
	if width := f.Run("String(document.documentElement.scrollWidth)"); width != "360" {
		f.t.Errorf("a narrow page is %s wide", width)
	}
}

func flameNamesStayText(f flamePage) {
	const name = `</script><!--<img src=x onerror=alert(1)>注文`
	jvm := &record.JVM{Meta: record.Meta{PID: 1}, Name: name}
	f.open(800, jvm, viewtest.Profile(1, viewtest.Stack(2, name, name+"\x1b|"+name+"|1")), viewtest.Profile(2, viewtest.Stack(1, "main", "__proto__|constructor")))
	f.Press("t")
	for _, want := range []string{"[" + name + " pid=1]", fmt.Sprintf("[%s tid=%d]", name, len(name)), name + `\x1b`} {
		f.Press(kb.ArrowDown)
		if got := f.Text(".flame-status div"); got != want || len(f.Texts("img")) > 0 {
			f.t.Errorf("got %q, want %q as text", got, want)
		}
	}
	f.open(800, viewtest.Profile(1))
	f.Press("rt" + kb.ArrowDown)
	f.expect("status", "all|Total: 0 samples, 0% of all")
}

func largeFlameGraph(f flamePage) {
	random := rand.New(rand.NewPCG(1, 1))
	stacks := viewtest.Profile(1, viewtest.Stack(25_000, "deep", append(slices.Repeat([]string{"Deep.recurse"}, 1000), "Deep.bottom")...))
	for i := range 100_000 {
		frames := []string{"Server.run", "Server.handle"}
		for digits := i; len(frames) < 7; digits /= 10 {
			frames = append(frames, fmt.Sprint("Handler.step", digits%10))
		}
		stacks.Samples = append(stacks.Samples, viewtest.Stack(1, fmt.Sprint("web-", random.IntN(200)), frames...))
	}
	f.open(1200, stacks)
	f.search("step7" + kb.Enter)
	f.expect("matched", "Matched: 40,951 samples, 32.8% of all") // 100,000 - 9⁵
	f.search("bottom" + kb.Enter)
	f.expect("status", "Deep.bottom|Total: 25,000 samples, 20% of all|Own: 25,000 samples, 20% of all|Code: C2 100%")
	if scrolled := f.Run(`String(document.querySelector(".flame-scroll").scrollTop > 17000)`); scrolled != "true" {
		f.t.Error("the deepest frame is out of view")
	}
}
