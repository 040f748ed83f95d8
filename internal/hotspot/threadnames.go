package hotspot

import (
	"slices"
	"strings"

	"jvmsight/internal/record"
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

type namedThread struct {
	thread *runtimes.Thread
	java   *javaThread
	root   uint64 // JavaThread::_threadObj
}

// readNames looks at every thread's reference to its name, and reads the names
// whose references have changed.
func (tr *threadReader) readNames(threads []namedThread) {
	r := remote.New(tr.mem)
	objects := func(i int, _ uint64) uint64 { return threads[i].root }
	if tr.handles {
		objects = tr.gather(len(threads), 8, func(i int) uint64 { return threads[i].root })
	}
	refs := tr.gather(len(threads), tr.objects.RefSize, func(i int) uint64 {
		r.Reset()
		return tr.objects.Resolve(r, objects(i, 0)) + tr.name
	})
	var changed []namedThread
	var seen []uint64
	for i, t := range threads {
		if ref := refs(i, 0) & (1<<(8*tr.objects.RefSize) - 1); ref != t.java.nameRef {
			changed, seen = append(changed, t), append(seen, ref)
		}
	}
	if len(changed) == 0 {
		return
	}
	// A name counts only if two reads agree and no collection began between them.
	// Each read has a cache of its own: neighbouring threads share pages.
	r.Reset()
	collections := r.U32(tr.collections)
	first := make([]threadName, len(changed))
	cached := remote.New(remote.Cached(tr.mem))
	for i, t := range changed {
		first[i] = tr.readName(cached, t.java.address)
	}
	cached = remote.New(remote.Cached(tr.mem))
	for i, t := range changed {
		if tr.readName(cached, t.java.address) != first[i] {
			first[i].ok = false
		}
	}
	if r.U32(tr.collections) != collections {
		return
	}
	for i, t := range changed {
		name := first[i]
		if !name.ok {
			continue
		}
		t.java.nameRef, t.thread.Carrier = seen[i], name.carrier
		// The launcher's thread takes this name when main returns, and does no work under it.
		if name.text != "DestroyJavaVM" || t.thread.Name == "" {
			t.thread.Name = name.text
		}
	}
}

type threadName struct {
	text        string
	carrier, ok bool
}

func (tr *threadReader) readName(r *remote.Reader, javaThread uint64) (name threadName) {
	r.Reset()
	root := r.U64(javaThread + tr.object)
	if tr.handles {
		root = r.U64(root)
	}
	object := tr.objects.Resolve(r, root)
	// The object points back to its JavaThread.
	if r.U64(object+tr.peer) != javaThread {
		return name
	}
	klass := tr.objects.Klass(r, object)
	carrier, known := tr.carriers[klass]
	if !known {
		carrier = tr.objects.KlassName(r, klass) == "jdk/internal/misc/CarrierThread"
		if r.Err() == nil && len(tr.carriers) < 256 {
			tr.carriers[klass] = carrier
		}
	}
	name.carrier = carrier
	name.text, name.ok = tr.strings.Read(r, tr.objects.Ref(r, object+tr.name), runtimes.MaxThreadName)
	return name
}

// Prefixes of the names of the JVM's threads, short enough to match the kernel's
// 15 bytes. Collectors' threads are never Java threads, so an application's thread
// is not taken for one.
var (
	gcThreads = []string{
		"GC ", "G1 ", "Gang worker", "ParGC ", "CMS ", "Concurrent Mark", "Conc#", "Shenandoah", "StrDedup", "String Dedup",
		"ZDriver", "ZDirector", "ZWorker", "ZStat", "ZUn", "XDriver", "XDirector", "XWorker", "XStat", "XUn", "RuntimeWorker",
	}
	jitThreads = []string{"C1 CompilerThre", "C2 CompilerThre", "JVMCI Compiler", "JVMCI-native Co", "Sweeper thread", "TrainingReplayT"}
	vmThreads  = []string{
		"VM Thread", "VM Periodic Tas", "Service Thread", "Signal Dispatch", "Attach Listener", "Monitor Deflati", "Notification Th",
		"Reference Handl", "Finalizer", "Common-Cleaner", "Surrogate Locke", "JFR ", "AsyncLog Thread", "Native Heap Tri", "StringDedupThre", "ArchiveWorkerTh",
	}
)

func roleOf(name string, java bool) record.Role {
	switch {
	case !java && startsWithAny(name, gcThreads):
		return record.RoleGC
	case startsWithAny(name, jitThreads):
		return record.RoleJIT
	case startsWithAny(name, vmThreads):
		return record.RoleVM
	}
	return record.RoleApplication
}

func startsWithAny(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
