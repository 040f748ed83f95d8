package observe

import (
	"slices"
	"testing"
	"time"
)

func TestWhenTheTotalsOfAnIdleJVMAreRead(t *testing.T) {
	for name, c := range map[string]struct {
		atFive func(*rest) (worked bool)
		want   []int
	}{
		"nothing happens": {func(*rest) bool { return false }, []int{1, 11, 21}},
		"a thread works":  {func(*rest) bool { return true }, []int{1, 5, 6, 16}},
		"an event comes":  {func(r *rest) bool { r.disturb(); return false }, []int{1, 5, 6, 16}},
		"it was stopped":  {func(r *rest) bool { r.stopped = true; return false }, []int{1, 5, 6, 16}},
	} {
		var r rest
		var read []int
		for second := 1; second <= 22; second++ {
			now := time.Duration(second) * time.Second
			if !r.holds(now, second == 5 && c.atFive(&r)) {
				r.readAt, r.stopped, read = now, false, append(read, second)
			}
		}
		if !slices.Equal(read, c.want) {
			t.Errorf("%s: read at %v s, want %v", name, read, c.want)
		}
	}
}
