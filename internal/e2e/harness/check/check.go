// Package check holds the assertions that the end-to-end tests share. A failed one
// lets the test go on.
package check

import (
	"math"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/record"
)

func Text(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in:\n%.3000s", phrase, text)
		}
	}
}

// Counts takes an absent key for a count of 0.
func Counts(t *testing.T, figure string, got, want map[string]int64) {
	t.Helper()
	excess := map[string]int64{}
	for name, n := range got {
		excess[name] += n
	}
	for name, n := range want {
		excess[name] -= n
	}
	reported := 0
	for name, n := range excess {
		if n != 0 && reported < 8 {
			t.Errorf("%s of %q: got %d, oracle %d", figure, name, got[name], want[name])
			reported++
		}
	}
}

// Near requires got to be within share of want, plus slack, and logs the
// error under a name.
func Near[T time.Duration | int64 | float64](t *testing.T, figure string, got, want T, share float64, slack T) {
	t.Helper()
	allowed := T(share*math.Abs(float64(want))) + slack
	// An oracle that divided by zero is NaN or infinite, and would allow anything.
	if off := math.Abs(float64(got - want)); off > float64(allowed) || math.IsNaN(off) || math.IsInf(off, 0) {
		t.Errorf("%s: error %v is beyond %v (got %v, oracle %v)", figure, got-want, allowed, got, want)
	} else {
		t.Logf("%s: error %v is within %v (oracle %v)", figure, got-want, allowed, want)
	}
}

func Equal[T comparable](t *testing.T, figure string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", figure, got, want)
	}
}

// Known returns a figure that must be present.
func Known[T any](t *testing.T, figure string, p *T) T {
	t.Helper()
	if p == nil {
		t.Errorf("%s is absent", figure)
	}
	return record.Value(p)
}
