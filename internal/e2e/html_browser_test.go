package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"jvmsight/internal/e2e/harness"
)

// browser is a tab of headless Chromium. The test fails if a page in it writes
// to the console, throws, or requests anything but itself.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu       sync.Mutex
	opened   []string
	problems []string
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	// chromedp itself turns the sandbox off, and only for root.
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(harness.NeedTool(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &browser{t: t, ctx: ctx}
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

func browse[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Timeout())
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	harness.Must(b.t, err)
	return result
}

// open loads a file in a window of the given size.
func (b *browser) open(path string, w, h int64, options ...chromedp.EmulateViewportOption) {
	b.t.Helper()
	b.mu.Lock()
	b.opened = append(b.opened, "file://"+path)
	b.mu.Unlock()
	browse(b, chromedp.Steps(chromedp.EmulateViewport(w, h, options...), chromedp.Navigate("file://"+path)))
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.opened) > 0 {
		b.t.Fatal("the request for the page itself was not seen, so no other would be")
	}
}

// texts returns the text of each element that matches a selector.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return browse(b, chromedp.Evaluate[[]string](fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent)`, selector)))
}

// text returns the text of the first element that matches a selector.
func (b *browser) text(selector string) string {
	b.t.Helper()
	found := b.texts(selector)
	if len(found) == 0 {
		b.t.Fatalf("the page has no %s", selector)
	}
	return found[0]
}

// area is where an element is in the window.
type area struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// locate scrolls to the first element that matches a selector.
func (b *browser) locate(selector string) area {
	b.t.Helper()
	return browse(b, chromedp.Evaluate[area](fmt.Sprintf(
		`(e => (e.scrollIntoView({block: "center"}), e.getBoundingClientRect().toJSON()))(document.querySelector(%q))`, selector)))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	a := b.locate(selector)
	browse(b, chromedp.MouseClickXY(a.X+a.Width/2, a.Y+a.Height/2))
}

// drag moves the mouse with its button down across an element, between two shares of its width.
func (b *browser) drag(selector string, from, to float64) {
	b.t.Helper()
	a := b.locate(selector)
	at := func(event input.DispatchMouseEventType, share float64) chromedp.Action[chromedp.Void] {
		return chromedp.MouseEvent(event, a.X+share*a.Width, a.Y+a.Height/2, chromedp.ButtonLeft, chromedp.ClickCount(1))
	}
	browse(b, chromedp.Steps(at(chromedp.MousePressed, from), at(chromedp.MouseMoved, to), at(chromedp.MouseReleased, to)))
}

// hover moves the mouse to a share of an element's width.
func (b *browser) hover(selector string, share float64) {
	b.t.Helper()
	a := b.locate(selector)
	browse(b, chromedp.MouseEvent(chromedp.MouseMoved, a.X+share*a.Width, a.Y+a.Height/2))
}
