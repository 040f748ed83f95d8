package vm

import "iter"

// Stack returns the thread's stack. It is empty if what is read is no stack, as from a
// thread that has just ended.
func (t Thread) Stack(r *Reader) Range {
	const maxStack = 4 << 30
	base, size := r.Get(uint64(t), threadStackBase), r.Get(uint64(t), threadStackSize)
	if size >= maxStack || size > base || (base|size)%pageSize != 0 {
		return Range{}
	}
	return Range{base - size, base}
}

// NonJavaThreads yields the JVM's own threads, or none if the library lacks their list.
// Each adds its link to the fields of Thread (runtime/nonJavaThread.hpp).
func (r *Reader) NonJavaThreads() iter.Seq[Thread] {
	if !r.Has(firstNonJavaThread) {
		return listOf[Thread](r, 0, 0, 0)
	}
	return listOf[Thread](r, r.U64(r.Addr(firstNonJavaThread)), r.Const(threadSize), MaxThreads)
}

// listOf is List for a type of view.
func listOf[View ~uint64](r *Reader, first, link uint64, limit int) iter.Seq[View] {
	return func(yield func(View) bool) {
		r.List(first, link, limit)(func(node uint64) bool { return yield(View(node)) })
	}
}
