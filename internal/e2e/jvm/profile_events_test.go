package jvm

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
)

// ZGC, where the JDK has it, is the collector whose references BPF finds hardest to follow.
func TestLockProfile(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		collectors := jdk.Collectors()
		testLockProfile(t, jdk, collectors[max(0, slices.IndexFunc(collectors, harness.Collector.Concurrent))].Flags)
	})
}

func testLockProfile(t *testing.T, jdk harness.JDK, flags []string) {
	var blocked, parked map[string]int64
	jvm := jdk.Start(t, harness.Options{Flags: append([]string{"-Xmx64m"}, flags...)})
	jvm.Favour()
	stacks := jvm.Profile("lock", func() {
		blocked = harness.Ask[map[string]int64](jvm, "Blocking.contend", true, 3, 3000, 500)
		parked = harness.Ask[map[string]int64](jvm, "Blocking.contend", false, 3, 3000, 500)
	})
	for _, c := range []struct {
		method, class string
		oracle        map[string]int64
	}{{"pay", "Blocking$Till", blocked}, {"pick", "java.util.concurrent.locks.ReentrantLock$NonfairSync", parked}} {
		var others int64
		for thread, want := range c.oracle {
			got := stacks.Sum(fmt.Sprintf(`^\[%s tid.*;Blocking\.%s;.*;%s$`, thread, c.method, regexp.QuoteMeta(c.class)))
			check.Near(t, "time that "+thread+" waited", time.Duration(got), time.Duration(want), 0.1, 40*time.Millisecond)
			others += got
		}
		if hog := stacks.Sum(`;\[held by ` + c.method + `-hog\];`); hog < others/2 {
			t.Errorf("the hog is blamed for %v of %v:\n%v", time.Duration(hog), time.Duration(others), stacks)
		}
	}
	check.Equal(t, "time of parks that are for no lock", stacks.Sum(`Blocking\.rest;`), 0)
}

func TestAllocationProfile(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		var oracle map[string]int64
		flags := []string{"-Xmx64m", "-XX:TLABSize=256k", "-XX:-ResizeTLAB"}
		if jdk.Version == 8 {
			flags = append(flags, "-XX:-FastTLABRefill")
		}
		jvm := jdk.Start(t, harness.Options{Flags: flags})
		stacks := jvm.Profile("alloc", func() {
			oracle = harness.Ask[map[string]int64](jvm, "Hoarding.allocate", "32:40,1024:30,16384:30", 600, 400, true)
		})
		for site, class := range map[string]string{"site0": "Hoarding$Order", "site1": "byte[]", "site2": "long[]"} {
			check.Near(t, "bytes of "+site, stacks.Sum(`;Hoarding\.`+site+`;`+regexp.QuoteMeta(class)+`$`), oracle[site], 0.15, 0)
		}
	})
}

// With FastTLABRefill, which is JDK 8's default, TestAllocationProfile finds a thirtieth of site2.
func TestAllocationProfileSaysWhatItMisses(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-XX:+UseSerialGC"}})
		text := harness.Run(t, "profile", "-e", "alloc", "-d", "100ms", strconv.Itoa(jvm.PID)).Stdout
		check.Text(t, text, "allocat")
		check.Equal(t, "a note", strings.Contains(text, "-XX:-FastTLABRefill"), jdk.Version == 8)
	})
}
