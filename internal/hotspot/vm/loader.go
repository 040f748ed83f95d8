package vm

import (
	"fmt"
	"iter"
)

// maxListed bounds a list of loaders, classes or handles, which could be circular.
const maxListed = 1 << 21

// LoaderData is a ClassLoaderData: a class loader's classes, and the objects that they keep alive.
type LoaderData uint64

// Loaders yields each loader's data, newest first.
func (r *Reader) Loaders() iter.Seq[LoaderData] {
	return listOf[LoaderData](r, r.Load(firstLoaderData), r.Offset(LoaderDataNext), maxListed)
}

// Loader returns 0 for the boot loader.
func (d LoaderData) Loader(r *Reader) Oop { return r.Object(uint64(d), LoaderDataLoader) }

// lists returns where the lists of classes and of handles start, and where a class has
// its link. What vmStructs leaves out is placed by its neighbours
// (classfile/classLoaderData.hpp, oops/klass.hpp).
func (d LoaderData) lists(r *Reader) (klasses, handles, link uint64) {
	if !r.IsHandle(LoaderDataLoader) { // JDK 8
		next := uint64(d) + r.Offset(LoaderDataNext)
		return next - 4*WordSize, next - 3*WordSize, r.Offset(klassSibling) + WordSize
	}
	klasses = uint64(d) + r.Offset(LoaderDataKlasses)
	return klasses, klasses - WordSize, r.Offset(KlassNext)
}

// Klasses yields the loader's classes and array classes, newest first.
func (d LoaderData) Klasses(r *Reader) iter.Seq[Klass] {
	first, _, link := d.lists(r)
	return listOf[Klass](r, r.U64(first), link, maxListed)
}

// Objects returns the mirrors and the constants of the loader's classes.
func (d LoaderData) Objects(r *Reader) []Oop {
	_, handles, _ := d.lists(r)
	objects := r.handleBlocks(r.U64(handles), false)
	if !r.IsHandle(klassMirror) {
		for k := range d.Klasses(r) {
			objects = append(objects, k.Mirror(r))
		}
	}
	return objects
}

// Klasses yields every loaded class.
func (r *Reader) Klasses() iter.Seq[Klass] {
	return func(yield func(Klass) bool) {
		count := 0
		for d := range r.Loaders() {
			for k := range d.Klasses(r) {
				count++
				if count > maxListed || !yield(k) {
					return
				}
			}
		}
	}
}

// FindKlass returns a loaded class by its internal name, of the newest loader that has one, or 0.
func (r *Reader) FindKlass(name string) Klass {
	for k := range r.Klasses() {
		if k.InternalName(r) == name {
			return k
		}
	}
	return 0
}

// JNIGlobals returns the objects that JNI global references keep alive.
func (r *Reader) JNIGlobals() []Oop {
	if r.IsHandle(jniGlobals) {
		return r.oopStorage(r.Load(jniGlobals), "JNI Global")
	}
	return r.handleBlocks(r.Load(jniGlobals), true)
}

// VMGlobals returns the objects that the JVM itself keeps alive.
func (r *Reader) VMGlobals() []Oop { return r.oopStorage(r.Load(VMGlobalsStorage), "VM Global") }

// handleBlocks reads a list of JNIHandleBlock (runtime/jniHandles.hpp), or of a loader's
// chunks, which look the same: 32 slots, how many are in use, and the next. Among the
// former, what follows a block that is not full is left over from earlier use.
func (r *Reader) handleBlocks(first uint64, untilPartial bool) (objects []Oop) {
	const slots = 32
	for block := range r.List(first, WordSize*(slots+1), maxListed) {
		used := min(r.U32(block+WordSize*slots), slots)
		objects = r.appendSlots(objects, block, int(used))
		if untilPartial && used < slots {
			break
		}
	}
	return objects
}

// oopStorage reads an OopStorage, which starts with its name and an array of blocks.
// That has its capacity, its length and a count of users before the blocks, each of
// which starts with its slots (gc/shared/oopStorage.hpp and oopStorage.inline.hpp).
func (r *Reader) oopStorage(storage uint64, name string) (objects []Oop) {
	const slots = 64
	array := r.U64(storage + 8)
	capacity, length := r.U64(array), r.U64(array+8)
	if r.CString(r.U64(storage), len(name)+1) != name || length > min(capacity, maxListed) {
		r.Fail(fmt.Errorf("the %s handles are not laid out as jvmsight expects", name))
	}
	for _, block := range r.Words(array+24, int(length)) {
		objects = r.appendSlots(objects, block, slots)
	}
	return objects
}

// appendSlots leaves out the slots that are 0. Another free slot may hold anything but an object.
func (r *Reader) appendSlots(objects []Oop, addr uint64, n int) []Oop {
	for _, ref := range r.Words(addr, n) {
		if ref != 0 {
			objects = append(objects, r.Resolve(ref))
		}
	}
	return objects
}
