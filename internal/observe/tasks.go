package observe

import (
	"os"
	"sync"
	"time"

	"jvmsight/internal/discover"
	"jvmsight/internal/episode"
	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
)

// task is the goroutine that looks at one process and, if it is a JVM to observe, follows it.
type task struct {
	// attached is closed, by release, once the probes are in, or there will be none.
	attached chan struct{}
	release  func()
	isJVM    bool
	// Guarded by Observer.mu.
	follower *follower
	stale    bool // the process has changed since it was looked at
}

// Attach looks at a process that is being held. It returns true if that is a JVM,
// once its probes are in, and for every process once the observation has ended.
func (o *Observer) Attach(pid int) bool {
	for {
		t, started := o.startTask(pid, nil)
		if t == nil {
			return true
		}
		<-t.attached
		if t.isJVM || started {
			return t.isJVM
		}
	}
}

// attachNamed returns when the named JVMs are attached, so that even the shortest
// run has their summaries.
func (o *Observer) attachNamed() {
	var tasks []*task
	for _, jvm := range o.named {
		t, _ := o.startTask(jvm.Process.PID, jvm)
		if t != nil {
			tasks = append(tasks, t)
		}
	}
	o.named = nil
	stuck := time.After(time.Second)
	for _, t := range tasks {
		select {
		case <-t.attached:
		case <-stuck:
			return
		}
	}
}

func (o *Observer) scan() {
	pids, err := proc.PIDs()
	if err != nil {
		o.cfg.Noticef("%v; it will be tried again", proc.WithFix(err))
		time.AfterFunc(lastRetry, o.scan)
	}
	for _, pid := range pids {
		o.startTask(pid, nil)
	}
}

// startTask starts the task of a process, which jvm is if it was named, or returns
// the one under way. It returns nil if there will be none.
func (o *Observer) startTask(pid int, jvm *discover.JVM) (t *task, started bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closing || pid == os.Getpid() {
		return nil, false
	}
	if running := o.tasks[pid]; running != nil {
		running.stale = true
		return running, false
	}
	t = &task{attached: make(chan struct{})}
	t.release = sync.OnceFunc(func() { close(t.attached) })
	o.tasks[pid] = t
	go o.runTask(t, pid, jvm)
	return t, true
}

func (o *Observer) runTask(t *task, pid int, jvm *discover.JVM) {
	var err error
	if jvm == nil {
		jvm, err = o.detector.Open(pid)
	}
	var w watch
	if jvm != nil {
		w, err = o.observe(t, jvm)
	}

	o.mu.Lock()
	o.noteAttempt(pid, jvm != nil, err)
	delete(o.tasks, pid)
	stale, closing := t.stale, o.closing
	o.mu.Unlock()
	t.release()
	if stale && !o.cfg.OnlyPIDs() {
		o.startTask(pid, nil)
	}
	kernel.Notify(o.ended)
	// At our own exit, Close detaches all JVMs at once.
	if w != nil && !closing {
		w.Close()
		jvm.Close()
	}
}

// observe follows a JVM to the end of its stream. It returns its watch or, if it
// cannot be watched, closes the JVM and returns nil.
func (o *Observer) observe(t *task, jvm *discover.JVM) (watch, error) {
	w, threads, err := o.kernel.watch(jvm.Process.PID)
	if err != nil {
		defer jvm.Close()
		if jvm.Process.Exited() {
			return nil, nil
		}
		return nil, err
	}
	t.isJVM = true
	f := &follower{o: o, jvm: jvm, watch: w, ticks: make(chan tick, 1), wakeups: make(chan struct{}, 1)}
	f.stream = stream{out: o.out, wanted: o.cfg.Events, episodes: episode.NewTracker(jvm.Process.PID)}
	f.calls, f.done = make(chan func()), make(chan struct{})
	jvm.Guard(func() {
		f.start(threads)
		registered := o.register(t, f)
		if registered {
			f.follow(t.release)
		}
	})
	if jvm.Dropped() {
		jvm.Guard(func() { f.stream.end(&record.Exit{Meta: f.Meta(record.TypeExit, kernel.Now()), Dropped: true}) })
	}
	return w, nil
}

// register has ticks sent to a follower. It returns false if the last one has been.
func (o *Observer) register(t *task, f *follower) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closing {
		t.follower, o.observedAny = f, true
	}
	return !o.closing
}

func (o *Observer) idle() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.tasks) == 0
}

func (o *Observer) followers() (list []*follower) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, t := range o.tasks {
		if t.follower != nil {
			list = append(list, t.follower)
		}
	}
	return list
}
