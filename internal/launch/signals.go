package launch

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// catchSignals takes over the signals that are meant for the command. One that
// is ignored, as under nohup, stays so, and the command inherits that.
func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 16)
	for _, sig := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// forwardSignals passes signals on to pid until it has exited.
func forwardSignals(pid int, signals <-chan os.Signal, exited <-chan unix.WaitStatus) unix.WaitStatus {
	process, _ := os.FindProcess(pid) // cannot fail on Linux
	for {
		select {
		case status := <-exited:
			return status
		case sig := <-signals:
			if typed := sig == unix.SIGINT || sig == unix.SIGQUIT; !typed || !inForeground(pid) {
				_ = process.Signal(sig) // fails only if it has ended
			}
		}
	}
}

// inForeground reports whether our terminal sends Ctrl-C and Ctrl-\ to pid by
// itself, so that passing them on would deliver them twice.
func inForeground(pid int) bool {
	group, err := unix.Getpgid(pid)
	for fd := 0; fd <= 2 && err == nil; fd++ {
		if foreground, err := unix.IoctlGetUint32(fd, unix.TIOCGPGRP); err == nil {
			return int(foreground) == group
		}
	}
	return false
}
