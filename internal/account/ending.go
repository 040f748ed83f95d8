package account

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// signalStatus plus a signal's number is the status with which a JVM exits once its shutdown hooks have run.
const signalStatus = 128

// faults are the signals that a process brings on itself.
var faults = []unix.Signal{unix.SIGABRT, unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP, unix.SIGSYS}

// Ending joins what the kernel and the runtime saw of a JVM's end.
func Ending(d kernel.Death, seen runtimes.Ending, limits proc.Limits) (e record.Ending) {
	if !d.Exited {
		return e
	}
	var fatal unix.Signal
	if d.Status.Signaled() {
		fatal = d.Status.Signal()
	} else {
		e.Code = new(d.Status.ExitStatus())
	}
	switch crash := seen.Crash; {
	case crash != nil:
		e.Reason, e.Thread, e.Error, e.Frame, e.CrashFile = record.ReasonCrash, crash.Thread, crash.Error, crash.Frame, crash.File
		setSignal(&e, unix.Signal(crash.Signal), d)
	case fatal == unix.SIGKILL && d.OOMVictim && !d.Kill.ByProcess:
		e.Reason = record.ReasonOOMKill
		setSignal(&e, fatal, d)
		if d.PeakResidentBytes > 0 {
			e.PeakResidentBytes = &d.PeakResidentBytes
		}
		if limits.MemoryBytes > 0 {
			e.LimitBytes = &limits.MemoryBytes
		}
	case slices.Contains(faults, fatal) && d.Other.Number != fatal:
		e.Reason = record.ReasonCrash
		setSignal(&e, fatal, d)
	case fatal != 0:
		e.Reason = record.ReasonSignal
		setSignal(&e, fatal, d)
	case d.Shutdown.Number != 0 && *e.Code == signalStatus+int(d.Shutdown.Number):
		e.Reason = record.ReasonSignal
		setSignal(&e, d.Shutdown.Number, d)
	default:
		e.Reason, e.Thread = record.ReasonExit, seen.HaltedBy
	}
	return e
}

// setSignal names a signal and, if a process sent it, that process.
func setSignal(e *record.Ending, number unix.Signal, d kernel.Death) {
	if number == 0 {
		return
	}
	e.Signal = cmp.Or(unix.SignalName(number), fmt.Sprintf("SIG%d", int(number)))
	for _, sent := range []kernel.Signal{d.Kill, d.Shutdown, d.Other} {
		if sent.Number == number && sent.ByProcess {
			e.Sender = &record.Sender{PID: sent.PID, Name: sent.Comm}
		}
	}
}
