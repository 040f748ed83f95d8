package text

import (
	"strings"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// keptDump prints a recording's first thread dump of a JVM, or every one if the view is full.
func (v *View) keptDump(d *record.ThreadDump) error {
	v.dumps[d.PID]++
	if v.dumps[d.PID] > 1 && !v.options.Full {
		return nil
	}
	var dump strings.Builder
	if err := Threads(&dump, v.jvm(d.PID), d, v.options); err != nil {
		return err
	}
	v.section([]string{"A thread dump was kept at " + d.Time.Format(time.DateTime) + ".", strings.TrimSuffix(dump.String(), "\n")})
	return nil
}

// otherDumps tells of the dumps that keptDump left out.
func (v *View) otherDumps(pid int) {
	if others := v.dumps[pid] - 1; others > 0 && !v.options.Full {
		v.section([]string{units.Plural(others, "later thread dump") + " of " + identify(v.jvm(pid)) + " not shown: add --since or --full."})
	}
	delete(v.dumps, pid)
}
