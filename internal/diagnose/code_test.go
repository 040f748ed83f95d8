package diagnose

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
)

const (
	server = " shop.Orders.doGet:30 javax.servlet.http.HttpServlet.service org.apache.catalina.core.ApplicationFilterChain.doFilter" +
		" shop.Audit.doFilter:9 org.apache.coyote.http11.Http11Processor.service java.lang.Thread.run"
	regex   = "java.util.regex.Pattern$Loop.match java.lang.String.matches shop.Mail.check:12 shop.Orders.place:40" + server
	parsing = "org.apache.coyote.http11.Http11InputBuffer.parseHeader org.apache.coyote.http11.Http11Processor.service java.lang.Thread.run"
)

// stack reads "method:line" words, the leaf first.
func stack(text string) (frames []*record.Frame) {
	for word := range strings.FieldsSeq(text) {
		method, line, _ := strings.Cut(word, ":")
		f := &record.Frame{Method: method, File: "Shop.java", Kind: record.FrameC2}
		f.Line, _ = strconv.Atoi(line)
		if !strings.Contains(method, ".") {
			f.Kind = record.FrameNative
		}
		frames = append(frames, f)
	}
	return frames
}

// crew is a pool of threads that share some cores for ten seconds, and take turns at some stacks.
type crew struct {
	pool     string
	threads  int
	cores    float64
	runnable float64 // the share of the time in which each runs or waits for a CPU
	stacks   []string
}

func sampled(limit float64, crews ...crew) []record.Finding {
	profile := &record.Profile{Event: record.ProfileCPU}
	sample := &record.Sample{Meta: record.Meta{PID: 7}, Period: record.Period{Duration: 10 * sec, CPU: record.CPU{LimitCores: &limit}}}
	for _, c := range crews {
		cpu := time.Duration(c.cores * float64(10*sec) / float64(c.threads))
		wait := max(0, time.Duration(c.runnable*float64(10*sec))-cpu)
		for i := range c.threads {
			ref := record.ThreadRef{TID: 100 + len(sample.Threads), Name: fmt.Sprint(c.pool, "-", i)}
			sample.Threads = append(sample.Threads, record.Thread{ThreadRef: ref, Role: record.RoleApplication, Pool: c.pool + "-*", CPU: cpu, Wait: wait})
			sample.CPU.Total += cpu
			sample.CPU.Wait += wait
			sample.CPU.Roles.Application += cpu
			for range int(19 * cpu.Seconds()) {
				frames := stack(c.stacks[len(profile.Samples)%len(c.stacks)])
				profile.Samples = append(profile.Samples, record.StackSample{Thread: ref, Role: record.RoleApplication, Frames: frames, Value: 1})
			}
		}
	}
	var s aggregate.Summariser
	s.Add(profile)
	s.Add(sample)
	return Of(s.Summary())
}

func TestHotCodeAndItsLookAlikes(t *testing.T) {
	const advice = "; see more with jvmsight profile -p 7."
	endpoints := []string{"shop.Tax.rate:5" + server, "shop.Cart.sum:6" + server, "shop.Stock.find:7" + server, parsing}
	inServlet := []string{"deflate shop.Orders.doGet:31", "org.h2.Db.query shop.Orders.doGet:32", "java.lang.String.format shop.Orders.doGet:33"}
	for name, c := range map[string]struct {
		got  []record.Finding
		want []string // of each finding: its severity and kind, and a part of its text
	}{
		"16 workers in a regular expression": {sampled(2, crew{"exec", 16, 2, 1, []string{regex}}), []string{
			"warning hot_code|shop.Mail.check (Shop.java:12) took 100% of the JVM's CPU on 16 threads of exec-*, " +
				"with 100% in java.util.regex.Pattern$Loop.match, while the JVM used 2.0 of its 2 cores" + advice}},
		"beside workers that still serve": {
			sampled(2, crew{"exec", 16, 1.5, 1, []string{regex}}, crew{"exec", 30, 0.5, 0.2, endpoints}), []string{"warning hot_code|shop.Mail.check"}},
		"more workers than the samples met": {
			sampled(2, crew{"exec", 16, 1.5, 1, []string{regex}}, crew{"exec", 100, 0.5, 1, []string{regex}}), []string{"warning hot_code|on at least 16 threads of exec-*"}},
		"on a large machine":       {sampled(64, crew{"exec", 16, 16, 1, []string{regex}}), []string{"warning hot_code|16.0 of its 64 cores"}},
		"in the servlet itself":    {sampled(2, crew{"exec", 16, 2, 1, []string{"java.lang.String.matches" + server}}), []string{"warning hot_code|shop.Orders.doGet (Shop.java:30)"}},
		"two hot threads, one bug": {sampled(2, crew{"a", 1, 1, 1, []string{regex}}, crew{"b", 1, 1, 1, []string{regex}}), []string{"warning hot_code|on 2 threads, with"}},
		"one thread on one core":   {sampled(1, crew{"exec", 1, 1, 1, []string{regex}}), []string{"warning hot_code|on exec-0 (tid 100)"}},
		"one thread on four cores": {sampled(4, crew{"exec", 1, 1, 1, []string{regex}}), []string{
			"warning hot_thread|of a core; 100% of its samples were under shop.Mail.check (Shop.java:12), with 100% in java.util.regex.Pattern$Loop.match" + advice}},
		"a hot thread elsewhere": {sampled(3, crew{"exec", 8, 2, 1, []string{regex}}, crew{"job", 1, 1, 1, []string{"shop.Job.spin:3"}}), []string{
			"warning hot_thread|under shop.Job.spin (Shop.java:3);", "warning hot_code|shop.Mail.check"}},
		"a thread with no Java frame": {sampled(4, crew{"zip", 1, 1, 1, []string{"deflate start_thread"}}), []string{"warning hot_thread|100% of its samples were in deflate;"}},
		"spread over helpers": {sampled(2, crew{"exec", 16, 2, 1, []string{
			"shop.A.a shop.Report.draw:8 shop.Router.route:2", "shop.B.b shop.Report.draw:8 shop.Router.route:2", "shop.C.c shop.Report.draw:9 shop.Router.route:2"}}),
			[]string{"note hot_code|shop.Report.draw (Shop.java:8)"}},
		"a busy server with one costly step": {sampled(2, crew{"exec", 16, 2, 1, []string{regex, regex, regex, regex, parsing}}), []string{"note hot_code|took 80%"}},
		"200 busy workers, seldom sampled":   {sampled(2, crew{"exec", 200, 2, 1, []string{regex, regex, regex, regex, parsing}}), []string{"note hot_code|took 80%"}},
		"a busy server":                      {sampled(2, crew{"exec", 16, 2, 1, endpoints}), nil},
		"workers whose loop is a lambda": {sampled(2, crew{"exec", 16, 2, 1, []string{
			"shop.A.a shop.Main.lambda$main$0:8", "shop.B.b shop.Main.lambda$main$0:8", "shop.C.c shop.Main.lambda$main$0:8"}}), nil},
		"stuck in a lambda":              {sampled(2, crew{"exec", 16, 2, 1, []string{"java.lang.String.matches shop.Main.lambda$main$0:8"}}), []string{"warning hot_code|lambda$main$0 (Shop.java:8)"}},
		"a busy server with one servlet": {sampled(2, crew{"exec", 16, 2, 1, inServlet}), nil},
		"the same code at a light load":  {sampled(2, crew{"exec", 16, 0.5, 0.05, []string{regex}}), nil},
		"too few samples":                {sampled(0.1, crew{"exec", 8, 0.1, 1, []string{regex}}), nil},
	} {
		matches := func(f record.Finding, want string) bool {
			head, text, _ := strings.Cut(want, "|")
			return head == string(f.Severity)+" "+string(f.Kind) && strings.Contains(f.Text, text)
		}
		if !slices.EqualFunc(c.got, c.want, matches) {
			t.Errorf("%s:\ngot  %+v\nwant %q", name, c.got, c.want)
		}
	}
}

func TestSlowSafepointNamesTheLoop(t *testing.T) {
	late := record.ThreadRef{TID: 60, Name: "report-builder"}
	pause := &record.Pause{ID: 9, Duration: sec, Sync: new(sec), LastThread: &record.LastThread{ThreadRef: late, Method: "Ledger.close"}}
	sample := &record.Sample{Period: record.Period{Duration: 10 * sec, Pauses: &record.Pauses{Count: 1, Total: sec, Sync: new(sec)}}}
	profile := func(thread record.ThreadRef, id uint64, n int, text string) *record.Profile {
		one := record.StackSample{Thread: thread, Frames: stack(text), Value: 1, LateFor: id}
		return &record.Profile{Event: record.ProfileCPU, Samples: slices.Repeat([]record.StackSample{one}, n)}
	}
	const loop, named = "Ledger.sum:21 Ledger.close:8", "; meanwhile 100% of its samples were under Ledger.sum (Shop.java:21); split"
	for name, c := range map[string]struct {
		records []record.Record
		names   bool
	}{
		"samples before and after the pause's record": {[]record.Record{profile(late, 9, 3, loop), pause, profile(late, 9, 3, loop)}, true},
		"beside other samples": {[]record.Record{
			profile(caller, 9, 50, "Other.spin"), profile(late, 0, 50, "Ledger.print"), pause, profile(late, 8, 50, "Ledger.print"), profile(late, 9, 9, loop)}, true},
		"too few":          {[]record.Record{pause, profile(late, 9, 2, loop)}, false},
		"of another pause": {[]record.Record{profile(late, 10, 9, loop), pause}, false},
		"that disagree":    {[]record.Record{pause, profile(late, 9, 9, "A.a"), profile(late, 9, 9, "B.b"), profile(late, 9, 9, "C.c")}, false},
	} {
		var s aggregate.Summariser
		for _, r := range append(c.records, sample) {
			s.Add(r)
		}
		got := Of(s.Summary())
		if len(got) != 1 || strings.Contains(got[0].Text, named) != c.names || strings.Contains(got[0].Text, "meanwhile") != c.names {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	for frames, want := range map[string]string{
		"Ledger.close":   "; it ran that method, or one that was inlined into it; split",
		"Ledger.close:8": "under Ledger.close (Shop.java:8); split",
	} {
		var s aggregate.Summariser
		for _, r := range []record.Record{pause, profile(late, 9, 9, frames), sample} {
			s.Add(r)
		}
		if got := Of(s.Summary()); len(got) != 1 || !strings.Contains(got[0].Text, want) {
			t.Errorf("in %s: got %+v", frames, got)
		}
	}
}

func TestWorkThatIsSpreadThinNamesNoMethod(t *testing.T) {
	for samples, want := range map[int64]string{4: "", 400: "40% of its samples were in Attr.visit"} {
		if got := whereHot(&record.HotSpot{Samples: 1000, Leaf: "Attr.visit", LeafSamples: samples}); got != want {
			t.Errorf("%d samples: got %q, want %q", samples, got, want)
		}
	}
}
