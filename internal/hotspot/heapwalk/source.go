package heapwalk

import (
	"io"

	"jvmsight/internal/hotspot/vm"
)

// source is what the walk needs of a JVM.
type source interface {
	io.ReaderAt
	// classAt returns nil if there is no valid class there.
	classAt(k vm.Klass) *class
	// roots reads where the walk starts.
	roots() ([]rootGroup, error)
	collections() (collections, error)
	// generations reads what each part of the heap is used for until the next collection.
	generations() (func(addr uint64) generation, error)
}

// shape says where the heap is and how its objects are encoded.
type shape struct {
	vm.Range
	vm.Encoding
	alignment uint64
	// capacity is the most that the objects can add up to.
	capacity uint64
	// uncolour, if not nil, gives the address that a reference of ZGC's leads to, or 0.
	uncolour func(ref uint64) uint64
	// forwards says that a reference can lead to an old copy, as under Shenandoah.
	forwards bool

	// Hidden fields of a java.lang.Class.
	mirrorClassOffset, mirrorWordsOffset, mirrorRefsOffset uint64
}

type kind uint8

const (
	instance   kind = iota
	mirror          // a java.lang.Class, which ends with the static fields
	stackChunk      // frames of a virtual thread follow its fields
	referenceArray
	primitiveArray
)

// class is what the walk needs of a Klass.
type class struct {
	klass vm.Klass
	name  string // as in Java source
	kind  kind
	// size is that of an instance or of an array's header, in bytes.
	size         uint64
	elementShift uint64
	// stackWordsOffset is where a stack chunk gives the size of its frames.
	stackWordsOffset uint64
	refs             []refRun
	loader           vm.LoaderData
	index            int // dense, from 0
	// queue says that it extends AbstractQueue, and queueNode that it links one.
	queue, queueNode bool
	// threadLocal says that it is or extends ThreadLocal.
	threadLocal bool
	entry       *entryLayout  // only of a ThreadLocalMap's entry
	buffer      *bufferLayout // only of DirectByteBuffer
}

// refRun is a run of reference fields.
type refRun struct{ offset, count uint32 }

// rootGroup is objects that one kind of root keeps alive.
type rootGroup struct {
	name    string
	objects []vm.Oop
	// If loader is not 0 the objects belong to a class loader that can be
	// collected, and count only if it, or an instance of one of its classes, is
	// reachable. loaderData is what its classes have in class.loader.
	loader     vm.Oop
	loaderData vm.LoaderData
}

// collections counts those that have started.
type collections struct {
	all, full uint64
	active    bool
}

// generation says which collections may move the objects in a part of the heap.
type generation uint8

const (
	young     generation = iota // any; also space that is free
	old                         // a full one, or G1 by freeing the region
	humongous                   // a full one; G1 frees such a region only when its one object is dead
)
