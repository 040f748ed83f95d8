package jvm

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
)

// checkConcurrentHeap walks a heap of ZGC's or Shenandoah's right after a cycle has moved
// its objects, and then while cycles run. jcmd comes after the first walk, since it
// would bring ZGC's references up to date.
func checkConcurrentHeap(t *testing.T, jdk harness.JDK, collector harness.Collector) {
	const carts = 30_000
	// The heap is so large that the collector starts no cycle of its own.
	flags := slices.Concat(collector.Flags, []string{"-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockDiagnosticVMOptions", "-XX:-ZProactive"})
	jvm := jdk.Start(t, harness.Options{Flags: flags})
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
	t.Logf("during cycles: %q", busy.Estimate)
	if len(busy.Holders) == 0 || strings.Join(busy.Holders[0].Path, " → ") != harness.CartChain {
		t.Fatalf("holders during cycles: %+v", busy.Holders)
	}
	check.Near(t, "carts during cycles", busy.Holders[0].Instances, carts, 0.1, 0)
	if busy.Consistent && busy.Holders[0].Instances != carts {
		t.Errorf("%d carts, and no estimate", busy.Holders[0].Instances)
	}
}
