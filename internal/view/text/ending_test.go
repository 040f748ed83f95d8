package text

import (
	"strings"
	"testing"
)

// The recording has no summary, and lasts a tenth of a second.
func TestEveryViewSaysHowAJVMEnded(t *testing.T) {
	const start = `{"type":"header","format":1}
{"type":"jvm","time":"2026-01-01T00:00:00Z","pid":7,"name":"shop"}
{"type":"sample","time":"2026-01-01T00:00:00.1Z","pid":7,"duration_ns":100000000}
{"type":"exit","time":"2026-01-01T00:00:00.1Z","pid":7,`
	for exit, want := range map[string]string{
		`"reason":"crash","signal":"SIGBUS","crash_file":"/tmp/hs_err"}`:                    "1. Critical: The JVM crashed with SIGBUS; its report is in /tmp/hs_err.",
		`"reason":"signal","signal":"SIGTERM","code":143,"sender":{"pid":1,"name":"init"}}`: "End     shut down on SIGTERM from init (pid 1)",
	} {
		for _, view := range []newFunc{NewStat, NewTrace, NewReport} {
			if got := play(t, view, Options{}, []byte(start+exit+"\n")); !strings.Contains(got, want) {
				t.Errorf("no %q in:\n%s", want, got)
			}
		}
	}
}
