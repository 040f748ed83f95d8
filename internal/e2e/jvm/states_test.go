package jvm

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

func TestThreadStatesEqualTheMXBeans(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		all := jdk.Collectors()
		collector := all[(jdk.Version+1)%len(all)]
		jvm := jdk.Start(t, harness.Options{Flags: append([]string{"-Xmx128m"}, collector.Flags...)})
		// Some threads wait from before the attach, and the others come to.
		jvm.Call("Waits.deadlocks")
		watch := jvm.Watch()
		jvm.Call("Waits.locks")
		port := harness.Ask[int](jvm, "Jams.downstream")
		deadlocked := len(harness.Ask[[]string](jvm, "Waits.deadlocked"))
		jvm.Call("Shop.collect")
		awaitWaits := func(what string, holds func(*record.Waits) bool) *record.Sample {
			now := time.Now()
			return harness.Await(watch, what, func(s *record.Sample) bool {
				return s.Time.Add(-s.Duration).After(now) && s.Waits != nil && s.Waits.Looks > 0 && holds(s.Waits)
			})
		}
		sample := awaitWaits("the states that ThreadMXBean has", func(w *record.Waits) bool {
			want := fmt.Sprint(harness.Ask[map[string]int](jvm, "Jams.states"))
			return fmt.Sprint(w.Threads.JavaStates) == want && len(w.Exhausted) > 0 && w.Exhausted[0].Waits[0].WaitsFor.Peer != ""
		})
		check.Equal(t, "deadlocked threads", sample.Waits.Threads.Deadlocked, deadlocked)
		check.Equal(t, "threads", sample.Waits.Threads.Total(), record.Value(sample.ThreadCount))
		for name, want := range map[string]record.States{
			"fetcher-*": {IO: 4 * sample.Duration}, "till-waiter-*": {Blocked: 5 * sample.Duration}, "lock-waiter": {Blocked: sample.Duration},
			"future-waiter": {Waiting: sample.Duration}, "pool-*-thread-*": {Idle: 3 * sample.Duration},
		} {
			check.Equal(t, "the states of "+name, record.Value(harness.PoolNamed(t, &sample.Period, name).States), want)
		}
		if jdk.Version > 8 { // Its idle ForkJoin workers end after 2 s.
			check.Equal(t, "an idle ForkJoin worker", record.Value(harness.PoolNamed(t, &sample.Period, "ForkJoinPool-*-worker-*").States), record.States{Idle: sample.Duration})
		}
		pool := sample.Waits.Exhausted[0]
		check.Equal(t, "the exhausted pool", fmt.Sprint(pool.Name, pool.Waiting, record.Value(pool.Queued), pool.Waits[0].WaitsFor.Peer, " ", pool.Waits[0].Frame.Method),
			fmt.Sprint("fetcher-*", 4, 5, fmt.Sprint("127.0.0.1:", port), " Jams.fetch"))
		till := slices.IndexFunc(sample.Waits.Locks, func(l record.ContendedLock) bool { return l.Class == "Waits$Till" })
		if till < 0 || len(sample.Waits.Locks[till].Holders) != 1 {
			t.Fatalf("no one holder of the till is in %+v", sample.Waits.Locks)
		}
		holder := sample.Waits.Locks[till].Holders[0]
		check.Equal(t, "the holder", holder.Thread.Name+" in "+record.Value(holder.Frame).Method, "till-owner in Waits.holding")

		jvm.Call("Waits.classDeadlock")
		awaitWaits("a deadlock of initialisers", func(w *record.Waits) bool { return w.Threads.Deadlocked == deadlocked+2 })
		if jdk.Version < 21 {
			return
		}
		scene, args, method := "Jams.pin", []any{1}, "Jams.refresh"
		if jdk.Version >= 24 {
			scene, args, method = "Jams.pinInInitialiser", nil, "Waits.lambda$runnable$0"
		}
		jvm.Call(scene, args...)
		sample = awaitWaits("a pinned thread", func(w *record.Waits) bool { return w.Threads.Pinned == 1 })
		check.Equal(t, "the method that pins", record.Value(sample.Waits.Pinned[0].Frame).Method, method)
	})
}

func TestLooksFollowForkJoinAndNativeWaits(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m"}})
		jvm.Call("Jams.forkJoin")
		jvm.Call("Jams.child")
		sample := harness.Await(jvm.Watch(), "an exhausted pool, and the JDK's wait for a child", func(s *record.Sample) bool {
			return len(record.Value(s.Waits).Exhausted) > 0 && slices.ContainsFunc(s.ThreadPools, func(p record.ThreadPool) bool {
				return strings.HasPrefix(p.Name, "process reaper") && record.Value(p.States).Waiting > 0
			})
		})
		pool := sample.Waits.Exhausted[0]
		check.Equal(t, "the pool", fmt.Sprint(pool.Name, " ", pool.Waiting, record.Value(pool.Queued), " ", pool.Waits[0].Call),
			"ForkJoinPool-1-worker-* 2 3 java.util.concurrent.Semaphore.acquire")
	})
}
