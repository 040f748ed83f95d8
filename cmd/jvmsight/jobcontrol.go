package main

import (
	"os"
	"os/signal"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"jvmsight/internal/observe"
)

// detachWhenStopped has the probes taken out before job control stops this process,
// and put back when it continues. That holds for the rest of the process's life.
func detachWhenStopped(observer *observe.Observer) {
	const ignored = 1 // SIG_IGN, which signal.Ignored does not report for these signals
	if swapStopAction(nil)[0] == ignored {
		return
	}
	// A terminal stops a background job that uses it, and signals at each of its attempts.
	typed, background := make(chan os.Signal, 8), make(chan os.Signal, 1)
	signal.Notify(typed, unix.SIGTSTP, unix.SIGCONT)
	signal.Notify(background, unix.SIGTTIN, unix.SIGTTOU)
	go func() {
		for {
			var latest os.Signal
			select {
			case latest = <-typed:
			case latest = <-background:
			}
			if latest == unix.SIGCONT {
				continue
			}
			observer.WhileDetached(func() {
				for len(typed) > 0 {
					latest = <-typed
				}
				if latest != unix.SIGCONT {
					stopSelf()
				}
			})
			// Stop waits for the signals that are on their way, which are stale by now.
			signal.Stop(background)
			background = make(chan os.Signal, 1)
			signal.Notify(background, unix.SIGTTIN, unix.SIGTTOU)
		}
	}()
}

// stopSelf returns when the process continues. Unlike SIGSTOP, the default action of
// SIGTSTP does nothing where no shell could continue the process, as under ssh -t.
// Go cannot give a caught signal its default action back.
func stopSelf() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	caught := swapStopAction(&sigaction{})
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGTSTP) // This thread exists.
	swapStopAction(&caught)
}

// sigaction is the kernel's structure on amd64 and arm64. It starts with the handler, and all zeros are the default action.
type sigaction [4]uint64

// swapStopAction returns the action of SIGTSTP, and sets another unless that is nil.
func swapStopAction(action *sigaction) (old sigaction) {
	const maskBytes = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTSTP), uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(&old)), maskBytes, 0, 0) // The arguments are valid.
	return old
}
