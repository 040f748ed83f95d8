package profile

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// jvm is one process of a profile, with what is known of the quality of its stacks.
type jvm struct {
	*record.JVM
	total weight
	// watched sums the samples' intervals, and profiled those of the profile records.
	watched, profiled time.Duration
	inlining          record.Inlining
	// endings counts the samples whose stack ends in each marker.
	endings          map[string]int64
	lost, overflowed int64
}

var inliningRules = map[record.Inlining]string{
	record.InliningShared: "shared. The time of an inlined method may count for its caller.",
	record.InliningExact:  "exact. The JVM records the inlined methods of every instruction.",
}

func (j *jvm) name() string { return units.Text(cmp.Or(j.Name, "JVM")) }

// label names a JVM as a frame at the root of its stacks.
func (j *jvm) label() string { return fmt.Sprintf("[%s pid=%d]", j.name(), j.PID) }

// sampled reports whether the JVM's stacks could be taken, whether or not it ran.
func (j *jvm) sampled() bool {
	return j.Sources[record.CapStacks] != "" || j.profiled > 0 || j.total.samples > 0
}

// notes says how much was sampled, and then how far the stacks can be trusted.
func (j *jvm) notes(e Event) []string {
	heading := fmt.Sprintf("%s (pid %d): %s", j.name(), j.PID, count.spell(j.total.samples))
	if d := max(j.watched, j.profiled); d > 0 {
		heading += " in " + units.Duration(d)
	}
	if j.total.amount > 0 {
		heading += ", for " + e.unit.spell(j.total.amount) + " of " + e.measure
	}
	notes := []string{heading + "."}
	share := func(n int64) string { return units.Percent(units.Share(n, j.total.samples)) }
	if j.total.samples+j.lost > 0 {
		notes = append(notes, fmt.Sprintf("Stacks: %s cut, %s broken, %s missing frozen frames. Samples: %s lost.",
			share(j.endings[record.StackCut.Method]), share(j.endings[record.StackBroken.Method]), share(j.endings[record.StackFrozen.Method]),
			units.Percent(units.Share(j.lost, j.total.samples+j.lost))))
	} else if j.sampled() {
		notes = append(notes, e.none)
	}
	if rule, known := inliningRules[j.inlining]; known && j.total.samples > 0 && e.periodic {
		notes = append(notes, "Inlining rule: "+rule)
	}
	if j.overflowed > 0 {
		notes = append(notes, fmt.Sprintf("The profile is full: %s of the samples have %s in place of their callers.", share(j.overflowed), overflow.Method))
	}
	if reason := j.Unavailable[record.CapStacks]; reason != "" {
		notes = append(notes, "Note: "+units.Text(reason)+".")
	}
	return notes
}

// Notes says of each JVM, busiest first, how much was sampled and how far its stacks can be
// trusted. The lines are safe to print.
func (p *Profile) Notes() (notes []string) {
	for _, j := range p.busiest() {
		notes = append(notes, j.notes(p.Event)...)
	}
	return notes
}

// Sampled reports whether the stacks of any JVM could be taken.
func (p *Profile) Sampled() bool { return slices.ContainsFunc(p.jvms, (*jvm).sampled) }

// Unavailable gives the first reason why stacks could not be taken, or "".
func (p *Profile) Unavailable() (reason string) {
	for _, j := range p.jvms {
		if !j.sampled() {
			reason = cmp.Or(reason, j.Unavailable[record.CapStacks])
		}
	}
	return units.Text(reason)
}

// HasJVM reports whether any JVM was seen.
func (p *Profile) HasJVM() bool { return len(p.jvms) > 0 }

// several reports whether more than one JVM has samples, so that a stack must say whose it is.
func (p *Profile) several() bool {
	return slices.ContainsFunc(p.threads.list, func(t thread) bool { return t.jvm != p.threads.list[0].jvm })
}
