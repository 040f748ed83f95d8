package observe

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
	"jvmsight/internal/runtimes/runtimetest"
)

var groups = []runtimes.ProbeGroup{
	{ProbeGroup: kernel.ProbeGroup{Name: runtimes.PauseProbes}, StopsWorld: true},
	{ProbeGroup: kernel.ProbeGroup{Name: "collection"}, Needs: runtimes.PauseProbes},
	{ProbeGroup: kernel.ProbeGroup{Name: "thread"}},
	{ProbeGroup: kernel.ProbeGroup{Name: "class"}, OnRequest: record.TypeClassLoad},
}

func newProbes(w *fakeWatch) *probes {
	p := &probes{watch: w, budget: burstHits, blocked: runtimes.Blocked{Groups: map[string]string{}}}
	for _, g := range groups {
		p.wanted = append(p.wanted, &probeGroup{ProbeGroup: g})
	}
	return p
}

// secondsToTrip feeds the breaker a steady rate of hits, and returns 0 if it holds for an hour.
func secondsToTrip(t *testing.T, group string, rate uint64, cores float64) int {
	w := &fakeWatch{hits: map[string]uint64{}}
	p := newProbes(w)
	for second := 1; second <= 3600; second++ {
		w.hits[group] += rate
		w.hits["collection"] += 10
		reason := p.shed(time.Duration(second)*time.Second, cores)
		if reason == "" {
			continue
		}
		if !strings.HasPrefix(reason, group+" probes") {
			t.Errorf("got %q, want the %s probes shed", reason, group)
		}
		return second
	}
	return 0
}

func TestBreaker(t *testing.T) {
	for name, c := range map[string]struct {
		group string
		rate  uint64
		cores float64
		want  int
	}{
		"under the limit":                {"class", 4000, 1, 0},
		"a storm, once the burst is out": {"class", 20000, 1, 3},
		"spread over many cores":         {"thread", 20000, 8, 0},
		"pauses cost wall time":          {runtimes.PauseProbes, 20000, 8, 3},
	} {
		if got := secondsToTrip(t, c.group, c.rate, c.cores); got != c.want {
			t.Errorf("%s: tripped after %d s, want %d", name, got, c.want)
		}
	}
}

func TestShedProbesComeBackAfterAMinute(t *testing.T) {
	p := newProbes(&fakeWatch{hits: map[string]uint64{runtimes.PauseProbes: 1e6}})
	p.shed(time.Second, 1)
	early := p.restore(shedFor)
	late := p.restore(shedFor + 2*time.Second)
	if early || !late || len(p.blocked.Groups) > 0 {
		t.Errorf("restored early %v and late %v; still blocked: %v", early, late, p.blocked.Groups)
	}
}

func TestStormShedsAGroupAndThoseThatNeedIt(t *testing.T) {
	j := runtimetest.Start(t, "shop")
	j.Groups = groups
	o := named(j)
	w := o.kernel.watches[j.PID]
	w.hits = map[string]uint64{runtimes.PauseProbes: 1e6}
	o.start(t)
	after := o.await(t, j, record.TypeJVM, 2)[1].(*record.JVM)
	o.finish(t)
	if !slices.Equal(w.enabled, []string{"thread"}) || !w.abandoned {
		t.Errorf("%v are attached; pause abandoned: %v", w.enabled, w.abandoned)
	}
	if len(after.Unavailable) != 2 || len(o.notices.With("safepoint probes fired")) != 1 {
		t.Errorf("unavailable: %v; notices: %q", after.Unavailable, o.notices.With(""))
	}
}

func TestWhichProbesAreAttached(t *testing.T) {
	for name, c := range map[string]struct {
		events   record.Events
		noProbes bool
		want     []string
	}{
		"by default": {record.DefaultEvents(), false, []string{runtimes.PauseProbes, "collection", "thread"}},
		"on request": {record.Events{record.TypeClassLoad: true}, false, []string{runtimes.PauseProbes, "collection", "thread", "class"}},
		"turned off": {record.DefaultEvents(), true, nil},
	} {
		j := runtimetest.Start(t, "shop")
		j.Groups = groups
		o := named(j)
		o.cfg.Events, o.cfg.NoProbes = c.events, c.noProbes
		o.start(t)
		o.await(t, j, record.TypeJVM, 1)
		o.finish(t)
		if got := o.kernel.watches[j.PID].enabled; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
		if got := o.kernel.options; (got.Programs == nil) != c.noProbes || got.ManyEvents != c.events[record.TypeClassLoad] {
			t.Errorf("%s: the kernel's options are %+v", name, got)
		}
	}
}
