package vm

import (
	"errors"

	"jvmsight/internal/remote"
)

// The classes whose static fields count buffers. The one for mapped buffers was split in JDK 14.
const (
	bitsClass        = "java/nio/Bits"
	unmapperClass    = "sun/nio/ch/FileChannelImpl$DefaultUnmapper"
	oldUnmapperClass = "sun/nio/ch/FileChannelImpl$Unmapper"
	vmClass          = "jdk/internal/misc/VM"
	oldVMClass       = "sun/misc/VM"
)

var atomicLongValue = &member{"java/util/concurrent/atomic/AtomicLong", "value"}

// BufferPool is what a BufferPoolMXBean says.
type BufferPool struct{ Count, Used, Capacity int64 }

// Buffers is the memory that java.nio keeps outside the heap. MaxDirect limits the capacity of Direct.
type Buffers struct {
	Direct, Mapped BufferPool
	MaxDirect      int64
}

// BufferCounters finds the JDK's counts of buffers. Their classes are loaded with
// the first buffer, which may be never. The zero value is ready to use.
type BufferCounters struct {
	boot LoaderData
	// The boot loader's list has been searched from these classes on, once and twice.
	// A class joins the list before it is complete, so each gets a second look.
	searched, searchedTwice Klass
	classes                 map[string]Klass
	offsets                 map[string]map[string]uint64 // of static fields, by class and name
}

var errBuffersMoved = errors.New("a collection moved the counts of buffers")

// Read fails if a collection gets in the way.
func (b *BufferCounters) Read(j *JVM) (Buffers, error) {
	if err := b.search(j); err != nil {
		return Buffers{}, err
	}
	r := j.Reader()
	collections := r.Collections()
	var out Buffers
	if field := b.statics(r, bitsClass); field != nil {
		atomic := func(names ...string) int64 {
			counter := r.Ref(field(names...)).Current(r)
			if counter == 0 { // The class is being initialised.
				return 0
			}
			return int64(r.U64(counter.at(r, atomicLongValue)))
		}
		out.Direct = BufferPool{atomic("COUNT", "count"), atomic("RESERVED_MEMORY", "reservedMemory"), atomic("TOTAL_CAPACITY", "totalCapacity")}
	}
	if field := b.statics(r, unmapperClass, oldUnmapperClass); field != nil {
		out.Mapped = BufferPool{int64(int32(r.U32(field("count")))), int64(r.U64(field("totalSize"))), int64(r.U64(field("totalCapacity")))}
	}
	if field := b.statics(r, vmClass, oldVMClass); field != nil {
		out.MaxDirect = int64(r.U64(field("directMemory")))
	}
	least := min(out.Direct.Count, out.Direct.Used, out.Direct.Capacity, out.Mapped.Count, out.Mapped.Used, out.Mapped.Capacity)
	if r.Collections() != collections || least < 0 || out.MaxDirect <= 0 {
		r.Fail(errBuffersMoved)
	}
	return out, r.Err()
}

// statics returns a function that finds a static field, by any of its names, in the
// first of the classes that is loaded and has such fields. It returns nil if none is.
func (b *BufferCounters) statics(r *Reader, classes ...string) func(names ...string) uint64 {
	for _, class := range classes {
		offsets := b.offsets[class]
		if offsets["count"] == 0 && offsets["COUNT"] == 0 && offsets["directMemory"] == 0 {
			continue
		}
		mirror := b.classes[class].Mirror(r).Current(r)
		if mirror.Class(r).Name != "java.lang.Class" {
			r.Fail(errBuffersMoved)
		}
		return func(names ...string) uint64 {
			for _, name := range names {
				if offsets[name] != 0 {
					return uint64(mirror) + offsets[name]
				}
			}
			r.Fail(errors.New("class " + class + " has no field " + names[0]))
			return 0
		}
	}
	return nil
}

// search looks at the classes that the boot loader has gained.
func (b *BufferCounters) search(j *JVM) error {
	cached := remote.Cached(j.Memory)
	r := j.ReaderOf(cached)
	if b.boot == 0 {
		boot := r.bootLoader()
		if r.Err() != nil {
			return r.Err()
		}
		b.boot, b.classes, b.offsets = boot, map[string]Klass{}, map[string]map[string]uint64{}
	}
	var newest Klass
	for k := range b.boot.Klasses(r) {
		if newest == 0 {
			newest = k
		}
		if k == b.searchedTwice {
			break
		}
		try := j.ReaderOf(cached)
		switch name := k.InternalName(try); name {
		case bitsClass, unmapperClass, oldUnmapperClass, vmClass, oldVMClass:
			offsets := k.staticOffsets(try)
			if try.Err() == nil {
				b.classes[name], b.offsets[name] = k, offsets
			}
		}
	}
	if r.Err() == nil {
		b.searched, b.searchedTwice = newest, b.searched
	}
	return r.Err()
}

func (k Klass) staticOffsets(r *Reader) map[string]uint64 {
	offsets := map[string]uint64{}
	for _, f := range k.Fields(r) {
		if f.Static {
			offsets[k.FieldName(r, f)] = uint64(f.Offset)
		}
	}
	return offsets
}
