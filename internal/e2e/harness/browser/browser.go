// Package browser opens our pages in headless Chromium.
package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/testenv"
)

// Browser is a tab of headless Chromium. The test fails if a page in it writes
// to the console, throws, or requests anything but itself.
type Browser struct {
	t *testing.T
	*tab
}

type tab struct {
	ctx context.Context

	mu       sync.Mutex
	opened   []string
	problems []string
}

func New(t *testing.T) *Browser {
	t.Helper()
	// chromedp itself turns the sandbox off, and only for root.
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(testenv.NeedTool(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &Browser{t, &tab{ctx: ctx}}
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, problem := range b.problems {
			t.Error(problem)
		}
	})
	harness.Must(t, chromedp.Listen(ctx, func(event any) {
		b.mu.Lock()
		defer b.mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventConsoleAPICalled:
			b.problems = append(b.problems, fmt.Sprint("the page called console.", e.Type))
		case *runtime.EventExceptionThrown:
			b.problems = append(b.problems, "the page threw: "+e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			b.problems = append(b.problems, "the browser logged: "+e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if i := slices.Index(b.opened, e.Request.URL); i >= 0 {
				b.opened = slices.Delete(b.opened, i, i+1)
			} else {
				b.problems = append(b.problems, "the page requested "+e.Request.URL)
			}
		}
	}))
	return b
}

func Do[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Timeout())
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	harness.Must(b.t, err)
	return result
}

// Open loads a file, which may have a fragment, in a window of the given size.
func (b *Browser) Open(path string, w, h int64, options ...chromedp.EmulateViewportOption) {
	b.t.Helper()
	file, _, _ := strings.Cut(path, "#")
	b.mu.Lock()
	b.opened = append(b.opened, "file://"+file)
	b.mu.Unlock()
	Do(b, chromedp.Steps(chromedp.EmulateViewport(w, h, options...), chromedp.Navigate("file://"+path)))
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.opened) > 0 {
		b.t.Fatal("the request for the page itself was not seen, so no other would be")
	}
}

// Texts returns the text of each element that matches a selector.
func (b *Browser) Texts(selector string) []string {
	b.t.Helper()
	return Do(b, chromedp.Evaluate[[]string](fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent)`, selector)))
}

// Text returns the text of the first element that matches a selector.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	found := b.Texts(selector)
	if len(found) == 0 {
		b.t.Fatalf("the page has no %s", selector)
	}
	return found[0]
}

// Area is where an element is in the window.
type Area struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Locate scrolls to the first element that matches a selector.
func (b *Browser) Locate(selector string) Area {
	b.t.Helper()
	return Do(b, chromedp.Evaluate[Area](fmt.Sprintf(
		`(e => (e.scrollIntoView({block: "center"}), e.getBoundingClientRect().toJSON()))(document.querySelector(%q))`, selector)))
}

func (b *Browser) Click(selector string) {
	b.t.Helper()
	a := b.Locate(selector)
	Do(b, chromedp.MouseClickXY(a.X+a.Width/2, a.Y+a.Height/2))
}

// Drag moves the mouse with its button down across an element, between two shares of its width.
func (b *Browser) Drag(selector string, from, to float64) {
	b.t.Helper()
	a := b.Locate(selector)
	at := func(event input.DispatchMouseEventType, share float64) chromedp.Action[chromedp.Void] {
		return chromedp.MouseEvent(event, a.X+share*a.Width, a.Y+a.Height/2, chromedp.ButtonLeft, chromedp.ClickCount(1))
	}
	Do(b, chromedp.Steps(at(chromedp.MousePressed, from), at(chromedp.MouseMoved, to), at(chromedp.MouseReleased, to)))
}

// Hover moves the mouse to a share of an element's width.
func (b *Browser) Hover(selector string, share float64) {
	b.t.Helper()
	a := b.Locate(selector)
	Do(b, chromedp.MouseEvent(chromedp.MouseMoved, a.X+share*a.Width, a.Y+a.Height/2))
}

// Tap touches a share of an element's width.
func (b *Browser) Tap(selector string, share float64) {
	b.t.Helper()
	a := b.Locate(selector)
	Do(b, chromedp.TapXY(a.X+share*a.Width, a.Y+a.Height/2))
}

// Press types keys.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	Do(b, chromedp.KeyEvent(keys))
}

// Run returns the value of a script, as text.
func (b *Browser) Run(script string) string {
	b.t.Helper()
	return Do(b, chromedp.Evaluate[string]("String("+script+")"))
}

// Emulate lays pages out for a medium such as "print", or as usual for "".
func (b *Browser) Emulate(medium string) {
	b.t.Helper()
	Do(b, chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
		_, err := cdp.Call(ctx, t, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: medium})
		return err
	}))
}

// For returns the browser for the use of a subtest.
func (b *Browser) For(t *testing.T) *Browser { return &Browser{t, b.tab} }

// WritePage turns a recording into a page, and returns its path.
func WritePage(t *testing.T, recording string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run")
	harness.Must(t, os.WriteFile(path+".jsonl", []byte(recording), 0o644))
	if got := harness.Run(t, "report", path+".jsonl", "--html", path+".html"); got.Code != 0 {
		t.Fatalf("report --html: %+v", got)
	}
	return path + ".html"
}
