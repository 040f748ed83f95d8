package profile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	pprof "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
	"jvmsight/internal/view/layout"
	"jvmsight/internal/view/viewtest"
)

func TestMain(m *testing.M) { recordtest.Main(m) }

func named(pid int, name string) *record.JVM {
	return &record.JVM{Meta: record.Meta{Type: record.TypeJVM, PID: pid}, Name: name}
}

func shop() []record.Record {
	stacks := viewtest.Profile(7, viewtest.ShopStacks()...)
	stacks.Lost = 25
	return []record.Record{viewtest.Header(), named(7, "shop.jar"), stacks}
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func feed(t rapid.TB, p *Profile, records ...record.Record) string {
	t.Helper()
	for _, r := range records {
		must(t, p.Write(r))
	}
	var out strings.Builder
	must(t, p.Render(&out))
	return out.String()
}

func render(t rapid.TB, o Options, records ...record.Record) string {
	t.Helper()
	o.Event = CPU
	return feed(t, New(o), records...)
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestText(t *testing.T) {
	same(t, render(t, Options{Format: Text}, shop()...), `shop.jar (pid 7): 100 samples in 1.00 s, for 1.00 s of CPU time.
Stacks: 3.0% cut, 2.0% broken, 0% missing frozen frames. Samples: 20% lost.
Inlining rule: shared. The time of an inlined method may count for its caller.

By own time
   OWN  TOTAL  METHOD
   60%    60%  Shop.price (line 42)
   25%    25%  Shop.<init> (line 7)
   10%    10%  vfs_write (kernel)
  5.0%    30%  Shop.sort

By total time
   OWN  TOTAL  METHOD
    0%    95%  Shop.main
   60%    60%  Shop.price (line 42)
    0%    60%  Shop.order
  5.0%    30%  Shop.sort
   25%    25%  Shop.<init> (line 7)
    0%    10%  Shop.restock
   10%    10%  vfs_write (kernel)
    0%    10%  write
    0%   3.0%  [cut: too deep]
    0%   2.0%  [broken stack]
`)
	_, threads, _ := strings.Cut(render(t, Options{Format: Text, Threads: true}, shop()...), "[batch-12")
	same(t, threads, ` tid=8]: 35 samples, 35% of the JVM
   OWN  TOTAL  METHOD
   71%    71%  Shop.<init> (line 7)
   29%    29%  Shop.price (line 42)
`)
}

func TestFrameworkDoesNotFillTheTable(t *testing.T) {
	var frames []string
	for i := range 40 {
		frames = append(frames, fmt.Sprintf("org.apache.catalina.core.valves.and.more.of.a.long.name.Valve%d.invokeTheNextValve", i))
	}
	frames = append(frames, "com.shop.Cart.validate", "java.util.regex.Matcher.find", "java.util.regex.Pattern.match")
	stacks := viewtest.Profile(7, viewtest.Stack(9, "web", frames...))
	text := render(t, Options{Format: Text, Width: 60}, stacks)
	if !strings.Contains(text, "Cart.validate") || !strings.Contains(text, "Valve39.invokeTheNextValve") || strings.Contains(text, "Valve38") {
		t.Error(text)
	}
	for line := range strings.Lines(text) {
		if layout.Width(line) > 60 {
			t.Errorf("too wide: %s", line)
		}
	}
	if full := render(t, Options{Format: Text, Full: true}, stacks); !strings.Contains(full, "Valve0.") {
		t.Error(full)
	}
}

func TestCollapsed(t *testing.T) {
	same(t, render(t, Options{Format: Collapsed}, shop()...), `Shop.main;Shop.order;Shop.price 50
Shop.main;Shop.restock;Shop.price 10
Shop.main;Shop.sort;Shop.sort;Shop.<init> 25
Shop.main;Shop.order;write;vfs_write 10
[cut: too deep];Shop.sort 3
[broken stack];Shop.sort 2
`)
	// After an exit, a pid is another JVM.
	stacks, exit := viewtest.Profile(7, viewtest.Stack(1, "a;b\n", "A.a")), &record.Exit{Meta: record.Meta{PID: 7}}
	same(t, render(t, Options{Format: Collapsed, Threads: true}, named(7, "old"), stacks, stacks, exit, named(7, "new"), stacks),
		`[old pid=7];[a:b\n tid=4];A.a 2`+"\n"+`[new pid=7];[a:b\n tid=4];A.a 1`+"\n")
}

func goToolPprof(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"tool", "pprof"}, args...)...)
	cmd.Env = append(os.Environ(), "PPROF_TMPDIR="+t.TempDir())
	out, _ := cmd.CombinedOutput() // What it prints is checked.
	return strings.Join(strings.Fields(string(out)), " ")
}

func TestGoToolPprofReadsTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cpu.pprof")
	must(t, os.WriteFile(path, []byte(render(t, Options{Format: Pprof, Threads: true}, shop()...)), 0o600))
	for flags, want := range map[string]string{
		"-top":                           `Type: cpu .* Duration: 1s, Total samples = 1000ms .* 600ms 60.00% 60.00% 600ms 60.00% Shop.price 250ms .* Shop.<init> .* 300ms 30.00% Shop.sort`,
		"-top -lines":                    `500ms 50.00% Shop.price Shop.java:42`,
		"-top -sample_index=samples":     `60 60.00% Shop.price`,
		"-top -tagfocus=thread=batch-12": `100ms 10.00% Shop.price`,
		"-comments":                      `3.0% cut`,
	} {
		if got := goToolPprof(t, append(strings.Fields(flags), path)...); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s: %s", flags, got)
		}
	}
}

func TestEventWithAmounts(t *testing.T) {
	lock := Event{Name: "lock", measure: "waiting", pprofType: "delay", unit: nanoseconds}
	waits := viewtest.Profile(7, viewtest.Stack(3e6, "a", "A.a"), viewtest.Stack(4e6, "a", "A.a"))
	waits.Event = lock.Name
	records := append(shop(), waits)
	same(t, feed(t, New(Options{Event: lock, Format: Collapsed}), records...), "A.a 7000000\n")
	if text := feed(t, New(Options{Event: lock, Format: Text}), records...); !strings.Contains(text, "2 samples in 1.00 s, for 7.00 ms of waiting") {
		t.Error(text)
	}
}

func TestFullProfileKeepsItsSum(t *testing.T) {
	p := New(Options{Event: CPU, Format: Collapsed, Threads: true})
	p.limits = limits{frames: 4, nodes: 4, stacks: 4, threads: 1}
	stacks := viewtest.Profile(7)
	for i := range 100 {
		stacks.Samples = append(stacks.Samples, viewtest.Stack(1, strconv.Itoa(min(i, 1)), "main", "m"+strconv.Itoa(i)))
	}
	same(t, feed(t, p, stacks), `[0 tid=1];main;m0 1
[other threads];main;m1 1
[other threads];main;m2 1
[other threads];[too many distinct stacks] 94
[other threads];[too many distinct stacks];m3 1
[other threads];[too many distinct stacks];m4 1
[other threads];[too many distinct stacks];m5 1
`)
	if notes := p.Notes(); !strings.Contains(notes[len(notes)-1], "full: 97%") {
		t.Error(notes)
	}
}

func TestAnyRecordsGiveSoundFiles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := slices.Concat(recordtest.Stream().Draw(t, "stream"), recordtest.Profiles().Draw(t, "profiles"))
		threads := rapid.Bool().Draw(t, "threads")
		var want, collapsed, counted int64
		for _, r := range records {
			if p, ok := r.(*record.Profile); ok {
				p.Period = viewtest.StackPeriod
				for _, s := range p.Samples {
					if _, valid := CPU.weigh(s.Value, p.Period); valid {
						want += s.Value
					}
				}
			}
		}
		for line := range strings.Lines(render(t, Options{Format: Collapsed, Threads: threads}, records...)) {
			value, err := strconv.ParseInt(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 10, 64)
			must(t, err)
			collapsed += value
		}
		parsed, err := pprof.ParseData([]byte(render(t, Options{Format: Pprof, Threads: threads}, records...)))
		must(t, err)
		for _, s := range parsed.Sample {
			counted += s.Value[0]
		}
		if collapsed != want || counted != want {
			t.Fatalf("%d samples became %d collapsed and %d in pprof", want, collapsed, counted)
		}
		if text := render(t, Options{Format: Text, Threads: threads, Width: 10}, records...); strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
			t.Fatalf("control characters in %q", text)
		}
		if page := render(t, Options{Format: HTML}, records...); strings.Count(page, "</script>") != 2 || strings.Contains(page, "<b>") {
			t.Fatal("a name became markup")
		}
	})
}

func TestIdleIntervalsCountInTheDuration(t *testing.T) {
	p, stacks := New(Options{Event: CPU, Format: Pprof}), viewtest.Profile(7, viewtest.ShopStacks()...)
	idle := &record.Sample{Meta: record.Meta{PID: 7, Time: stacks.Time.Add(9 * time.Second)}, Period: record.Period{Duration: 9 * time.Second}}
	var file bytes.Buffer
	if err := errors.Join(p.Write(stacks), p.Write(idle), p.Render(&file)); err != nil {
		t.Fatal(err)
	}
	parsed, err := pprof.Parse(&file)
	if err != nil || time.Duration(parsed.DurationNanos) != 10*time.Second {
		t.Errorf("%v, %v", parsed, err)
	}
}
