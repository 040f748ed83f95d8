package stress

import (
	"testing"

	"jvmsight/internal/account"
	"jvmsight/internal/discover"
	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
	"jvmsight/internal/testenv"
)

// seemsDeadlocked reports whether the owners in a dump form a cycle.
func seemsDeadlocked(dump *record.ThreadDump) bool {
	owners := map[int]int{}
	for _, t := range dump.Threads {
		owners[t.TID] = record.Value(record.Value(t.WaitsFor).Owner).TID
	}
	for tid := range owners {
		for range len(owners) {
			tid = owners[tid]
		}
		if tid != 0 {
			return true
		}
	}
	return false
}

// The dumps are taken in this process, as the observer takes them.
func TestNoFalseDeadlockUnderContention(t *testing.T) {
	const dumps = 2000
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-Xmx32m"}})
	jvm.Call("Waits.contend", 12)
	found, err := discover.New(discover.Config{Selection: discover.Selection{PIDs: []int{jvm.PID}}}).OpenNamed()
	harness.Must(t, err)
	defer found[0].Close()
	contended := 0
	for range dumps {
		dump, err := found[0].Runtime.(runtimes.Dumper).DumpThreads(runtimes.DumpOptions{Pool: account.ThreadPoolName})
		harness.Must(t, err)
		if len(dump.Deadlocks) > 0 {
			t.Fatalf("a false deadlock: %v", dump.Deadlocks)
		}
		if seemsDeadlocked(dump) {
			t.Fatal("the owners in a dump form a cycle")
		}
		for _, thread := range dump.Threads {
			if record.Value(thread.WaitsFor).Owner != nil {
				contended++
			}
		}
	}
	if contended < dumps {
		t.Errorf("only %d waits had an owner, so the locks were hardly contended", contended)
	}
}
