package proc

import (
	"testing"
	"time"
)

func TestClockOffset(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"":                 0,
		"monotonic many\n": 0,
		"monotonic           0         0\nboottime          500         0\n": 0,
		"monotonic       86400         7\nboottime            0         0\n": 24*time.Hour + 7,
		"monotonic          -2 500000000\n":                                  -1500 * time.Millisecond,
	} {
		if got := parseClockOffset(text); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}
