package profile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"jvmsight/internal/record"
)

// method is the time of one method in some stacks.
type method struct {
	// Frame is any of the method's frames.
	record.Frame
	// own is the value of the stacks whose leaf it is, and total of those that it is in.
	own, total int64
	ownByLine  map[int]int64
	// callees has the value of the stacks in which its innermost frame calls each other method.
	callees map[*method]int64
	// counted is the last stack that total includes, so that recursion counts once.
	counted int
}

// methods sums the stacks by method, and returns the whole value too.
func (p *Profile) methods(stacks []stack) (methods []*method, whole int64) {
	byName := map[string]*method{}
	byFrame := map[int32]*method{}
	for i, s := range stacks {
		value := p.Event.value(p.weights[s])
		whole += value
		var callee *method
		for frame := range p.tree.walk(s.node) {
			f := &p.tree.frames.list[frame]
			m := byFrame[frame]
			if m == nil {
				if byName[f.Method] == nil {
					byName[f.Method] = &method{Frame: *f, ownByLine: map[int]int64{}, callees: map[*method]int64{}, counted: -1}
					methods = append(methods, byName[f.Method])
				}
				m = byName[f.Method]
				byFrame[frame] = m
			}
			if callee == nil {
				m.own += value
				m.ownByLine[f.Line] += value
			} else if m.counted != i {
				m.callees[callee] += value
			}
			if m.counted != i {
				m.total += value
			}
			m.counted, callee = i, m
		}
	}
	return methods, whole
}

// hottestLine returns the line with the most own time, or 0 if that is not known.
func (m *method) hottestLine() int {
	if m.own == 0 {
		return 0
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(m.ownByLine)), func(a, b int) int { return cmp.Compare(m.ownByLine[a], m.ownByLine[b]) })
}

// passesOn reports whether the method's total all but repeats that of a callee in the same library.
func (m *method) passesOn() bool {
	for callee, value := range m.callees {
		if float64(value) >= 0.9*float64(max(m.total, callee.total)) && m.library() == callee.library() {
			return true
		}
	}
	return false
}

// library is the first two parts of a Java method's package, and "" for other code.
func (m *method) library() string {
	if !m.IsJava() {
		return ""
	}
	parts := strings.Split(m.Method, ".")
	return "java:" + strings.Join(parts[:min(2, max(0, len(parts)-2))], ".")
}
