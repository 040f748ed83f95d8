package core

import (
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
)

// These show that the program of each event runs on a kernel. Those in jvm and cli show how exact the figures are.

func TestJDKCoreWallProfile(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		var network map[string]time.Duration
		jvm := jdk.Start(t, harness.Options{})
		jvm.Favour()
		jvm.Call("Blocking.useNetwork", 1, 1) // It loads the classes.
		stacks := jvm.Profile("wall", func() {
			network = harness.Ask[map[string]time.Duration](jvm, "Blocking.useNetwork", 400, 400)
		})
		for _, operation := range []string{"connect", "read"} {
			got := stacks.Sum(`;Blocking\.useNetwork;.*;\[socket ` + operation + `\]$`)
			check.Near(t, operation, time.Duration(got), network[operation], 0.1, 50*time.Millisecond)
		}
	})
}

// The time is checked on a ReentrantLock. A monitor's has its spinning too, which is long in an emulator.
func TestJDKCoreLockProfile(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		var parked map[string]time.Duration
		jvm := jdk.Start(t, harness.Options{})
		jvm.Favour()
		jvm.Call("Blocking.contend", false, 1, 1000, 50) // It loads the classes.
		stacks := jvm.Profile("lock", func() {
			parked = harness.Ask[map[string]time.Duration](jvm, "Blocking.contend", false, 1, 200_000, 700)
			jvm.Call("Blocking.jam")
			jvm.Call("Blocking.nap", 1, 0, 400)
		})
		got := stacks.Sum(`^\[pick-1 tid.*;Blocking\.pick;.*;\[held by pick-hog\];.*ReentrantLock`)
		check.Near(t, "parked", time.Duration(got), parked["pick-1"], 0.1, 40*time.Millisecond)
		if stacks.Sum(`;Blocking\.stay;\[held by sleeper\];Blocking\.class$`) == 0 {
			t.Errorf("the monitor is missing from %v", stacks)
		}
	})
}

func TestJDKCoreAllocationProfile(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		var oracle map[string]int64
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m", "-XX:+UseG1GC"}})
		stacks := jvm.Profile("alloc", func() {
			oracle = harness.Ask[map[string]int64](jvm, "Hoarding.allocate", "32:0.001,4096:100", 100, 200, true)
		})
		check.Near(t, "bytes", stacks.Sum(`;Hoarding\.site1;byte\[\]$`), oracle["site1"], 0.15, 0)
	})
}

func TestJDKCoreNativeProfile(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m"}})
		stacks := jvm.Profile("native", func() {
			jvm.Call("Hoarding.leak", 50, 64<<10)
		})
		check.Near(t, "leaked", stacks.Sum(`;Hoarding\.leak;`), 50<<20, 0.1, 0)
	})
}
