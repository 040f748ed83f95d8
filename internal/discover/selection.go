package discover

import (
	"regexp"
	"strings"
	"time"

	"jvmsight/internal/runtimes"
)

// Selection chooses JVMs. The zero value is every JVM. Match and Container narrow
// each other, and add to PIDs.
type Selection struct {
	PIDs      []int
	Match     *regexp.Regexp
	Container string // the start of an id
	// Launched chooses the JVMs that descend from this process.
	Launched bool
}

// OnlyPIDs reports whether no process but the named ones can be chosen.
func (s Selection) OnlyPIDs() bool {
	return len(s.PIDs) > 0 && s.Match == nil && s.Container == "" && !s.Launched
}

// Scans reports whether every running process must be looked at.
func (s Selection) Scans() bool { return !s.Launched && !s.OnlyPIDs() }

// All reports whether every JVM is chosen.
func (s Selection) All() bool { return s.Scans() && s.Match == nil && s.Container == "" }

// matches applies Match and Container.
func (s Selection) matches(j *JVM) bool {
	if s.Container != "" && (j.Cgroup == nil || !strings.HasPrefix(j.Cgroup.Container, s.Container)) {
		return false
	}
	if s.Match == nil {
		return true
	}
	j.AwaitReady(time.Minute) // Only then does it have a name.
	return s.Match.MatchString(j.Describe(runtimes.Blocked{}, time.Time{}).Name)
}
