package cli

import (
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
)

func TestWallProfileOfAStartUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "start.collapsed")
	jvm := harness.Launch(t, harness.DefaultJDK(t), harness.Options{}, "profile", "-e", "wall", "-o", path)
	network := harness.Ask[map[string]time.Duration](jvm, "Blocking.useNetwork", 4000, 1)
	check.Equal(t, "exit status", jvm.Finish().Code, 0)
	got := harness.ReadCollapsed(t, path).Sum(`;Blocking\.useNetwork;java\.net\.Socket\.connect;.*;\[socket connect\]$`)
	check.Near(t, "connect", time.Duration(got), network["connect"], 0.1, 0)
}

func TestWallProfileKeepsRareWaitsAmongFrequentOnes(t *testing.T) {
	var naps map[string]time.Duration
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{})
	jvm.Favour()
	stacks := jvm.Profile("wall", func() { naps = harness.Ask[map[string]time.Duration](jvm, "Blocking.nap", 20, 200, 20) })
	check.Near(t, "rare waits", time.Duration(stacks.Sum(`;Blocking\.longNap;.*;\[sleep\]$`)), naps["longNap"], 0.2, 0)
	check.Near(t, "frequent waits", time.Duration(stacks.Sum(`;Blocking\.shortNap;`)), naps["shortNap"], 0.25, 0)
}

func TestProfilesCountWaitsThatOutlastThem(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{})
	jvm.Call("Blocking.jam")
	nap := func() { jvm.Call("Blocking.nap", 1, 0, 400) }
	wall, locks := jvm.Profile("wall", nap), jvm.Profile("lock", nap)
	sleep := time.Duration(wall.Sum(`^\[sleeper tid.*;Blocking\.stay;.*;\[sleep\]$`))
	if sleep < 400*time.Millisecond {
		t.Fatalf("the sleeper is missing from %v", wall)
	}
	check.Near(t, "blocked", time.Duration(wall.Sum(`^\[blocked tid.*;Blocking\.stay;\[lock\]$`)), sleep, 0.01, 0)
	check.Near(t, "idle", time.Duration(wall.Sum(`^\[Finalizer tid.*;\[idle\]$`)), sleep, 0.01, 0)
	blocked := locks.Sum(`^\[blocked tid.*;Blocking\.stay;\[held by sleeper\];Blocking\.class$`)
	if blocked == 0 || blocked != locks.Sum(``) {
		t.Errorf("the locks are %v", locks)
	}
}

func TestNativeProfileShowsTheLeakAndNotTheChurn(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-Xmx64m"}})
	stacks := jvm.Profile("native", func() {
		jvm.Call("Hoarding.leakBesideChurn", 100, 64<<10)
		jvm.Call("Hoarding.allocate", "4096:100", 100, 1000, true)
	})
	check.Near(t, "leaked", stacks.Sum(`;Hoarding\.leak;`), 100<<20, 0.1, 0)
	check.Near(t, "churned", stacks.Sum(`^\[churner `), 0, 0, 4<<20)
	check.Near(t, "in the Java heap", stacks.Sum(`;Hoarding\.site0\b`), 0, 0, 2<<20)
}

func TestAllocationProfileSaysThatItNeedsProbes(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{})
	result := harness.Run(t, "profile", "-e", "alloc", "--no-probes", strconv.Itoa(jvm.PID))
	check.Equal(t, "exit status", result.Code, 1)
	check.Text(t, result.Stderr, "-e alloc needs probes", "--no-probes")
}
