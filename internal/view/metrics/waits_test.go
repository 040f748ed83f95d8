package metrics

import (
	"fmt"
	"testing"
	"time"

	"jvmsight/internal/record"
)

// addEveryWait gives a sample as many series of waits as it can have.
func addEveryWait(s *record.Sample) {
	s.Waits = &record.Waits{Threads: record.ThreadCounts{
		ByActivity: record.ByActivity[int]{Blocked: 3, Idle: 4}, Deadlocked: 2,
		JavaStates: map[record.ThreadState]int{record.StateBlocked: 3, record.StateTimedWaiting: 4},
	}}
	for i := range record.MaxWaitEntries {
		s.Waits.Exhausted = append(s.Waits.Exhausted, record.ExhaustedPool{ThreadPool: fmt.Sprint("secret", i), Ongoing: 8 * time.Second})
	}
}

func TestThreadStates(t *testing.T) {
	s := NewStore(Config{Names: Micrometer, RolesOnly: true})
	sample := fullSample(1, 1)
	addEveryWait(sample)
	write(s, shop(1), sample)
	series := values(scrape(s))
	for want, parts := range map[float64][]string{
		3: {"jvmsight_threads{", `state="blocked"`}, 4: {"jvm_threads_states_threads", `state="timed-waiting"`},
		2: {"jvmsight_threads_deadlocked"}, 8: {"jvmsight_thread_pool_exhausted_seconds"},
	} {
		if got, n := sum(series, parts...); got != want || n != 1 {
			t.Errorf("%v is %v in %d series, want %v", parts, got, n, want)
		}
	}
	if _, n := sum(series, "secret"); n > 0 {
		t.Error("a pool is named under --no-thread-pools")
	}
}
