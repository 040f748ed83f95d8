package omr

import (
	"slices"
	"testing"

	"jvmsight/internal/elffile"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

func withSites(p probes) *Runtime {
	return &Runtime{lib: &elffile.Library{Symbols: &elffile.File{HasSymtab: true}}, probes: p}
}

var one = []kernel.Site{{}}

func TestOnlyGroupsThatCanFireAreOffered(t *testing.T) {
	for _, c := range []struct {
		probes probes
		policy string
		want   []string
	}{
		{probes{}, "", nil},
		{probes{listeners: one}, "", []string{runtimes.PauseProbes}},
		{probes{listeners: one, classes: one}, "gencon", []string{runtimes.PauseProbes, classProbes}},
		{probes{listeners: one, classes: one}, metronome, []string{classProbes}},
	} {
		r := withSites(c.probes)
		r.options.policy = c.policy
		var got []string
		for _, g := range r.Probes() {
			got = append(got, g.Name)
			if (g.OnRequest != "") != (g.Name == classProbes) {
				t.Errorf("%s is on request for %q", g.Name, g.OnRequest)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: %v", c, got)
		}
	}
}

func TestPausesHaveNoSourceIfOnlyMalformedEventsCouldTell(t *testing.T) {
	malformed := uint32(kernel.BPFOmrFaultOMR_WRONG_SIZES)
	for name, c := range map[string]struct {
		stops   []kernel.Site
		fault   uint32
		pauseID uint64
		blocked runtimes.Blocked
		known   bool
	}{
		"no event yet":             {known: true},
		"only malformed events":    {fault: malformed},
		"one event fitted":         {fault: malformed, pauseID: 1, known: true},
		"other probes see pauses":  {stops: one, fault: malformed, known: true},
		"the group is blocked":     {blocked: runtimes.Blocked{Groups: map[string]string{runtimes.PauseProbes: "off"}}},
		"another group is blocked": {blocked: runtimes.Blocked{Groups: map[string]string{classProbes: "off"}}, known: true},
	} {
		r := withSites(probes{listeners: one, stops: c.stops})
		r.state.Fault, r.stop.pauseID = c.fault, c.pauseID
		jvm := &record.JVM{Sources: map[record.Capability]record.Source{}, Unavailable: map[record.Capability]string{}}
		r.Describe(jvm, c.blocked)
		if (jvm.Sources[record.CapPauses] != "") != c.known || !c.known && jvm.Unavailable[record.CapPauses] == "" {
			t.Errorf("%s: source %q, reason %q", name, jvm.Sources[record.CapPauses], jvm.Unavailable[record.CapPauses])
		}
	}
}
