package heapwalk

import (
	"strconv"

	"jvmsight/internal/hotspot/vm"
)

// What is kept of a JVM's classes is bounded.
const (
	maxClasses = 1 << 19
	maxRefRuns = 1 << 22
)

func (j *jvm) classAt(k vm.Klass) *class {
	if c := j.classes[k]; c != nil || len(j.classes) == maxClasses {
		return c
	}
	r := j.reader()
	if j.objectKlass == 0 {
		j.objectKlass = objectKlass(r, k)
	}
	if !j.isKlass(r, k) {
		return nil
	}
	c := &class{klass: k, name: vm.SourceName(k.Name(r)), loader: vm.LoaderData(r.Get(uint64(k), vm.KlassLoaderData)), index: len(j.classes)}
	valid := j.readLayout(r, c)
	if !valid || c.name == "" || r.Err() != nil {
		return nil
	}
	c.queue, c.queueNode = c.kind == instance && isQueue(r, k), isQueueNode(c.name)
	c.threadLocal = c.kind == instance && isThreadLocal(r, k)
	j.classes[k] = c
	j.refRuns += len(c.refs)
	return c
}

// primarySuper reads the table of supertypes that every Klass has. It starts with
// java.lang.Object, and has 8 places (oops/klass.hpp).
func primarySuper(r *vm.Reader, k vm.Klass, depth uint64) vm.Klass {
	return vm.Klass(r.U64(uint64(k) + r.Offset(vm.KlassPrimarySupers) + depth*vm.WordSize))
}

// extends reports whether k is, or is a subclass of, a class that is at a depth below Object.
func extends(r *vm.Reader, k vm.Klass, depth uint64, name string) bool {
	super := primarySuper(r, k, depth)
	return super != 0 && super.InternalName(r) == name
}

// objectKlass returns java.lang.Object if k is a class, and otherwise 0.
func objectKlass(r *vm.Reader, k vm.Klass) vm.Klass {
	if first := primarySuper(r, k, 0); primarySuper(r, first, 0) == first && first.InternalName(r) == "java/lang/Object" {
		return first
	}
	return 0
}

// isKlass checks the table of supertypes. A Klass gives its own place in it, unless it
// is an interface or too deep to have one. Stray memory does not look like that.
func (j *jvm) isKlass(r *vm.Reader, k vm.Klass) bool {
	const tableSize = 8 * vm.WordSize
	if k%vm.WordSize != 0 || j.objectKlass == 0 || primarySuper(r, k, 0) != j.objectKlass {
		return false
	}
	place := r.Get(uint64(k), vm.KlassSuperCheck)
	return place == r.Offset(vm.KlassSecondaryCache) || place-r.Offset(vm.KlassPrimarySupers) < tableSize && r.U64(uint64(k)+place) == uint64(k)
}

// readLayout decodes a layout helper. For an instance that is its size, with a flag in
// the lowest bit. For an array its bytes are, from the top: a tag, the size of the
// header, the type of an element and the logarithm of its size (oops/klass.hpp).
func (j *jvm) readLayout(r *vm.Reader, c *class) bool {
	const referenceTag, primitiveTag = 0x80, 0xc0
	helper := uint32(r.Get(uint64(c.klass), vm.KlassLayoutHelper))
	if tag := helper >> 24; tag == referenceTag || tag == primitiveTag {
		c.kind, c.size, c.elementShift = primitiveArray, uint64(helper>>16&0xff), uint64(helper&0xff)
		if tag == referenceTag {
			c.kind = referenceArray
		}
		return c.size >= j.shape.LengthOffset+4 && c.elementShift <= 3 && (tag == primitiveTag || 1<<c.elementShift == j.shape.RefSize)
	}
	c.size = uint64(helper &^ 7)
	switch c.name {
	case "java.lang.Class":
		c.kind = mirror
	case "jdk.internal.vm.StackChunk":
		c.kind, c.stackWordsOffset = stackChunk, c.klass.FieldOffset(r, "size")
	case "java.lang.ThreadLocal$ThreadLocalMap$Entry":
		c.entry = &entryLayout{key: c.klass.FieldOffset(r, "referent"), value: c.klass.FieldOffset(r, "value")}
	case "java.nio.DirectByteBuffer":
		c.buffer = readBufferLayout(r, c.klass)
	}
	return int32(helper) >= granuleSize && j.readOopMaps(r, c)
}

// readOopMaps reads the collector's own list of reference fields, which follows the
// method tables (oops/instanceKlass.hpp). HotSpot takes the referent of a
// java.lang.ref.Reference out of it, so weak, soft, final and phantom references are not followed.
func (j *jvm) readOopMaps(r *vm.Reader, c *class) bool {
	k := uint64(c.klass)
	count := r.Get(k, vm.KlassOopMapLength)
	if count > c.size/j.shape.RefSize || j.refRuns+int(count) > maxRefRuns {
		return false
	}
	start := k + r.Const(vm.InstanceKlassSize) + vm.WordSize*(r.Get(k, vm.KlassVtableLength)+r.Get(k, vm.KlassItableLength))
	var total uint64
	for _, block := range r.Words(start, int(count)) {
		run := refRun{offset: uint32(block), count: uint32(block >> 32)}
		c.refs = append(c.refs, run)
		bytes := uint64(run.count) * j.shape.RefSize
		total += bytes
		if total > c.size || uint64(run.offset)+bytes > c.size {
			return false
		}
	}
	return true
}

// fieldName is a fieldNamer. A field that the JVM added has only its offset.
func (j *jvm) fieldName(c *class, offset uint32, static bool) string {
	r := j.reader()
	for k := range c.klass.Supers(r) {
		for _, f := range k.Fields(r) {
			if f.Offset != offset || f.Static != static {
				continue
			}
			if name := k.FieldName(r, f); r.Err() == nil {
				return name
			}
		}
		if static {
			break
		}
	}
	return "<+" + strconv.Itoa(int(offset)) + ">"
}
