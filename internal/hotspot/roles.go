package hotspot

import (
	"slices"
	"strings"

	"jvmsight/internal/hotspot/probes"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
)

// Prefixes of the names of the JVM's threads, short enough to match the kernel's
// 15 bytes. Collectors' threads are never Java threads, so an application's thread
// is not taken for one.
var (
	gcThreads = []string{
		"GC ", "G1 ", "Gang worker", "ParGC ", "CMS ", "Concurrent Mark", "Conc#", "Shenandoah", "ShenWorker", "ShenControl", "ShenRegulator", "ShenUncommit",
		"StrDedup", "String Dedup",
		"ZDriver", "ZDirector", "ZWorker", "ZStat", "ZUn", "XDriver", "XDirector", "XWorker", "XStat", "XUn", "RuntimeWorker",
	}
	jitThreads = []string{"C1 CompilerThre", "C2 CompilerThre", "JVMCI Compiler", "JVMCI-native Co", "Sweeper thread"}
	vmThreads  = []string{"JFR Recorder Th", "JFR Periodic Ta", "JFR Shutdown Ho", "JFR Thread Samp", "JFR Sampler Thr"}
)

const monitorDeflater = "Monitor Deflation Thread"

// vmNames are whole names, which an application's may well start with.
var vmNames = []string{
	probes.VMThread, vm.WatcherName, "Service Thread", "Signal Dispatcher", "Attach Listener", monitorDeflater,
	"Notification Thread", "Reference Handler", "Finalizer", "Common-Cleaner", "Surrogate Locker Thread (Concurrent GC)",
	"AsyncLog Thread", "Native Heap Trimmer", "StringDedupThread", "ArchiveWorkerThread",
}

func roleOf(name string, java bool) record.Role {
	whole := func(full string) bool { return name == full || standsFor(name, full) }
	switch {
	case !java && startsWithAny(name, gcThreads):
		return record.RoleGC
	case startsWithAny(name, jitThreads) || whole("TrainingReplayThread"):
		return record.RoleJIT
	case startsWithAny(name, vmThreads) || slices.ContainsFunc(vmNames, whole):
		return record.RoleVM
	}
	return record.RoleApplication
}

// The kernel keeps commBytes of a name. From JDK 26 those are a long name's first
// headBytes, two dots and its end (os/linux/os_linux.cpp, set_native_thread_name).
const commBytes, headBytes = 15, 7

// shortened splits a name that has that form.
func shortened(name string) (head, tail string, ok bool) {
	if len(name) != commBytes {
		return "", "", false
	}
	tail, ok = strings.CutPrefix(name[headBytes:], "..")
	return name[:headBytes], tail, ok
}

// standsFor reports whether comm is what the kernel has of a longer name.
func standsFor(comm, full string) bool {
	if head, tail, ok := shortened(comm); ok {
		return strings.HasPrefix(full, head) && strings.HasSuffix(full, tail)
	}
	return len(comm) == commBytes && strings.HasPrefix(full, comm)
}

func startsWithAny(name string, prefixes []string) bool {
	head, _, short := shortened(name)
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return strings.HasPrefix(name, prefix) || short && strings.HasPrefix(prefix, head)
	})
}
