package observe

import (
	"jvmsight/internal/account"
	"jvmsight/internal/runtimes"
)

// maxDumpedVirtual bounds the unmounted virtual threads in the dump of an observed JVM, whose samples wait for it.
const maxDumpedVirtual = 2000

// RequestDump has a thread_dump record of an observed JVM sent to the sink. It returns at once, so
// any goroutine may call it, the sink's too. Threads that are running Java code get no stack.
func (o *Observer) RequestDump(pid int) {
	for _, f := range o.followers() {
		if f.jvm.Process.PID == pid {
			go f.call(f.writeDump)
		}
	}
}

// writeDump does nothing for a runtime whose threads cannot be dumped.
func (f *follower) writeDump() {
	dumper, ok := f.jvm.Runtime.(runtimes.Dumper)
	if !ok || !f.jvm.Ready {
		return
	}
	dump, err := dumper.DumpThreads(runtimes.DumpOptions{MaxVirtual: maxDumpedVirtual, Pool: account.ThreadPoolName})
	if err == nil {
		f.stream.put(dump)
	} else if !f.gone() {
		f.notice("its threads could not be dumped: " + err.Error())
	}
}
