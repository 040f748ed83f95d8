package hotspot

import (
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/runtimes"
)

// maxNameTries is how often a name is read again without its thread having run.
const maxNameTries = 20

type threadName struct {
	text        string
	carrier, ok bool
}

// cachedName is read again when the reference to it changes. A new string can also take
// the place of a young one, so that is ruled out once, after the collection that follows readIn.
type cachedName struct {
	threadName
	ref, readIn uint64
	confirmed   bool
	tries       uint8 // failed reads in a row
}

// nameRefs returns each thread's reference to its name, undecoded.
func (tr *threadReader) nameRefs(fields *vm.Reader, threads []*javaThread) []uint64 {
	refs := make([]uint64, len(threads))
	for i, t := range threads {
		fields.Reset()
		refs[i] = fields.Get(t.addr(), vm.ThreadObject)
	}
	// follow replaces each address with the word there.
	follow := func() {
		words := tr.prefetch(tr.words, threads, func(i int) uint64 { return refs[i] })
		for i, addr := range refs {
			words.Reset()
			refs[i] = words.U64(addr)
		}
	}
	if fields.IsHandle(vm.ThreadObject) {
		follow()
	}
	r := tr.vm.Reader()
	nameOffset := r.NameOffset()
	for i, ref := range refs {
		r.Reset()
		refs[i] = uint64(r.Resolve(ref)) + nameOffset
	}
	follow()
	for i := range refs {
		refs[i] &= 1<<(8*r.Encoding().RefSize) - 1
	}
	return refs
}

// readNames reads the names whose references have changed.
func (tr *threadReader) readNames(fields *vm.Reader, threads []*javaThread) {
	refs, r := tr.nameRefs(fields, threads), tr.vm.Reader()
	collections := r.Collections()
	var changed []int
	for i, t := range threads {
		if refs[i] != t.name.ref || !t.name.confirmed && t.name.readIn != collections {
			changed = append(changed, i)
		} else {
			t.applyName()
		}
	}
	if len(changed) == 0 {
		return
	}
	// A name counts only if two reads agree and no collection began between them.
	var names [2][]threadName
	for pass := range names {
		cached := tr.vm.CachedReader() // Neighbouring threads share pages.
		for _, i := range changed {
			names[pass] = append(names[pass], tr.readName(cached, threads[i]))
		}
	}
	undisturbed := r.Collections() == collections
	for n, i := range changed {
		t, name := threads[i], names[0][n]
		if !name.ok || name != names[1][n] || !undisturbed {
			t.name.tries = min(t.name.tries+1, maxNameTries)
			t.NameMoving = t.name.tries < maxNameTries
			continue
		}
		t.name = cachedName{threadName: name, ref: refs[i], readIn: collections, confirmed: refs[i] == t.name.ref && name == t.name.threadName}
		t.applyName()
	}
}

// applyName prefers the name in the heap to one from a probe, which may be older.
func (t *javaThread) applyName() {
	// The launcher's thread takes this name when main returns, and does no work under it.
	if t.name.ok && (t.name.text != "DestroyJavaVM" || t.Name == "") {
		t.Name, t.Carrier = t.name.text, t.name.carrier
	}
}

func (tr *threadReader) readName(r *vm.Reader, t *javaThread) threadName {
	r.Reset()
	// A thread that has just exited leaves its JavaThread's address to the next.
	if t.java.TID(r) != t.LocalTID {
		return threadName{}
	}
	text, klass := t.java.Name(r, runtimes.MaxThreadName)
	carrier, known := tr.carriers[klass]
	if !known {
		carrier = klass.InternalName(r) == "jdk/internal/misc/CarrierThread"
		if r.Err() == nil && len(tr.carriers) < 256 {
			tr.carriers[klass] = carrier
		}
	}
	return threadName{text, carrier, r.Err() == nil}
}
