package vm

import "errors"

// checkedThreads is how many threads CheckObjects tries. One may be starting or ending.
const checkedThreads = 16

var errObjectLayout = errors.New("this JVM's objects are not laid out as jvmsight expects")

// CheckObjects tests the Encoding of a JVM that has started on objects whose classes
// are known: a thread, its name and the name's array. It needs no symbols. While a
// collection moves those objects it can fail for an encoding that is right.
func (j *JVM) CheckObjects() error {
	list, tried := j.CachedReader(), 0
	for thread := range list.JavaThreads() {
		r := j.CachedReader()
		if thread.readsAsThread(r) && r.Err() == nil {
			return nil
		}
		if err := r.Missing(); err != nil {
			return err
		}
		tried++
		if tried == checkedThreads {
			break
		}
	}
	if err := list.Missing(); err != nil {
		return err
	}
	return errObjectLayout
}

func (t JavaThread) readsAsThread(r *Reader) bool {
	object := t.Object(r)
	var class Klass
	for k := range object.Klass(r).Supers(r) {
		if k.InternalName(r) == "java/lang/Thread" {
			class = k
		}
	}
	if class == 0 {
		return false
	}
	name := r.Ref(uint64(object) + class.FieldOffset(r, "name"))
	array := name // in early JDK 8
	if k := name.Klass(r); k.IsInstance(r) {
		array = r.Ref(uint64(name) + k.FieldOffset(r, "value"))
	}
	// The elements follow the length, at once or at the next word.
	k := array.Klass(r)
	gap := k.arrayHeader(r) - r.Encoding().LengthOffset
	return !k.IsInstance(r) && (gap == 4 || gap == WordSize)
}
