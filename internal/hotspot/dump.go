package hotspot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"jvmsight/internal/hotspot/locks"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
	"jvmsight/internal/units"
)

// What a collection got in the way of is read again, up to maxPasses times.
const (
	maxPasses = 8
	passDelay = 25 * time.Millisecond
)

// DumpThreads implements runtimes.Dumper.
func (j *JVM) DumpThreads(o runtimes.DumpOptions) (*record.ThreadDump, error) {
	w, err := j.waits()
	if err != nil {
		return nil, err
	}
	w.refresh()
	dump := &record.ThreadDump{Deadlocks: [][]int{}}
	threads, err := w.platformThreads(dump)
	if err != nil {
		return nil, err
	}
	sampleErr := w.catchRunning(threads, o.Sample)
	noteRunning(threads, sampleErr, dump)
	for i, t := range threads {
		if t.Mounted != nil {
			threads[i].Mounted = nil
			threads = append(threads, *t.Mounted)
		}
	}
	if o.MaxVirtual > 0 {
		threads = w.appendVirtual(threads, o.MaxVirtual, dump)
	}
	w.checkSampled(threads)
	slices.SortStableFunc(threads, func(a, b locks.Thread) int { return cmp.Compare(a.ID, b.ID) })
	for _, cycle := range w.Deadlocks(threads) {
		var tids []int
		for _, t := range cycle {
			tids = append(tids, t.TID)
			// It may have come to wait since it was read, or be a virtual thread that no list has.
			w.addStack(&t)
			i, found := slices.BinarySearchFunc(threads, t.ID, func(t locks.Thread, id int64) int { return cmp.Compare(t.ID, id) })
			if !found {
				threads = slices.Insert(threads, i, t)
			}
			threads[i] = t
		}
		dump.Deadlocks = append(dump.Deadlocks, tids)
	}
	dump.Threads = make([]record.DumpedThread, len(threads))
	for i, t := range threads {
		t.Role, t.Pool = roleOf(t.Name, true), o.Pool(t.Name)
		dump.Threads[i] = t.DumpedThread
	}
	dropPastOwners(dump.Threads)
	dump.Meta = record.Meta{Type: record.TypeThreadDump, Time: time.Now(), PID: j.process.PID}
	return dump, nil
}

// dropPastOwners leaves out an owner that was itself read waiting for the lock, which has then changed hands.
func dropPastOwners(threads []record.DumpedThread) {
	awaited := map[int]uint64{} // by tid
	for _, t := range threads {
		if t.WaitsFor.Activity() == record.Blocked && record.Value(t.WaitsFor.Owner).TID != t.TID {
			awaited[t.TID] = t.WaitsFor.Address
		}
	}
	for _, t := range threads {
		if w := t.WaitsFor; w != nil && w.Owner != nil && w.Address != 0 && awaited[w.Owner.TID] == w.Address {
			w.Owner = nil
		}
	}
}

// noteRunning says why some threads have no stack, if they do not.
func noteRunning(threads []locks.Thread, sampleErr error, dump *record.ThreadDump) {
	missed := 0
	for _, t := range threads {
		if t.NoStack != "" {
			missed++
		}
	}
	if missed == 0 {
		return
	}
	note := "No stack was taken of " + units.Plural(missed, "running thread")
	if sampleErr != nil {
		note += ": " + sampleErr.Error()
	}
	dump.Notes = append(dump.Notes, note+".")
}

// platformThreads reads each with its stack, and with any virtual thread that is mounted on it.
func (w *waitReader) platformThreads(dump *record.ThreadDump) (threads []locks.Thread, err error) {
	list := w.vm.CachedReader()
	unread := slices.Collect(list.JavaThreads())
	for pass := 1; list.Err() != nil && pass < maxPasses; pass++ { // A thread that starts or ends replaces the list.
		list = w.vm.CachedReader()
		unread = slices.Collect(list.JavaThreads())
	}
	if list.Err() != nil {
		return nil, fmt.Errorf("read the list of threads: %w", list.Err())
	}
	nameless := 0
	for pass := 1; len(unread) > 0; pass++ {
		var again []vm.JavaThread
		for _, java := range unread {
			t, err := w.withStack(java)
			switch {
			case errors.As(err, new(vm.MissingError)):
				return nil, err
			case errors.Is(err, locks.ErrEnded):
			case err != nil && pass < maxPasses:
				again = append(again, java)
			case err != nil:
				w.addStack(&t)
				threads, nameless = append(threads, t), nameless+1
			default:
				threads = append(threads, t)
			}
		}
		if len(again) > 0 {
			time.Sleep(passDelay)
		}
		unread = again
	}
	if nameless > 0 {
		dump.Notes = append(dump.Notes, fmt.Sprintf("The names and states of %s could not be read, as when a collection is moving them. "+
			"A deadlock of those would be missed.", units.Plural(nameless, "thread")))
	}
	return threads, nil
}

// appendVirtual adds up to limit virtual threads to those that are there.
func (w *waitReader) appendVirtual(threads []locks.Thread, limit int, dump *record.ThreadDump) []locks.Thread {
	done := map[int64]bool{}
	for _, t := range threads {
		done[t.ID] = true
	}
	var list locks.Listing
	var failed, beyond int
	for pass := 1; pass == 1 || pass <= maxPasses && (failed > 0 || list.Torn); pass++ {
		if pass > 1 {
			time.Sleep(passDelay)
		}
		list, failed, beyond = w.ListVirtual(), 0, 0
		threads = slices.Grow(threads, min(len(list.Threads), limit))
		for i, object := range list.Threads {
			id := list.IDs[i]
			if done[id] {
				continue
			} else if limit == 0 {
				beyond++
				continue
			}
			t, err := w.Virtual(object)
			if err == nil {
				w.addStack(&t)
			}
			switch {
			case errors.Is(err, locks.ErrEnded):
			case err != nil || t.ID != id || t.NoStack != "" && t.State != record.StateRunnable && pass < maxPasses:
				failed++
			default:
				threads, done[id], limit = append(threads, t), true, limit-1
			}
		}
	}
	if beyond > 0 {
		dump.Notes = append(dump.Notes, "The dump leaves out "+units.Plural(beyond, "unmounted virtual thread")+".")
	}
	if failed > 0 || list.Torn {
		dump.Notes = append(dump.Notes, "Some virtual threads are missing, because collections kept moving them.")
	}
	if list.Cut {
		dump.Notes = append(dump.Notes, "The list of virtual threads ends at the limit of "+units.Count(vm.MaxVirtualThreads)+".")
	}
	if list.Untracked {
		dump.Notes = append(dump.Notes, "Unmounted virtual threads that no executor started are missing, because the JVM does not track them: see -Djdk.trackAllThreads.")
	}
	return threads
}
