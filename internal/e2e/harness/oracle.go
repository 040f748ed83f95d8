package harness

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Snapshot is what a JVM's own MXBeans say. An undefined size is -1.
type Snapshot struct {
	Version         string
	ThreadCount     int
	Threads         map[string]ThreadUsage
	Collectors      map[string]CollectorUsage
	Pools           map[string]PoolUsage
	MaxMemory       int64
	HeapCommitted   int64
	ClassesLoaded   int64
	ClassesUnloaded int64
}

// ThreadUsage is what ThreadMXBean says of a thread.
type ThreadUsage struct {
	CPU, User time.Duration
	Allocated int64
}

// CollectorUsage is a GarbageCollectorMXBean. Before and After are the pools in
// the GcInfo of its last collection, whose number is LastID.
type CollectorUsage struct {
	Count, Millis, LastID int64
	Before, After         map[string]PoolUsage
}

// PoolUsage is a MemoryUsage. Heap is set only in Snapshot.Pools.
type PoolUsage struct {
	Heap                 bool
	Used, Committed, Max int64
}

// Snapshot asks the JVM about itself, without a safepoint. The first call loads
// some hundred classes.
func (j *JVM) Snapshot() Snapshot {
	j.t.Helper()
	return Ask[Snapshot](j, "Oracle.snapshot")
}

// Log is a part of a JVM's log.
type Log string

// Safepoint is one entry of the safepoint log. JDK 8 does not name the operation.
type Safepoint struct {
	Operation   string
	Total, Sync time.Duration
}

func logFlags(version int) []string {
	if version == 8 {
		return []string{"-XX:+DisplayVMOutputToStderr", "-XX:+PrintGCApplicationStoppedTime", "-XX:+TraceClassLoading", "-XX:+TraceClassUnloading"}
	}
	return []string{"-Xlog:safepoint,class+load,class+unload:stderr:tags"}
}

// Log returns the whole lines that a JVM with Options.Log has logged so far.
func (j *JVM) Log() Log {
	j.t.Helper()
	text := j.Stderr.String()
	if j.logPath != "" {
		data, err := os.ReadFile(j.logPath)
		Must(j.t, err)
		text = string(data)
	}
	return Log(text[:strings.LastIndexByte(text, '\n')+1])
}

// Since returns what was added to an earlier Log of the same JVM.
func (l Log) Since(earlier Log) Log { return l[len(earlier):] }

var (
	// JDK 13 changed the safepoint log from the first two forms to the third.
	enteringLine  = regexp.MustCompile(`Entering safepoint region: (\w+)`)
	stoppedLine   = regexp.MustCompile(`were stopped: ([\d.]+) seconds, Stopping threads took: ([\d.]+) seconds`)
	safepointLine = regexp.MustCompile(`Safepoint "(\w+)".* Reaching safepoint: (\d+) ns.* Total: (\d+) ns`)

	loadLine   = regexp.MustCompile(`(?m)\[class,load *\] (\S+) source:|\[Loaded (\S+?)(?: from |\]$)`)
	unloadLine = regexp.MustCompile(`\[class,unload *\] unloading class (\S+)|\[Unloading class (\S+)`)
)

// Safepoints returns the safepoints that ended.
func (l Log) Safepoints() (found []Safepoint) {
	var operation string
	for line := range strings.Lines(string(l)) {
		if m := enteringLine.FindStringSubmatch(line); m != nil {
			operation = m[1]
		} else if m := stoppedLine.FindStringSubmatch(line); m != nil {
			found = append(found, Safepoint{operation, duration(m[1], time.Second), duration(m[2], time.Second)})
		} else if m := safepointLine.FindStringSubmatch(line); m != nil {
			found = append(found, Safepoint{m[1], duration(m[3], 1), duration(m[2], 1)})
		}
	}
	return found
}

// Loaded returns the names of the classes that were loaded.
func (l Log) Loaded() []string { return l.names(loadLine) }

// Unloaded returns the names of the classes that were unloaded.
func (l Log) Unloaded() []string { return l.names(unloadLine) }

func (l Log) names(line *regexp.Regexp) (found []string) {
	for _, m := range line.FindAllStringSubmatch(string(l), -1) {
		found = append(found, m[1]+m[2])
	}
	return found
}

func duration(number string, unit time.Duration) time.Duration {
	n, _ := strconv.ParseFloat(number, 64) // The patterns admit only numbers.
	return time.Duration(n * float64(unit))
}
