package harness

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"jvmsight/internal/record"
)

// Records is a stream of records, in order.
type Records []record.Record

// Parse reads JSON Lines that start with a header and have no damaged line.
func Parse(t testing.TB, text string) (records Records) {
	t.Helper()
	reader := record.NewReader(strings.NewReader(text))
	for {
		r, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		Must(t, err)
		records = append(records, r)
	}
	if damage := reader.Damage(); damage.Lines > 0 {
		t.Fatalf("damaged lines in the records: %+v", damage)
	}
	return records
}

// ParseFile reads a recording.
func ParseFile(t testing.TB, path string) Records {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	return Parse(t, string(text))
}

// All returns the records of one Go type, such as *record.Pause.
func All[R record.Record](records Records) (found []R) {
	for _, r := range records {
		if r, ok := r.(R); ok {
			found = append(found, r)
		}
	}
	return found
}

// Of returns the records about one process.
func (rs Records) Of(pid int) (found Records) {
	for _, r := range rs {
		if r.Head().PID == pid {
			found = append(found, r)
		}
	}
	return found
}

// OfType returns the records with one "type", which tells loads from unloads
// and starts from exits.
func (rs Records) OfType(typ record.Type) (found Records) {
	for _, r := range rs {
		if r.Head().Type == typ {
			found = append(found, r)
		}
	}
	return found
}

// Summary returns the one summary of a process.
func (rs Records) Summary(t testing.TB, pid int) *record.Summary {
	t.Helper()
	found := All[*record.Summary](rs.Of(pid))
	if len(found) != 1 {
		t.Fatalf("%d summaries of pid %d among %d records, want 1", len(found), pid, len(rs))
	}
	return found[0]
}

// JVM returns the last jvm record of a process.
func (rs Records) JVM(t testing.TB, pid int) *record.JVM {
	t.Helper()
	found := All[*record.JVM](rs.Of(pid))
	if len(found) == 0 {
		t.Fatalf("no jvm record of pid %d among %d records", pid, len(rs))
	}
	return found[len(found)-1]
}

func CollectorCounts(collectors []record.Collector) map[string]int64 {
	counts := map[string]int64{}
	for _, c := range collectors {
		counts[c.Name] += c.Count
	}
	return counts
}

func ThreadNamed(t *testing.T, p *record.Period, name string) record.Thread {
	t.Helper()
	var names []string
	for _, thread := range p.Threads {
		if thread.Name == name {
			return thread
		}
		names = append(names, thread.Name)
	}
	t.Errorf("no thread %q among %.40q", name, names[:min(len(names), 40)])
	return record.Thread{}
}

func ThreadWithTID(t *testing.T, p *record.Period, tid int) record.Thread {
	t.Helper()
	for _, thread := range p.Threads {
		if thread.TID == tid {
			return thread
		}
	}
	t.Errorf("no thread has tid %d", tid)
	return record.Thread{}
}

func PoolNamed(t testing.TB, p *record.Period, name string) record.ThreadPool {
	t.Helper()
	var names []string
	for _, pool := range p.ThreadPools {
		if pool.Name == name {
			return pool
		}
		names = append(names, pool.Name)
	}
	t.Errorf("no pool %q among %.40q", name, names[:min(len(names), 40)])
	return record.ThreadPool{}
}
