package record

// Ending says why a JVM ended. Its Reason is "" if that is not known.
type Ending struct {
	Reason ExitReason `json:"reason,omitempty"`
	// Code is the exit status. A process that a signal ended at once has none.
	Code *int `json:"code,omitempty"`
	// Signal is named as in "SIGKILL". For a crash it is the one that the JVM reported.
	Signal string  `json:"signal,omitempty"`
	Sender *Sender `json:"sender,omitempty"`
	// Thread called System.exit or Runtime.halt, or crashed.
	Thread *ThreadRef `json:"thread,omitempty"`
	// Error is set for a crash that no signal caused.
	Error     FatalError `json:"error,omitempty"`
	Frame     *Frame     `json:"frame,omitempty"`
	CrashFile string     `json:"crash_file,omitempty"`
	// PeakResidentBytes and the cgroup's LimitBytes are set for an OOM kill.
	PeakResidentBytes *int64 `json:"peak_resident_bytes,omitempty"`
	LimitBytes        *int64 `json:"limit_bytes,omitempty"`
}

// ExitReason classifies the end of a JVM.
type ExitReason string

// The reasons.
const (
	ReasonExit    ExitReason = "exit"
	ReasonSignal  ExitReason = "signal"
	ReasonOOMKill ExitReason = "oom_kill"
	ReasonCrash   ExitReason = "crash"
)

// ExitReasons lists every reason.
var ExitReasons = []ExitReason{ReasonExit, ReasonSignal, ReasonOOMKill, ReasonCrash}

// FatalError is why a JVM aborted itself.
type FatalError string

// The fatal errors.
const (
	FatalInternal     FatalError = "internal"      // a check of the JVM's own failed
	FatalNativeMemory FatalError = "native_memory" // the operating system refused it memory
	FatalOutOfMemory  FatalError = "out_of_memory" // -XX:+CrashOnOutOfMemoryError
)

// Sender is the process that sent a signal. It has no PID if it is outside jvmsight's PID namespace.
type Sender struct {
	PID  int    `json:"pid,omitzero"`
	Name string `json:"name"`
}

// Died reports whether the end is known, and was not orderly. An orderly end is an
// exit with status 0, or one on a signal that asks a JVM to shut down.
func (e *Ending) Died() bool {
	switch e.Reason {
	case "":
		return false
	case ReasonExit:
		return Value(e.Code) != 0
	case ReasonSignal:
		return e.Signal != "SIGTERM" && e.Signal != "SIGINT" && e.Signal != "SIGHUP"
	}
	return true
}
