package locks

import (
	"errors"
	"slices"
	"time"

	"jvmsight/internal/proc"
	"jvmsight/internal/record"
)

const (
	// quiet is how long each thread of a deadlock must have gone without running.
	quiet = 50 * time.Millisecond
	// A cycle is read again at each step. It needs minReads that agree, and is given up
	// after maxSteps: a thread that waits for a monitor wakes now and then to look at it.
	step               = 10 * time.Millisecond
	minReads, maxSteps = 5, 200
	// maxFollowed bounds the owners that are read beside the threads given.
	maxFollowed = 4096
)

// world is what the confirmation of a deadlock needs.
type world interface {
	// find reads a thread again. It fails while a collection is in the way.
	find(who identity) (Thread, error)
	rest(tid int) proc.Rest
	sleep(time.Duration)
}

// Deadlocks returns the confirmed deadlocks that the threads are in or wait for. In each, a
// thread waits for the next, and the first has the lowest id. It costs nothing unless
// their owners form a cycle, one more read if that is false, and at least 50 ms if it is real.
//
// The given threads of a cycle that proves false lose their owners, of which some were out of date.
// A wait with a time limit ends by itself, and so is no part of a deadlock.
func (r *Reader) Deadlocks(threads []Thread) [][]Thread { return confirm(r, cycles(r, threads)) }

// UpdateDeadlocks returns up to limit deadlocks: the known ones that still hold, and then any new ones that Deadlocks finds.
func (r *Reader) UpdateDeadlocks(known [][]Thread, threads []Thread, limit int) [][]Thread {
	return update(r, known, threads, limit)
}

func update(w world, known [][]Thread, threads []Thread, limit int) [][]Thread {
	// An interrupt can break one.
	known = slices.DeleteFunc(known, func(cycle []Thread) bool {
		return slices.ContainsFunc(cycle, func(was Thread) bool {
			now, err := w.find(was.identity())
			return errors.Is(err, ErrEnded) || err == nil && (now.ID != was.ID || now.blocker() != was.blocker())
		})
	})
	fresh := slices.DeleteFunc(cycles(w, threads), func(cycle []Thread) bool {
		return slices.ContainsFunc(known, func(old []Thread) bool { return old[0].ID == cycle[0].ID })
	})
	return append(known, confirm(w, fresh[:min(len(fresh), limit-len(known))])...)
}

// OwnerOf reads the owner of what a thread waits for. It fails with ErrEnded if there is none.
func (r *Reader) OwnerOf(t *Thread) (Thread, error) {
	if t.owner == (identity{}) {
		return Thread{}, ErrEnded
	}
	owner, err := r.find(t.owner)
	if err == nil && owner.ID != t.owner.id {
		err = ErrEnded
	}
	return owner, err
}

func (r *Reader) find(who identity) (Thread, error) {
	if who.java.Thread != 0 {
		return r.Platform(who.java)
	}
	object := r.object(r.Fresh(), who)
	if object.Oop == 0 {
		return Thread{}, ErrEnded
	}
	return r.Virtual(object)
}

func (r *Reader) rest(tid int) proc.Rest { return r.process.Rest(tid) }

func (r *Reader) sleep(d time.Duration) {
	time.Sleep(d)
	clear(r.lockers)
}

// blocker returns the owner that the thread waits for without a time limit, or none.
func (t *Thread) blocker() identity {
	// Only a lock of java.util.concurrent can be one that its owner cannot take again.
	if t.State == record.StateTimedWaiting || t.owner.id == t.ID && t.ID != 0 && t.WaitsFor.Kind != record.WaitLock {
		return identity{}
	}
	return t.owner
}

// cycles follows each thread's owners until it meets a thread for the second time.
func cycles(w world, threads []Thread) (found [][]Thread) {
	known := make(map[identity]*Thread, len(threads))
	var waiters []identity
	for i := range threads {
		for _, t := range []*Thread{&threads[i], threads[i].Mounted} {
			if t == nil {
				continue
			}
			known[t.identity()] = t
			if t.blocker() != (identity{}) {
				waiters = append(waiters, t.identity())
			}
		}
	}
	visited, followed := map[identity]bool{}, 0
	for _, who := range waiters {
		var path []Thread
		for ; who != (identity{}) && !visited[who]; who = path[len(path)-1].blocker() {
			visited[who] = true
			if known[who] == nil && followed < maxFollowed {
				followed++
				if t, err := w.find(who); err == nil && t.ID == who.id {
					known[who] = &t
				}
			}
			if known[who] == nil {
				break
			}
			path = append(path, *known[who])
		}
		if start := slices.IndexFunc(path, func(t Thread) bool { return t.identity() == who }); start >= 0 {
			found = append(found, lowestFirst(path[start:]))
		}
	}
	return found
}

func lowestFirst(cycle []Thread) []Thread {
	first := 0
	for i, t := range cycle {
		if t.ID < cycle[first].ID {
			first = i
		}
	}
	return slices.Concat(cycle[first:], cycle[:first])
}

// suspect is a cycle and the evidence that it is real.
type suspect struct {
	// threads are as they were last read, and given as they were at first.
	threads, given []Thread
	// reads counts those that agreed. frozen says that no thread ran during one of them.
	reads  int
	frozen bool
	// For each thread: its last reading, for how long that has held, and whether one has held for long enough.
	rests  []proc.Rest
	held   []time.Duration
	rested []bool
}

func confirm(w world, cycles [][]Thread) (confirmed [][]Thread) {
	var suspects []*suspect
	for _, cycle := range cycles {
		n := len(cycle)
		suspects = append(suspects, &suspect{
			threads: slices.Clone(cycle), given: cycle, rests: make([]proc.Rest, n), held: make([]time.Duration, n), rested: make([]bool, n),
		})
	}
	for i := 0; i < maxSteps && len(suspects) > 0; i++ {
		if i > 0 {
			w.sleep(step)
		}
		var open []*suspect
		for _, s := range suspects {
			switch holds := s.check(w); {
			case holds && s.reads >= minReads && s.frozen && !slices.Contains(s.rested, false):
				confirmed = append(confirmed, s.named())
			case holds:
				open = append(open, s)
			default:
				for _, t := range s.given {
					t.WaitsFor.Owner = nil
				}
			}
		}
		suspects = open
	}
	slices.SortFunc(confirmed, func(a, b []Thread) int { return int(a[0].ID - b[0].ID) })
	return confirmed
}

// check reads the cycle again, a step after the last time. It returns false if the cycle has broken.
func (s *suspect) check(w world) bool {
	s.note(w, step)
	for i, was := range s.threads {
		now, err := w.find(was.identity())
		if err != nil && !errors.Is(err, ErrEnded) {
			return true
		}
		if now.ID != was.ID || now.blocker() != was.blocker() || now.kernelTID() != was.kernelTID() {
			return false
		}
		s.threads[i] = now
	}
	s.reads++
	still := s.note(w, 0)
	s.frozen = s.frozen || still
	return true
}

// note reads each thread's scheduling, and reports whether none has run since the last
// reading, which was elapsed ago. An unmounted thread has none: the reads alone vouch for it.
func (s *suspect) note(w world, elapsed time.Duration) (still bool) {
	still = true
	for i, t := range s.threads {
		now := proc.Rest{Asleep: true}
		if t.kernelTID() != 0 {
			now = w.rest(t.kernelTID())
		}
		s.held[i] += elapsed
		if !now.Asleep || now != s.rests[i] {
			s.rests[i], s.held[i], still = now, 0, false
		}
		s.rested[i] = s.rested[i] || s.held[i] >= quiet
	}
	return still
}

// named gives a thread that waits for itself its owner.
func (s *suspect) named() []Thread {
	if t := s.threads[0]; len(s.threads) == 1 {
		t.WaitsFor.Owner = &t.ThreadRef
	}
	return s.threads
}
