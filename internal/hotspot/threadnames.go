package hotspot

import (
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

// maxNameTries is how often a name is read again without its thread having run.
const maxNameTries = 20

type namedThread struct {
	thread *runtimes.Thread
	java   *javaThread
	root   uint64 // JavaThread::_threadObj
	ref    uint64 // its name field, undecoded
}

// readNames looks at every thread's reference to its name, and reads the names
// whose references have changed.
func (tr *threadReader) readNames(threads []namedThread) {
	r := remote.New(tr.mem)
	objects := func(i int, _ uint64) uint64 { return threads[i].root }
	if tr.handles {
		objects = tr.gather(&tr.buffers[0], len(threads), 8, func(i int) uint64 { return threads[i].root })
	}
	refs := tr.gather(&tr.buffers[1], len(threads), tr.objects.RefSize, func(i int) uint64 {
		r.Reset()
		return tr.objects.Resolve(r, objects(i, 0)) + tr.name
	})
	r.Reset()
	collections := r.U32(tr.collections)
	var changed []namedThread
	for i, t := range threads {
		t.ref = refs(i, 0) & (1<<(8*tr.objects.RefSize) - 1)
		if t.ref != t.java.nameRef || !t.java.settled && t.java.readIn != collections {
			changed = append(changed, t)
		} else {
			t.apply()
		}
	}
	if len(changed) == 0 {
		return
	}
	// A name counts only if two reads agree and no collection began between them.
	names := make([]threadName, len(changed))
	for pass := range 2 {
		cached := remote.New(remote.Cached(tr.mem)) // Neighbouring threads share pages.
		for i, t := range changed {
			if name := tr.readName(cached, t.java.address, t.thread.Kernel.LocalTid); pass == 0 {
				names[i] = name
			} else if name != names[i] {
				names[i].ok = false
			}
		}
	}
	undisturbed := r.U32(tr.collections) == collections
	for i, t := range changed {
		jt := t.java
		if !names[i].ok || !undisturbed {
			jt.tries = min(jt.tries+1, maxNameTries)
			t.thread.NameMoving = jt.tries < maxNameTries
			continue
		}
		jt.settled = t.ref == jt.nameRef && names[i] == jt.name
		jt.name, jt.nameRef, jt.readIn, jt.tries = names[i], t.ref, collections, 0
		t.apply()
	}
}

// apply prefers the name in the heap to one from a probe, which may be older.
func (t namedThread) apply() {
	// The launcher's thread takes this name when main returns, and does no work under it.
	if name := t.java.name; name.ok && (name.text != "DestroyJavaVM" || t.thread.Name == "") {
		t.thread.Name, t.thread.Carrier = name.text, name.carrier
	}
}

type threadName struct {
	text        string
	carrier, ok bool
}

func (tr *threadReader) readName(r *remote.Reader, javaThread uint64, tid uint32) (name threadName) {
	r.Reset()
	// A thread that has just exited leaves its JavaThread's address to the next.
	if r.U32(r.U64(javaThread+tr.list.osThread)+tr.list.tid) != tid {
		return name
	}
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
