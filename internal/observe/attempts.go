package observe

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"jvmsight/internal/proc"
)

// attempt is the goroutine that looks at one process and, if it is a JVM to
// observe, follows it.
type attempt struct {
	// decided is closed once the probes are in, or there will be none.
	decided chan struct{}
	isJVM   bool
	// Guarded by Observer.mu.
	follower *follower
	again    bool // the process has changed since it was looked at
}

// Attach looks at a process that is being held. It returns true if that is a JVM,
// once its probes are in, and for every process once the observation has ended.
func (o *Observer) Attach(pid int) bool {
	for {
		a, fresh := o.consider(pid, nil)
		if a == nil {
			return true
		}
		if <-a.decided; a.isJVM || fresh {
			return a.isJVM
		}
	}
}

// attachNamed returns when the named JVMs are attached, so that even the shortest
// run has their summaries.
func (o *Observer) attachNamed() {
	var started []*attempt
	for _, t := range o.named {
		if a, _ := o.consider(t.process.PID, t); a != nil {
			started = append(started, a)
		}
	}
	o.named = nil
	stuck := time.After(time.Second)
	for _, a := range started {
		select {
		case <-a.decided:
		case <-stuck:
			return
		}
	}
}

func (o *Observer) scan() {
	pids, err := proc.PIDs()
	if err != nil {
		o.cfg.notice("list processes: " + err.Error())
	}
	for _, pid := range pids {
		o.consider(pid, nil)
	}
}

// consider starts an attempt on a process, which t is if it was named, or returns
// the one under way. It returns nil if there will be none.
func (o *Observer) consider(pid int, t *target) (a *attempt, fresh bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closing || pid == os.Getpid() {
		return nil, false
	}
	if a = o.processes[pid]; a != nil {
		a.again = true
		return a, false
	}
	a = &attempt{decided: make(chan struct{})}
	o.processes[pid] = a
	go o.try(a, pid, t)
	return a, true
}

func (o *Observer) try(a *attempt, pid int, t *target) {
	decide := sync.OnceFunc(func() { close(a.decided) })
	f, err := o.admit(pid, t)
	if err != nil && !unremarkable(err) {
		o.cfg.notice(fmt.Sprintf("pid %d is not observed: %v", pid, err))
	}
	if f != nil {
		o.mu.Lock()
		closing := o.closing
		if a.isJVM = true; !closing {
			a.follower = f
		}
		o.mu.Unlock()
		if !closing {
			f.follow(decide)
		}
	}

	o.mu.Lock()
	delete(o.processes, pid)
	again, closing := a.again, o.closing
	o.mu.Unlock()
	decide()
	if again && (o.cfg.scans() || o.cfg.Launched) {
		o.consider(pid, nil)
	}
	select {
	case o.ended <- struct{}{}:
	default:
	}
	// At our own exit, Close detaches all JVMs at once.
	if f != nil && !closing {
		f.watch.Close()
		f.close()
	}
}

// admit returns nil for a process that is not to be observed.
func (o *Observer) admit(pid int, t *target) (f *follower, err error) {
	if t == nil {
		if o.cfg.Launched && !descendsFromUs(pid) {
			return nil, nil
		}
		if t, err = o.finder.open(pid, o.cfg.Launched); err != nil {
			return nil, err
		}
		if !t.chosen(&o.cfg) {
			t.close()
			return nil, nil
		}
	}
	if f, err = newFollower(o, t); err != nil {
		if t.process.Exited() {
			err = errors.Join(err, proc.ErrNotFound)
		}
		t.close()
	}
	return f, err
}

func descendsFromUs(pid int) bool {
	process, err := proc.Open(pid)
	if err != nil {
		return false
	}
	defer process.Close()
	return process.DescendsFrom(os.Getpid())
}

func (o *Observer) attempts() []*attempt {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Values(o.processes))
}

func (o *Observer) followers() (list []*follower) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, a := range o.processes {
		if a.follower != nil {
			list = append(list, a.follower)
		}
	}
	return list
}
