package profile

import (
	"fmt"
	"strings"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// unit is what an amount is counted in. Its name is the one that pprof uses.
type unit struct {
	name, heading string
	spell         func(int64) string
}

var (
	count       = unit{"count", "SAMPLES", func(n int64) string { return units.Plural(n, "sample") }}
	nanoseconds = unit{"nanoseconds", "TIME", func(n int64) string { return units.Duration(time.Duration(n)) }}
	byteCount   = unit{"bytes", "BYTES", units.Bytes}
)

// Event holds the names and units of one thing that a profile can measure.
type Event struct {
	Name record.ProfileEvent
	// measure is what an amount is of, as in "2 s of CPU time".
	measure   string
	pprofType string
	unit      unit
	// periodic says that a sample's value counts periods of its record. Otherwise it is an amount.
	periodic bool
	// subject is what the label at the top of its stacks names, if they have one.
	subject string
	// none says what it means that there is no sample.
	none string
}

// CPU is the default event.
var CPU = Event{Name: record.ProfileCPU, measure: "CPU time", pprofType: "cpu", unit: nanoseconds, periodic: true, none: "No sample found a thread of this JVM at work."}

var events = []Event{
	CPU,
	{Name: record.ProfileWall, measure: "wall time", pprofType: "wall", unit: nanoseconds, subject: "reason", none: "No thread of this JVM had Java code on its stack."},
	{Name: record.ProfileLock, measure: "waiting for locks", pprofType: "delay", unit: nanoseconds, subject: "lock", none: "No thread of this JVM left the CPU to wait for a lock."},
	{Name: record.ProfileAlloc, measure: "allocation", pprofType: "alloc_space", unit: byteCount, subject: "class", none: "No thread of this JVM allocated enough for a sample."},
	{Name: record.ProfileNative, measure: "new native memory", pprofType: "inuse_space", unit: byteCount, none: "No sampled page outside the Java heap became resident and stayed so."},
}

// EventNames lists the events for a message.
func EventNames() string {
	var names []string
	for _, e := range events {
		names = append(names, string(e.Name))
	}
	return strings.Join(names, ", ")
}

// Set makes e the event of that name.
func (e *Event) Set(name string) error {
	for _, known := range events {
		if strings.EqualFold(strings.TrimSpace(name), string(known.Name)) {
			*e = known
			return nil
		}
	}
	return fmt.Errorf("no event is called %q; use %s", name, EventNames())
}

// weight is the sum of some samples.
type weight struct{ samples, amount int64 }

func (w weight) plus(other weight) weight {
	return weight{w.samples + other.samples, w.amount + other.amount}
}

// weigh reports false for a value that cannot have been measured.
func (e Event) weigh(value int64, period time.Duration) (weight, bool) {
	const most = 1 << 46
	if e.periodic {
		return weight{value, value * int64(period)}, value > 0 && period >= 0 && value <= most/max(1, int64(period))
	}
	return weight{1, value}, value > 0 && value <= most
}

// value is the figure that shares, widths and .collapsed lines are made of. It is in valueUnit.
func (e Event) value(w weight) int64 {
	if e.periodic {
		return w.samples
	}
	return w.amount
}

func (e Event) valueUnit() unit {
	if e.periodic {
		return count
	}
	return e.unit
}
