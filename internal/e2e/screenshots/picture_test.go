package screenshots

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/chromedp/chromedp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/browser"
)

// The size of a terminal cell in a picture, and of the margin, in CSS pixels.
const cellWidth, cellHeight, pictureMargin = 8, 16, 12

// terminalTheme has eight colours, then the foreground and the background.
type terminalTheme [10]string

var (
	darkTerminal  = terminalTheme{"#000", "#f2686f", "#4fc27f", "#f0b03c", "#5b9cf5", "#b784f2", "#45bccb", "#ddd", "#dde2ea", "#14171c"}
	lightTerminal = terminalTheme{"#000", "#cd0000", "#00a000", "#cdcd00", "#0000ee", "#cd00cd", "#00a3a3", "#e5e5e5", "#000", "#fff"}
)

// cellStyle is the state that SGR sequences set. Colours index a terminalTheme.
type cellStyle struct {
	fg, bg             int
	bold, dim, inverse bool
}

var plainCell = cellStyle{fg: 8, bg: 9}

func (s *cellStyle) apply(parameters string) {
	for parameter := range strings.SplitSeq(parameters, ";") {
		switch n, _ := strconv.Atoi(parameter); {
		case n == 0:
			*s = plainCell
		case n == 1:
			s.bold = true
		case n == 2:
			s.dim = true
		case n == 7:
			s.inverse = true
		case n >= 30 && n <= 39:
			s.fg = min(n-30, plainCell.fg)
		case n >= 40 && n <= 49:
			s.bg = n - 40
		}
	}
}

// cell draws one character. Like a terminal, it paints block elements itself, so
// that they meet without a seam.
func (s cellStyle) cell(r rune, theme terminalTheme) string {
	fg, bg := theme[s.fg], theme[s.bg]
	if s.dim {
		fg = fmt.Sprintf("color-mix(in srgb, %s 55%%, %s)", fg, bg)
	}
	if s.inverse {
		fg, bg = bg, fg
	}
	if r >= '▁' && r <= '█' {
		bg, r = fmt.Sprintf("linear-gradient(to top, %s %dpx, %s 0)", fg, (r-'▁'+1)*cellHeight/8, bg), ' '
	}
	weight := "normal"
	if s.bold {
		weight = "bold"
	}
	return fmt.Sprintf(`<span style="width:%dpx;color:%s;background:%s;font-weight:%s">%s</span>`,
		cellWidth*ansi.StringWidthWc(string(r)), fg, bg, weight, html.EscapeString(string(r)))
}

// photograph saves a picture of a screen that terminal.styled captured.
func photograph(t *testing.T, b *browser.Browser, screen string, w, h int, theme terminalTheme, path string) {
	t.Helper()
	var page strings.Builder
	fmt.Fprintf(&page, `<!doctype html><meta charset="utf-8"><style>body{margin:%dpx;background:%s;font:13.3px/%dpx "DejaVu Sans Mono",monospace;white-space:pre}
		div{display:flex;height:%[3]dpx}span{flex:none}</style><div>`, pictureMargin, theme[plainCell.bg], cellHeight)
	style := plainCell
	for i, run := range strings.Split(screen, "\x1b[") {
		if i > 0 {
			var parameters string
			parameters, run, _ = strings.Cut(run, "m")
			style.apply(parameters)
		}
		for _, r := range run {
			if r == '\n' {
				page.WriteString("</div><div>")
			} else {
				page.WriteString(style.cell(r, theme))
			}
		}
	}
	file := filepath.Join(t.TempDir(), "screen.html")
	harness.Must(t, os.WriteFile(file, []byte(page.String()), 0o644))
	b.Open(file, int64(w*cellWidth+2*pictureMargin), int64(h*cellHeight+2*pictureMargin), chromedp.EmulateScale(1.5))
	harness.Must(t, os.WriteFile(path, browser.Do(b, chromedp.CaptureScreenshot()), 0o644))
}
