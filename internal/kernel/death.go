package kernel

import (
	"os"

	"golang.org/x/sys/unix"

	"jvmsight/internal/javatext"
)

// Death is what the kernel saw of the end of a process.
type Death struct {
	// Exited is false if the process lives, called exec, or ended before it was watched.
	Exited bool
	Status unix.WaitStatus
	// OOMVictim is also true of a process that was short of memory as it died of something else.
	OOMVictim         bool
	PeakResidentBytes int64
	// Kill is the first SIGKILL, Shutdown the latest SIGHUP, SIGINT or SIGTERM, and
	// Other the latest other signal that another process sent.
	Kill, Shutdown, Other Signal
}

// Signal is one that was sent to a process. Its Number is 0 if there was none.
type Signal struct {
	Number unix.Signal
	// ByProcess is false if the kernel sent it. PID is 0 outside our PID namespace.
	ByProcess bool
	PID       int
	Comm      string
}

// Death is complete once the process has ended.
func (w *Watch) Death() Death {
	d := w.state.Death
	return Death{
		Exited: d.Exited != 0, Status: unix.WaitStatus(d.Status), OOMVictim: d.OomVictim != 0,
		PeakResidentBytes: int64(d.PeakPages) * int64(os.Getpagesize()),
		Kill:              d.Kill.decode(), Shutdown: d.Shutdown.decode(), Other: d.Other.decode(),
	}
}

func (s *BPFSentSignal) decode() Signal {
	comm := javatext.Modified([]byte(unix.ByteSliceToString(s.Comm[:])))
	return Signal{Number: unix.Signal(s.Number), ByProcess: s.ByProcess != 0, PID: int(s.Pid), Comm: comm}
}
