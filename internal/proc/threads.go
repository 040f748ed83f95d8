package proc

import (
	"os"
	"strconv"
)

const maxLearned = 1 << 17

// TIDs translates the ids that a process has for its threads into those of our PID
// namespace. It is not safe for concurrent use.
type TIDs struct {
	p *Process
	// ours is by the process's own id, and nil if it shares our namespace.
	ours  map[uint32]int
	fresh bool
}

// TIDs returns a translator for the process.
func (p *Process) TIDs() *TIDs {
	t := &TIDs{p: p}
	if status, err := p.proc.NewStatus(); err == nil && len(status.NSpids) > 1 {
		t.ours = map[uint32]int{}
	}
	return t
}

// Refresh lets Ours look for new threads once more.
func (t *TIDs) Refresh() { t.fresh = false }

// Learn takes a thread's two ids from one who knows them.
func (t *TIDs) Learn(local uint32, ours int) {
	if t.ours == nil {
		return
	}
	if len(t.ours) >= maxLearned {
		clear(t.ours) // Most are of threads that have ended.
	}
	t.ours[local] = ours
}

// Ours returns our id for a thread, or 0 if there is no such thread.
func (t *TIDs) Ours(local uint32) int {
	if t.ours == nil {
		return int(local)
	}
	if t.ours[local] == 0 && !t.fresh {
		t.list()
	}
	return t.ours[local]
}

// list reads the status of only those threads that it has not met.
func (t *TIDs) list() {
	known := make(map[int]uint32, len(t.ours))
	for local, tid := range t.ours {
		known[tid] = local
	}
	clear(t.ours)
	t.fresh = true
	tasks, _ := os.ReadDir(t.p.path("task")) // A process that has gone has no threads.
	for _, task := range tasks {
		tid, _ := strconv.Atoi(task.Name())
		if known[tid] == 0 {
			known[tid] = t.p.localTID(tid)
		}
		if known[tid] != 0 {
			t.ours[known[tid]] = tid
		}
	}
}

func (p *Process) localTID(tid int) uint32 {
	thread, err := p.proc.Thread(tid)
	if err != nil {
		return 0
	}
	status, err := thread.NewStatus()
	if err != nil || len(status.NSpids) == 0 {
		return 0
	}
	return uint32(status.NSpids[len(status.NSpids)-1])
}

// Rest is a reading of a thread's scheduling. If two readings are equal and Asleep,
// the thread did not run between them.
type Rest struct {
	// Asleep says that it is not runnable: it waits, or is stopped.
	Asleep   bool
	Switches uint64
}

// Rest reads a thread's scheduling. One that has gone is not Asleep.
func (p *Process) Rest(tid int) Rest {
	thread, err := p.proc.Thread(tid)
	if err != nil {
		return Rest{}
	}
	stat, err := thread.Stat()
	if err != nil {
		return Rest{}
	}
	status, err := thread.NewStatus()
	return Rest{Asleep: err == nil && stat.State != "R", Switches: status.TotalCtxtSwitches()}
}
