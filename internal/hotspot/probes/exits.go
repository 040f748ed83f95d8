package probes

import (
	"cmp"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// Every fatal error comes to one VMError::report_and_die (utilities/vmError.cpp). In JDK 8 that takes
// no argument. Its static buffer holds the report's path when prepare_log_file returns.
var exitFeature = feature{
	name: "exit",
	sites: allOf(
		entries(kernel.BPFSiteKindSITE_HALT, "JVM_Halt", false),
		firstOf(
			entries(kernel.BPFSiteKindSITE_CRASH, reportAndDie+"i", false, 0, 5),
			entries(kernel.BPFSiteKindSITE_CRASH_OBJECT, reportAndDie+"v", false, 0),
			nothing),
		firstOf(crashFileSites("i"), crashFileSites("v"), nothing)),
	newDecoder: func(s *Set) decoder { return &exits{Set: s} },
}

var reportAndDie = mangled("VMError", "report_and_die")

// crashFileSites is for the report_and_die whose parameters begin with a letter.
func crashFileSites(letter string) search {
	opened := returns(kernel.BPFSiteKindSITE_CRASH_FILE, reportAndDie+letter, mangled("VMError", "prepare_log_file"), "_ZL16prepare_log_file")
	return withVariable(opened, "_ZZN7VMError14report_and_dieE"+letter, "E6buffer")
}

// fatalErrors has the values of VMErrorType (utilities/debug.hpp). A lower id is a signal.
var fatalErrors = map[uint32]record.FatalError{
	0xe0000001: record.FatalNativeMemory, // malloc
	0xe0000002: record.FatalNativeMemory, // mmap
	0xe0000003: record.FatalNativeMemory, // mprotect
	0xe0000004: record.FatalOutOfMemory,
}

const maxSignal = 64

// exits keeps the first of each event: other threads may halt or crash too, and a
// compiler's crash opens a second file.
type exits struct {
	*Set
	hasFile bool
}

func (x *exits) decode(event kernel.Event, _ *record.Pause) {
	switch kind, crash := event.Kind(), x.ending.Crash; {
	case kind == kernel.BPFEventKindEVENT_HALT && x.ending.HaltedBy == nil:
		x.ending.HaltedBy = x.out.Thread(kernel.As[kernel.BPFEndingEvent](event).Tid)
	case kind == kernel.BPFEventKindEVENT_CRASH && crash == nil:
		x.ending.Crash = x.crash(kernel.As[kernel.BPFEndingEvent](event))
	case kind == kernel.BPFEventKindEVENT_CRASH_FILE && crash != nil && !x.hasFile:
		crash.File, x.hasFile = kernel.As[kernel.BPFCrashFileEvent](event).Path.Read(nil), true
	}
}

func (x *exits) crash(e *kernel.BPFEndingEvent) *runtimes.Crash {
	crash := &runtimes.Crash{Thread: x.out.Thread(e.Tid)}
	if e.Id > 0 && e.Id <= maxSignal {
		crash.Signal, crash.Frame = int(e.Id), x.FrameAt(e.Pc)
	} else {
		crash.Error = cmp.Or(fatalErrors[e.Id], record.FatalInternal)
	}
	return crash
}

// Ending implements runtimes.Witness.
func (s *Set) Ending() runtimes.Ending { return s.ending }
