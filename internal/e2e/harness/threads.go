package harness

import (
	"slices"
	"strconv"
	"testing"

	"jvmsight/internal/record"
)

// Dump is a thread_dump record.
type Dump struct {
	*record.ThreadDump
	t testing.TB
}

// Threads runs "jvmsight threads" on the JVM, which must succeed, and returns its output.
func (j *JVM) Threads(args ...string) string {
	j.t.Helper()
	result := Run(j.t, append([]string{"threads", strconv.Itoa(j.PID)}, args...)...)
	if result.Code != 0 {
		j.t.Fatalf("jvmsight exited with %d: %s", result.Code, result.Stderr)
	}
	return result.Stdout
}

// Dump runs "jvmsight threads --json" on the JVM.
func (j *JVM) Dump() Dump {
	j.t.Helper()
	return DumpOf(j.t, j.Threads("--json"))
}

// DumpOf returns the record in the output of "jvmsight threads --json".
func DumpOf(t testing.TB, output string) Dump {
	t.Helper()
	found := All[*record.ThreadDump](Parse(t, output))
	if len(found) != 1 {
		t.Fatalf("%d thread_dump records, want 1", len(found))
	}
	return Dump{found[0], t}
}

// Named returns the first thread with a name, which must exist.
func (d Dump) Named(name string) record.DumpedThread {
	d.t.Helper()
	i := slices.IndexFunc(d.Threads, func(t record.DumpedThread) bool { return t.Name == name })
	if i < 0 {
		d.t.Fatalf("no thread of the dump is named %q", name)
	}
	return d.Threads[i]
}

// Deadlocked returns the names of the threads in any deadlock, sorted.
func (d Dump) Deadlocked() (names []string) {
	tids := slices.Concat(d.Deadlocks...)
	for _, t := range d.Threads {
		if slices.Contains(tids, t.TID) {
			names = append(names, t.Name)
		}
	}
	slices.Sort(names)
	return names
}
