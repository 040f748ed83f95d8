package hotspot

import (
	"slices"
	"strings"

	"jvmsight/internal/hotspot/probes"
	"jvmsight/internal/record"
)

// Prefixes of the names of the JVM's threads, short enough to match the kernel's
// 15 bytes. Collectors' threads are never Java threads, so an application's thread
// is not taken for one.
var (
	gcThreads = []string{
		"GC ", "G1 ", "Gang worker", "ParGC ", "CMS ", "Concurrent Mark", "Conc#", "Shenandoah", "StrDedup", "String Dedup",
		"ZDriver", "ZDirector", "ZWorker", "ZStat", "ZUn", "XDriver", "XDirector", "XWorker", "XStat", "XUn", "RuntimeWorker",
	}
	jitThreads = []string{"C1 CompilerThre", "C2 CompilerThre", "JVMCI Compiler", "JVMCI-native Co", "Sweeper thread", "TrainingReplayT"}
	vmThreads  = []string{"JFR Recorder Th", "JFR Periodic Ta", "JFR Shutdown Ho", "JFR Thread Samp", "JFR Sampler Thr", "ArchiveWorkerTh"}
)

// vmNames are whole names, which an application's may well start with.
var vmNames = []string{
	probes.VMThread, "VM Periodic Task Thread", "Service Thread", "Signal Dispatcher", "Attach Listener", "Monitor Deflation Thread",
	"Notification Thread", "Reference Handler", "Finalizer", "Common-Cleaner", "Surrogate Locker Thread (Concurrent GC)",
	"AsyncLog Thread", "Native Heap Trimmer", "StringDedupThread",
}

func roleOf(name string, java bool) record.Role {
	const commBytes = 15
	whole := func(full string) bool { return name == full || len(name) == commBytes && strings.HasPrefix(full, name) }
	switch {
	case !java && startsWithAny(name, gcThreads):
		return record.RoleGC
	case startsWithAny(name, jitThreads):
		return record.RoleJIT
	case startsWithAny(name, vmThreads) || slices.ContainsFunc(vmNames, whole):
		return record.RoleVM
	}
	return record.RoleApplication
}

func startsWithAny(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
