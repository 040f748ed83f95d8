package jvm

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
)

// checkConcurrentHeap walks a heap of ZGC's or Shenandoah's right after a cycle has moved
// its objects, and then while cycles run, when it must be right or an estimate. jcmd comes after
// the quiet walks, since it would bring ZGC's references up to date.
func checkConcurrentHeap(t *testing.T, jdk harness.JDK, collector harness.Collector) {
	const carts = 30_000
	// The heap is so large that the collector starts no cycle of its own.
	flags := slices.Concat(collector.Flags, []string{"-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockDiagnosticVMOptions", "-XX:-ZProactive"})
	jvm := jdk.Start(t, harness.Options{Flags: flags})
	jvm.Call("Shop.displace")
	displaced := jvm.Memory("--heap")
	check.Equal(t, "objects in local variables", harness.ShopClasses(displaced.Histogram)["Shop$Stacked"].Instances, 3)

	jvm.Call("Shop.scatter", carts-10_000)
	jvm.Call("Shop.vary")
	jvm.Call("Shop.collect")
	jvm.Call("Shop.stock", 10_000)
	quiet := jvm.Memory("--holders", "Cart")
	want := harness.ShopClasses(slices.Collect(maps.Values(jdk.ClassHistogram(t, jvm.PID))))
	if diff := cmp.Diff(want, harness.ShopClasses(quiet.Histogram)); diff != "" || !quiet.Consistent {
		t.Errorf("estimate %q; histogram (-jcmd +jvmsight):\n%s", quiet.Estimate, diff)
	}
	check.Chains(t, quiet, variedChains)

	jvm.Call("Shop.churn", 50, true)
	busy := jvm.Memory("--holders", "Cart")
	if diff := cmp.Diff(want, harness.ShopClasses(busy.Histogram)); busy.Consistent && diff != "" {
		t.Errorf("no estimate during cycles; histogram (-jcmd +jvmsight):\n%s", diff)
	}
}
