package observe

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"jvmsight/internal/proc"
)

// The wait before another attempt is as long as the process has been failing, within these
// bounds. Attempts are not counted, since a JVM that starts is offered many times at once.
const (
	firstRetry = time.Second
	lastRetry  = time.Minute
)

// failure is a process that could not be observed, and is to be tried again.
type failure struct {
	// missedJVM says that it is a JVM, or that a shortage kept us from telling.
	missedJVM bool
	since     time.Time
	retry     *time.Timer
}

// noteAttempt takes the error of an attempt to observe a process, or nil. A failure
// ends the run if the process was named. Otherwise it is said once, and tried again.
// The caller holds o.mu.
func (o *Observer) noteAttempt(pid int, isJVM bool, err error) {
	if o.closing && err != nil {
		return // The detach may be its cause.
	}
	last := o.failures[pid]
	if last != nil {
		last.retry.Stop()
		delete(o.failures, pid)
	}
	if err == nil {
		return
	}
	err = fmt.Errorf("pid %d is not observed: %w", pid, proc.WithFix(err))
	if slices.Contains(o.cfg.PIDs, pid) {
		o.fail(err)
		return
	}
	since := time.Now()
	if last == nil {
		o.cfg.Noticef("%v; it will be tried again", err)
	} else {
		since = last.since
	}
	retry := time.AfterFunc(min(max(time.Since(since), firstRetry), lastRetry), func() { o.startTask(pid, nil) })
	o.failures[pid] = &failure{missedJVM: isJVM || isShortage(err), since: since, retry: retry}
}

// errIfAllMissed returns an error if there were JVMs to observe, and none could be.
func (o *Observer) errIfAllMissed() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, f := range o.failures {
		if f.missedJVM && !o.observedAny {
			return errors.New("no JVM could be observed, for the reasons above")
		}
	}
	return nil
}

// isShortage reports whether err is for want of something that may be there later.
func isShortage(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM)
}
