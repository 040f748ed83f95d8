package jvm

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// objectLayouts lists the flags with which a JDK encodes objects differently.
func objectLayouts(jdk harness.JDK) [][]string {
	layouts := [][]string{
		nil,
		{"-XX:-UseCompressedOops"},
		{"-XX:-UseCompressedClassPointers"},
		{"-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers", "-XX:-UsePerfData"},
		{"-XX:ObjectAlignmentInBytes=16", "-XX:HeapBaseMinAddress=100g"},
	}
	if jdk.Version >= 25 {
		layouts = append(layouts, []string{"-XX:+UseCompactObjectHeaders"}, []string{"-XX:+UseCompactObjectHeaders", "-XX:-UseCompressedOops"})
	}
	return layouts
}

// quietFlags keep a JVM from safepoints and allocation of its own.
var quietFlags = []string{
	"-Xms256m", "-Xmx256m", "-Xmn128m", "-XX:TieredStopAtLevel=1",
	"-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:-UseBiasedLocking",
}

func TestJDKMemoryHeapEqualsClassHistogram(t *testing.T) {
	harness.EachCollector(t, func(t *testing.T, jdk harness.JDK, collector harness.Collector) {
		if collector.Concurrent() {
			checkConcurrentHeap(t, jdk, collector)
			return
		}
		// How objects are encoded does not depend on the collector, so each gets a
		// share of the layouts.
		share := slices.Index([]string{"Serial", "Parallel", "G1"}, collector.Name)
		for i, layout := range objectLayouts(jdk) {
			if i == 0 || i%3 == share {
				t.Run(fmt.Sprint("layout", i), func(t *testing.T) { checkQuietHeap(t, jdk, slices.Concat(quietFlags, collector.Flags, layout)) })
			}
		}
	})
}

// variedChains are the holders of 30,000 carts in stock and those of Shop.vary.
var variedChains = map[string]int64{
	harness.CartChain: 30_000,
	"static Shop.QUEUE → LinkedList.first → Node.item → Cart": 1000,
	"static Shop.QUEUE → LinkedList.last → Node.item → Cart":  1000,
	"static Shop.SORTED → TreeMap.root → Entry.value → Cart":  1000,
}

func checkQuietHeap(t *testing.T, jdk harness.JDK, flags []string) {
	jvm := jdk.Start(t, harness.Options{Flags: flags, Log: true})
	jvm.Call("Shop.stock", 20_000)
	jvm.Call("Shop.collect")
	jvm.Call("Shop.stock", 10_000)
	jvm.Call("Shop.vary")
	if jdk.Version >= 21 {
		jvm.Call("Shop.parkVirtualThreads", 10)
	}
	want := jdk.ClassHistogram(t, jvm.PID)
	jvm.Call("Shop.litter")

	log, before := jvm.Log(), harness.ResidentBytes(t, jvm.PID)
	plain, held := jvm.Memory("--heap"), jvm.Memory("--holders", "Cart")
	if after := harness.ResidentBytes(t, jvm.PID); after > before+before/100 {
		t.Errorf("the JVM's resident memory grew from %d to %d", before, after)
	}
	if added := jvm.Log().Since(log).Safepoints(); len(added) > 0 {
		t.Errorf("safepoints: %+v", added)
	}
	for _, m := range []*record.Memory{plain, held} {
		if diff := cmp.Diff(harness.ShopClasses(slices.Collect(maps.Values(want))), harness.ShopClasses(m.Histogram)); diff != "" {
			t.Errorf("histogram (-jcmd +jvmsight):\n%s", diff)
		}
		if !m.Consistent || len(m.UncoveredRoots) == 0 || slices.Contains(m.UncoveredRoots, "JNI global handles") {
			t.Errorf("consistent %v (%s), uncovered roots %q", m.Consistent, m.Estimate, m.UncoveredRoots)
		}
	}
	if want["Shop$Cart"].Instances != 33_000 || want["Shop$Plugin"].Instances != 3 || want["Shop$Local"].Instances != 1 || want["Shop$Stacked"].Instances != 3 {
		t.Errorf("jcmd does not show what was planted: %+v", harness.ShopClasses(slices.Collect(maps.Values(want))))
	}
	check.Chains(t, held, variedChains)
	if all := jdk.ClassHistogram(t, jvm.PID, "-all"); all["Shop$Dropped"].Instances == 0 || all["Shop$Faint"].Instances != 3 || all["Shop$Plugin"].Instances != 6 {
		t.Errorf("the unreachable objects were not there: %+v", harness.ShopClasses(slices.Collect(maps.Values(all))))
	}
}

// The leak is 500 MB in a million carts and what they hold. Collections come far
// more often than each second, so that a walk meets several.
func TestJDKMemoryLeakDuringYoungCollections(t *testing.T) {
	const carts = 1_000_000
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		collector := "G1"
		if other, ok := map[int]string{11: "Parallel", 21: "Serial"}[jdk.Version]; ok {
			collector = other
		}
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xms1500m", "-Xmx1500m", "-Xmn64m", "-XX:+Use" + collector + "GC", "-XX:MaxTenuringThreshold=1"}})
		jvm.Call("Shop.leak", carts, 360)
		jvm.Call("Shop.churn", 100, false)
		jvm.Call("Shop.stock", 20_000)
		before := harness.Ask[int](jvm, "Oracle.collections")
		m := jvm.Memory("--holders", "Shop$Cart")
		during := harness.Ask[int](jvm, "Oracle.collections") - before
		found := harness.ShopClasses(m.Histogram)
		t.Logf("%d collections; consistent %v %s; %+v", during, m.Consistent, m.Estimate, found["Shop$Cart"])
		if during == 0 || m.Consistent {
			t.Error("the walk met no collection, or does not say so")
		}
		for _, n := range []int64{found["Shop$Cart"].Instances, found["Shop$Item"].Instances, m.Holders[0].Instances} {
			if off := math.Abs(float64(n)/(carts+20_000) - 1); off > 0.02 {
				t.Errorf("counted %d of %d", n, carts+20_000)
			}
		}
		if first := strings.Join(m.Holders[0].Path, " → "); first != harness.CartChain {
			t.Errorf("the first holder is %s", first)
		}
	})
}

// The young generation is large enough that no collection gives the churn away.
func TestJDKMemoryCountsABacklogThatTurnsOver(t *testing.T) {
	const jobs = 300_000
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xms1g", "-Xmx1g", "-Xmn900m", "-XX:+UseSerialGC"}})
		jvm.Call("Shop.stock", 200_000)
		jvm.Call("Backlog.turnOver", jobs)
		for _, args := range [][]string{{"--heap"}, {"--holders", "Backlog$Job"}} {
			m := jvm.Memory(args...)
			var found int64
			if i := slices.IndexFunc(m.Histogram, func(c record.ClassCount) bool { return c.Name == "Backlog$Job" }); i >= 0 {
				found = m.Histogram[i].Instances
			}
			if math.Abs(float64(found)/(2*jobs)-1) > 0.02 || m.Consistent {
				t.Errorf("%s: counted %d of %d; consistent %v %s", args, found, 2*jobs, m.Consistent, m.Estimate)
			}
		}
	})
}
