package proc

import "strings"

// Stopped reports whether a signal has stopped the process, and whether a tracer has.
func (p *Process) Stopped() (bySignal, byTracer bool) {
	stat, _ := leaderStat(p.proc) // A process that has gone is not stopped.
	return stat.State == "T", stat.State == "t"
}

// Frozen reports whether the freezer of the process's cgroup, or of one above it, holds
// the process. It looks where the process was last located.
func (c *Cgroup) Frozen(files *ControlFiles) bool {
	freezer := c.located().freezer
	if len(freezer.dirs) == 0 {
		return false
	}
	name, frozen := "freezer.state", "FROZEN\n"
	if freezer.unified {
		name, frozen = "cgroup.events", "frozen 1\n"
	}
	state, _ := files.read(freezer.dirs[0], name) // The root has none, and cannot be frozen.
	return strings.Contains(state, frozen)
}
