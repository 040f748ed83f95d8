package heapwalk

import (
	"encoding/binary"

	"jvmsight/internal/hotspot/oops"
	"jvmsight/internal/remote"
)

// What is kept of a JVM's classes is bounded.
const (
	maxClasses = 1 << 19
	maxRefRuns = 1 << 22
)

// klassLayout has the offsets of fields in Klass and InstanceKlass.
type klassLayout struct {
	layoutHelper, super, loaderData           uint64
	primarySupers, superCheck, secondaryCache uint64
	vtableLength, itableLength, oopMapLength  uint64
	instanceKlassSize                         uint64
}

func (j *jvm) klassLayout() klassLayout {
	return klassLayout{
		layoutHelper:      j.offset("Klass::_layout_helper"),
		super:             j.offset("Klass::_super"),
		loaderData:        j.offset("Klass::_class_loader_data", "InstanceKlass::_class_loader_data"),
		primarySupers:     j.offset("Klass::_primary_supers[0]"),
		superCheck:        j.offset("Klass::_super_check_offset"),
		secondaryCache:    j.offset("Klass::_secondary_super_cache"),
		vtableLength:      j.offset("Klass::_vtable_len", "InstanceKlass::_vtable_len"),
		itableLength:      j.offset("InstanceKlass::_itable_len"),
		oopMapLength:      j.offset("InstanceKlass::_nonstatic_oop_map_size"),
		instanceKlassSize: j.size("InstanceKlass"),
	}
}

func (j *jvm) class(word uint64) *class {
	return j.classAt(j.encoding.KlassBase + word<<j.encoding.KlassShift)
}

func (j *jvm) classAt(addr uint64) *class {
	if c := j.classes[addr]; c != nil || len(j.classes) == maxClasses {
		return c
	}
	r := remote.New(j.Memory)
	if !j.isKlass(r, addr) {
		return nil
	}
	c := &class{addr: addr, name: j.className(r, addr), loader: r.U64(addr + j.klass.loaderData), index: len(j.classes)}
	if !j.readLayout(r, c) || c.name == "" || r.Err() != nil {
		return nil
	}
	c.queue, c.queueNode = c.kind == instance && j.isQueue(addr), isQueueNode(c.name)
	j.classes[addr] = c
	j.refRuns += len(c.refs)
	return c
}

func (j *jvm) className(r *remote.Reader, klass uint64) string {
	return sourceName(oops.ExternalName(j.decoder.KlassName(r, klass)))
}

// isKlass checks the table of supertypes that every Klass has. It starts with
// java.lang.Object, and the Klass gives its own place in it, unless it is an
// interface or too deep to have one. Stray memory does not look like that.
func (j *jvm) isKlass(r *remote.Reader, addr uint64) bool {
	const tableSize = 8 * 8
	if addr%8 != 0 {
		return false
	}
	first := r.U64(addr + j.klass.primarySupers)
	if j.objectKlass == 0 && r.U64(first+j.klass.primarySupers) == first && j.decoder.KlassName(r, first) == "java/lang/Object" {
		j.objectKlass = first
	}
	if first == 0 || first != j.objectKlass {
		return false
	}
	place := uint64(r.U32(addr + j.klass.superCheck))
	return place == j.klass.secondaryCache || place-j.klass.primarySupers < tableSize && r.U64(addr+place) == addr
}

// readLayout decodes Klass::_layout_helper. For an instance that is its size,
// with a flag in the lowest bit. For an array its bytes are, from the top: a tag,
// the size of the header, the type of an element and the logarithm of its size.
func (j *jvm) readLayout(r *remote.Reader, c *class) bool {
	const referenceTag, primitiveTag = 0x80, 0xc0
	helper := r.U32(c.addr + j.klass.layoutHelper)
	if tag := helper >> 24; tag == referenceTag || tag == primitiveTag {
		c.kind, c.size, c.elementShift = primitiveArray, uint64(helper>>16&0xff), uint64(helper&0xff)
		if tag == referenceTag {
			c.kind = referenceArray
		}
		return c.size >= j.shape.lengthOffset+4 && c.elementShift <= 3 && (tag == primitiveTag || 1<<c.elementShift == j.shape.refSize)
	}
	c.size = uint64(helper &^ 7)
	switch c.name {
	case "java.lang.Class":
		c.kind = mirror
	case "jdk.internal.vm.StackChunk":
		c.kind = stackChunk
		for _, f := range j.declaredFields(r, c.addr) {
			if j.nameOf(r, c.addr, f) == "size" {
				c.stackWordsOffset = uint64(f.offset)
			}
		}
	}
	return int32(helper) >= granuleSize && j.readOopMaps(r, c)
}

// readOopMaps reads the collector's own list of reference fields, which follows
// the method tables. HotSpot takes the referent of a java.lang.ref.Reference out
// of it, so weak, soft, final and phantom references are not followed.
func (j *jvm) readOopMaps(r *remote.Reader, c *class) bool {
	words := func(offset uint64) uint64 { return uint64(r.U32(c.addr + offset)) }
	count := words(j.klass.oopMapLength)
	if count > c.size/j.shape.refSize || j.refRuns+int(count) > maxRefRuns {
		return false
	}
	start := c.addr + j.klass.instanceKlassSize + 8*(words(j.klass.vtableLength)+words(j.klass.itableLength))
	var end uint64
	for b := r.Bytes(start, 8*int(count)); len(b) > 0; b = b[8:] {
		run := refRun{binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[4:])}
		c.refs = append(c.refs, run)
		end += uint64(run.count) * j.shape.refSize
		if end > c.size || uint64(run.offset)+uint64(run.count)*j.shape.refSize > c.size {
			return false
		}
	}
	return true
}
