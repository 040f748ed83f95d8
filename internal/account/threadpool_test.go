package account

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestThreadPoolName(t *testing.T) {
	for name, want := range map[string]string{
		"pool-1-thread-32":     "pool-*-thread-*",
		"http-nio-8080-exec-7": "http-nio-*-exec-*",
		"C2 CompilerThread0":   "C2 CompilerThread*",
		"G1 Conc#0":            "G1 Conc#*",
		"log4j-appender":       "log4j-appender",
		"订单-12":                "订单-*",
		"job-550e8400-e29b-41d4-a716-446655440000": "job-*",
		"request@5f4dcc3b":                         "request@*",
		"cache-facade":                             "cache-facade",
		"":                                         "(unnamed)",
	} {
		if got := threadPoolName(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestNumberedThreadsShareAPool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]string{"worker-%d", "worker%d", "worker-%08x", "worker-%016X"}).Draw(t, "format")
		a, b := fmt.Sprintf(format, rapid.Uint32().Draw(t, "a")), fmt.Sprintf(format, rapid.Uint32().Draw(t, "b"))
		if threadPoolName(a) != threadPoolName(b) {
			t.Fatalf("%q is in %q and %q in %q", a, threadPoolName(a), b, threadPoolName(b))
		}
	})
}
