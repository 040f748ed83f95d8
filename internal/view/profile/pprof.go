package profile

import (
	"io"
	"slices"
	"strconv"

	pprof "github.com/google/pprof/profile"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// writePprof writes a gzipped profile.proto.
func (p *Profile) writePprof(w io.Writer) error {
	amount := &pprof.ValueType{Type: p.Event.pprofType, Unit: p.Event.unit.name}
	// The mapping tells readers that there is no binary to look names up in.
	mapping := &pprof.Mapping{ID: 1, File: "[jvm]", HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}
	out := &pprof.Profile{
		SampleType: []*pprof.ValueType{{Type: "samples", Unit: count.name}, amount},
		PeriodType: amount, Period: int64(p.period),
		Mapping:  []*pprof.Mapping{mapping},
		Comments: p.Notes(),
	}
	if !p.start.IsZero() {
		out.TimeNanos, out.DurationNanos = p.start.UnixNano(), int64(p.end.Sub(p.start))
	}
	var functions numbering[record.Frame]
	for i, f := range p.tree.frames.list {
		function := functions.index(record.Frame{Method: f.Method, File: f.File, Descriptor: f.Descriptor})
		if int(function) == len(out.Function) {
			out.Function = append(out.Function, pprofFunction(f, uint64(function)+1))
		}
		line := pprof.Line{Function: out.Function[function], Line: int64(f.Line)}
		out.Location = append(out.Location, &pprof.Location{ID: uint64(i) + 1, Mapping: mapping, Line: []pprof.Line{line}})
	}
	labels := make([]map[string][]string, len(p.threads.list))
	for i, t := range p.threads.list {
		labels[i] = t.pprofLabels()
	}
	var path []*pprof.Location
	for _, s := range p.stacks() {
		path = path[:0]
		for frame := range p.tree.walk(s.node) {
			path = append(path, out.Location[frame])
		}
		sum := p.weights[s]
		out.Sample = append(out.Sample, &pprof.Sample{Location: slices.Clone(path), Value: []int64{sum.samples, sum.amount}, Label: labels[s.thread]})
	}
	return out.Write(w)
}

func pprofFunction(f record.Frame, id uint64) *pprof.Function {
	function := &pprof.Function{ID: id, Name: units.Text(f.Method), Filename: units.Text(f.File)}
	// pprof takes a Name that equals SystemName for C++, and would drop the "<init>" of a constructor.
	if f.Descriptor != "" {
		function.SystemName = units.Text(f.Method + f.Descriptor)
	}
	return function
}

func (t thread) pprofLabels() map[string][]string {
	labels := map[string][]string{}
	for key, value := range map[string]string{"pid": strconv.Itoa(t.jvm.PID), "jvm": t.jvm.Name, "service": t.jvm.Service, "container": t.jvm.ShortContainer(), "pod": t.jvm.Pod} {
		if value != "" {
			labels[key] = []string{units.Text(value)}
		}
	}
	if t.TID != 0 {
		labels["thread"], labels["tid"] = []string{units.Thread(t.ThreadRef)}, []string{strconv.Itoa(t.TID)}
	}
	return labels
}
