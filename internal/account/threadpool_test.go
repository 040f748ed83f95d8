package account

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestThreadPoolName(t *testing.T) {
	for name, want := range map[string]string{
		"pool-1-thread-32":                      "pool-*-thread-*",
		"http-nio-8080-exec-7":                  "http-nio-8080-exec-*",
		"https-jsse-nio-127.0.0.1-8443-exec-12": "https-jsse-nio-127.0.0.1-8443-exec-*",
		"ajp-nio2-8009-Poller":                  "ajp-nio2-8009-Poller",
		"reactor-http-nio-3":                    "reactor-http-nio-*",
		"pool-8080-thread-1":                    "pool-*-thread-*",
		"log4j2-TF-3":                           "log4j2-TF-*",
		"Log4j2-TF-1-AsyncLogger-1":             "Log4j2-TF-*-AsyncLogger-*",
		"http2-client-4":                        "http2-client-*",
		"s3-uploader":                           "s3-uploader",
		"i18n-loader":                           "i18n-loader",
		"Resilience4jThread12":                  "Resilience4jThread*",
		"worker3-io":                            "worker*-io",
		"t7":                                    "t*",
		"qtp1007412025-17":                      "qtp*-*",
		"session-x7k2p9qa":                      "session-*",
		"C2 CompilerThread0":                    "C2 CompilerThread*",
		"G1 Conc#0":                             "G1 Conc#*",
		"log4j-appender":                        "log4j-appender",
		"订单-12":                                 "订单-*",
		"job-550e8400-e29b-41d4-a716-446655440000": "job-*",
		"request@5f4dcc3b":                         "request@*",
		"cache-facade":                             "cache-facade",
		"":                                         "(unnamed)",
	} {
		if got := ThreadPoolName(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestNumberedThreadsShareAPool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]string{"worker-%d", "worker%d", "worker-%08x", "worker-%016X"}).Draw(t, "format")
		a, b := fmt.Sprintf(format, rapid.Uint32().Draw(t, "a")), fmt.Sprintf(format, rapid.Uint32().Draw(t, "b"))
		if ThreadPoolName(a) != ThreadPoolName(b) {
			t.Fatalf("%q is in %q and %q in %q", a, ThreadPoolName(a), b, ThreadPoolName(b))
		}
	})
}
