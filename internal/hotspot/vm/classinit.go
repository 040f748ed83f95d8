package vm

import "slices"

// maxMirrorFields is more than the fields of java.lang.Class take, in bytes.
const maxMirrorFields = 256

// Initialising returns the classes whose static initialisers are running. It reads every class.
func (r *Reader) Initialising() (klasses []Klass) {
	for k := range r.Klasses() {
		if k.IsInstance(r) && k.Initialiser(r).Thread != 0 {
			klasses = append(klasses, k)
		}
	}
	return klasses
}

// Initialiser returns the thread that runs the class's static initialiser, or none.
func (k Klass) Initialiser(r *Reader) JavaThread {
	if r.Get(uint64(k), klassInitState) != r.Const(klassInitialising) {
		return JavaThread{}
	}
	return JavaThread{Thread(r.Get(uint64(k), klassInitThread))}
}

// MayAwaitClass reports whether a runnable thread at this position can be waiting for a static initialiser.
func (p Position) MayAwaitClass(r *Reader) bool {
	if r.Has(klassLinking) {
		return p.Blocked && p.anchor.SP != 0 && p.Pending == 0
	}
	return p.Waiting != 0
}

// Awaits reports whether such a thread waits for this class (oops/instanceKlass.cpp,
// initialize_impl). It waits on an int[] in a field of the mirror. Where it does not,
// the thread has the class in a field. vmStructs places neither field, so both are searched for.
func (t JavaThread) Awaits(r *Reader, p Position, k Klass) bool {
	if r.Has(klassLinking) {
		return k.Initialiser(r) != t && slices.Contains(r.Words(uint64(t.Thread), int(r.Const(javaThreadSize)/WordSize)), uint64(k))
	}
	lock, mirror, e := p.Waiting.Object(r), k.Mirror(r).Current(r), r.Encoding()
	if lock.Class(r).Name != "[I" {
		return false
	}
	// An instance class's layout helper is its size, with a flag in the lowest bit (oops/klass.hpp).
	size := min(r.Get(uint64(mirror.Klass(r)), KlassLayoutHelper)&^1, maxMirrorFields)
	for at := uint64(WordSize); at < size; at += e.RefSize {
		// What is no reference can lead nowhere.
		field := r.ReaderOf(r.Memory)
		if field.Ref(uint64(mirror)+at).Current(field) == lock {
			return true
		}
	}
	return false
}
