package top

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
	"jvmsight/internal/view/layout"
	"jvmsight/internal/view/viewtest"
)

func TestMain(m *testing.M) { recordtest.Main(m) }

var sgr = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Whatever the size, the names and the keys, the screen is full and no more, its
// boxes close at the edge, and nothing but our styles reaches the terminal.
func TestAnyScreenFits(t *testing.T) {
	pieces := []string{"a", "worker-", " ", "注文処理", "é", "e\u0301", "🚀", "\x1b[31m", "\x1b]0;x\a", "\n", "\t", "\u202e", "\xff", "\u009b"}
	names := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30), func(parts []string) string { return strings.Join(parts, "") })
	keys := rapid.SampledFrom(strings.Fields("enter esc tab up down home end pgup pgdown backspace 1 2 3 4 5 6 g s < r / ? z P M N 注"))
	rapid.Check(t, func(rt *rapid.T) {
		s := newScreen(t, 80, 24)
		s.painter.mono = rapid.Bool().Draw(rt, "mono")
		for pid := range rapid.IntRange(0, 3).Draw(rt, "jvms") {
			name := names.Draw(rt, "name")
			j := s.faulty(pid, name)
			j.Info.Container, j.Info.Unavailable = name, map[record.Capability]string{record.CapGC: name}
			s.write(jam(pid, name))
			s.write(viewtest.Profile(pid, viewtest.Stack(1, "12345", "x"+name)))
			j.Sample(func(r *record.Sample) {
				r.Threads = append(r.Threads, viewtest.Thread(5, name, record.Role(name), 5*time.Second), viewtest.Thread(6, name, record.RoleApplication, 9*time.Second))
				r.Heap.Pools[0].Name = name
				r.Pauses.Ongoing, r.Pauses.OngoingOperation = time.Duration(pid)*time.Second, name
			})
		}
		for _, key := range rapid.SliceOfN(keys, 1, 12).Draw(rt, "keys") {
			w, h := rapid.IntRange(0, 200).Draw(rt, "w"), rapid.IntRange(0, 60).Draw(rt, "h")
			if rapid.Bool().Draw(rt, "roomy") {
				w, h = w+minWidth, h+minHeight
			}
			s.Update(tea.WindowSizeMsg{Width: w, Height: h})
			s.keys(key)
			lines := s.draw()
			if len(lines) != h {
				rt.Fatalf("%d lines on a screen of %d", len(lines), h)
			}
			for _, line := range lines {
				text := sgr.ReplaceAllString(line, "")
				broken := strings.HasPrefix(text, "│") && !strings.HasSuffix(text, "│")
				if layout.Width(text) != w || broken || strings.ContainsFunc(text, unicode.IsControl) || strings.Contains(text, "\u202e") {
					rt.Fatalf("at width %d: %q", w, line)
				}
			}
		}
	})
}

func TestLongNamesKeepTheirEnd(t *testing.T) {
	for name, want := range map[string]string{
		"checkout-service-worker-11": "checkout…rker-11",
		"注文処理サービスのワーカー-11":           "注文処理…カー-11",
		"short": "short           ",
	} {
		if got := fitName(name, 16); got != want {
			t.Errorf("fitName(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestMeter(t *testing.T) {
	for want, layers := range map[string][]float64{
		"█████▓▓▒··": {0.5, 0.2, 0.1, 0},
		"··········": {0, 0, 0, 0},
		"████████░░": {0.8, 0, 0, 7},
	} {
		if got := ansi.Strip(painter{mono: true}.meter(10, roleColours, layers...)); got != want {
			t.Errorf("meter(%v) = %q, want %q", layers, got, want)
		}
	}
}

func TestGraphStacksLayers(t *testing.T) {
	history := []point{{}, {paused: 0.25}, {paused: 0.75}, {paused: 1, sync: 0.75}}
	lines := painter{}.graph(history, 5, 2, pauseColours, func(p point) []float64 { return []float64{p.sync, p.paused - p.sync} })
	if got, want := ansi.Strip(strings.Join(lines, "|")), "   ▄▄|·▁▄██"; got != want {
		t.Errorf("graph = %q, want %q", got, want)
	}
	if want := yellow.over(blue).on("▄"); !strings.HasSuffix(lines[0], want) {
		t.Errorf("the cell that two layers share ends %q, want %q", lines[0], want)
	}
}

// The cost of a key must not grow with the number of threads.
func BenchmarkKey(b *testing.B) {
	for _, threads := range []int{100, 10_000} {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			s, _ := crowded(b, threads)
			for b.Loop() {
				s.Update(namedKeys["down"])
				s.View()
			}
		})
	}
}

// From a sample in which every thread ran, to the screen.
func BenchmarkSample(b *testing.B) {
	for _, threads := range []int{100, 10_000} {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			s, j := crowded(b, threads)
			var sample *record.Sample
			j.Sample(func(r *record.Sample) { sample = r })
			for b.Loop() {
				if err := s.board.Write(new(*sample)); err != nil {
					b.Fatal(err)
				}
				s.Update(s.board.snapshot())
				s.View()
			}
		})
	}
}

func crowded(b *testing.B, threads int) (*screen, *viewtest.JVM) {
	s := newScreen(b, 160, 50)
	j := s.faulty(1, "service")
	j.Workers = threads
	j.Sample()
	s.text()
	return s, j
}
