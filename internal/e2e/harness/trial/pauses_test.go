package trial

import (
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

// Each letter is the operation of a pause.
func TestOperationsAreComparedWhenTheCountIsOffByOne(t *testing.T) {
	for _, c := range []struct {
		recorded, logged string
		pairs            int
	}{
		{"abc", "abc", 3},
		{"xabc", "abc", 3},
		{"abcx", "abc", 3},
		{"abc", "xabc", 3},
		{"abc", "abcx", 3},
		{"abd", "abc", 0},
		{"xabd", "abc", 0},
		{"abd", "abcx", 0},
		{"ac", "abc", 0},
		{"xabcx", "abc", 0},
		{"", "a", 0},
	} {
		var pauses []*record.Pause
		for _, operation := range c.recorded {
			pauses = append(pauses, &record.Pause{Operation: string(operation)})
		}
		var logged []harness.Safepoint
		for _, operation := range c.logged {
			logged = append(logged, harness.Safepoint{Operation: string(operation)})
		}
		pairs, err := pairPauses(pauses, logged)
		if len(pairs) != c.pairs || (err == nil) != (c.pairs > 0) {
			t.Errorf("%q against %q: %d pairs, want %d; error %v", c.recorded, c.logged, len(pairs), c.pairs, err)
		}
	}
}
