package heapwalk

import (
	"encoding/binary"
	"errors"

	"jvmsight/internal/hotspot/vm"
)

// errOverlap ends a walk of memory that is no heap, which could take a time out
// of all proportion to its size.
var errOverlap = errors.New("the objects found add up to more than the heap")

type recentClass struct {
	word  uint64
	class *class
}

// visit marks what the object at addr refers to, and counts it if asked to. It
// returns false if there is no whole, valid object there.
func (w *walker) visit(addr uint64, path pathID, count bool) bool {
	if w.forwards {
		mark, _ := w.field(addr, vm.WordSize)
		if moved := uint64(vm.Forwardee(mark)); moved != addr && w.inHeap(moved) {
			w.mark(moved, path, link{})
			return true
		}
	}
	c := w.classOf(addr)
	if c == nil {
		return false
	}
	size, elements, ok := w.measure(addr, c)
	if !ok || size < c.size || size > min(w.End-addr, w.capacity) {
		return false
	}
	if c.queue && count && len(w.queues) < maxQueues {
		w.queues = append(w.queues, placedQueue{w.window.segment, addr, path})
	}
	reached := path
	path = w.paths.arrive(path, c)
	if count {
		w.count(addr, c, size, path, reached == path)
	}
	if c.threadLocal {
		w.noteThreadLocal(addr, path)
	}
	if c.entry != nil {
		w.scanEntry(addr, c, path)
	}
	switch c.kind {
	case referenceArray:
		return w.scan(addr, c.size, elements, path, link{kind: element, owner: c})
	case mirror:
		return w.scanMirror(addr, c, size, path)
	}
	return w.scanFields(addr, c, path)
}

// count adds an object to the tally. first is false if it was reached from another of its class.
func (w *walker) count(addr uint64, c *class, size uint64, path pathID, first bool) {
	w.tally.add(c, size, path, first)
	if c.buffer != nil {
		w.tally.addNative(path, w.nativeBytes(addr, c.buffer))
	}
	if c.name == w.options.Holders {
		w.tally.hold(path, size)
	}
	if w.tally.total.bytes > 2*int64(w.capacity) {
		w.stop = errOverlap
	}
}

func (w *walker) classOf(addr uint64) *class {
	header, ok := w.field(addr+w.ClassOffset, w.ClassSize)
	word := header >> w.ClassShift
	if !ok || word == 0 {
		return nil
	}
	recent := &w.recent[word*0x9e3779b97f4a7c15>>56]
	if recent.word != word || recent.class == nil {
		*recent = recentClass{word, w.source.classAt(w.Klass(header))}
	}
	return recent.class
}

// field reads an unsigned value of 4 or 8 bytes.
func (w *walker) field(addr, size uint64) (uint64, bool) {
	b := w.view(addr, size)
	switch len(b) {
	case 4:
		return uint64(binary.LittleEndian.Uint32(b)), true
	case 8:
		return binary.LittleEndian.Uint64(b), true
	}
	return 0, false
}

// reference reads a field that is one. It gives 0 for null.
func (w *walker) reference(addr uint64) uint64 {
	ref, _ := w.field(addr, w.RefSize)
	if ref == 0 {
		return 0
	}
	return w.decode(ref)
}

// decode returns where a reference that is not 0 leads. Generational ZGC colours a null too, and that gives 0.
func (w *walker) decode(ref uint64) uint64 {
	if w.uncolour != nil {
		return w.uncolour(ref)
	}
	return w.RefBase + ref<<w.RefShift
}

// measure gives an object's size in bytes and, of an array, its length.
func (w *walker) measure(addr uint64, c *class) (size, elements uint64, ok bool) {
	var words uint64
	switch c.kind {
	case instance:
		return c.size, 0, true
	case mirror:
		words, ok = w.field(addr+w.mirrorWordsOffset, 4)
		size = 8 * words
	case stackChunk:
		// The frames are followed by a bit for each place that could hold a reference
		// (oops/instanceStackChunkKlass.inline.hpp).
		words, ok = w.field(addr+c.stackWordsOffset, 4)
		size = c.size + 8*words + 8*((8*words/w.RefSize+63)/64)
	default:
		elements, ok = w.field(addr+w.LengthOffset, 4)
		size, ok = c.size+elements<<c.elementShift, ok && elements < 1<<31
	}
	return (size + w.alignment - 1) &^ (w.alignment - 1), elements, ok
}

func (w *walker) scanFields(addr uint64, c *class, path pathID) bool {
	for _, run := range c.refs {
		whole := w.scan(addr, uint64(run.offset), uint64(run.count), path, link{kind: field, owner: c})
		if !whole {
			return false
		}
	}
	return true
}

// scanMirror scans a java.lang.Class. However it was reached, chains start
// afresh at it: a static field explains more than the way to its class does.
func (w *walker) scanMirror(addr uint64, c *class, size uint64, path pathID) bool {
	statics, ok := w.field(addr+w.mirrorRefsOffset, 4)
	if !ok || c.size+statics*w.RefSize > size {
		return false
	}
	var described *class
	// The mirror of a primitive type describes no Klass.
	if klass, _ := w.field(addr+w.mirrorClassOffset, 8); klass != 0 {
		described = w.source.classAt(vm.Klass(klass))
	}
	if described != nil {
		path = w.paths.extend(noPath, link{kind: classObject, owner: described})
	}
	whole := w.scanFields(addr, c, path)
	if !whole {
		return false
	}
	if described == nil {
		return w.scan(addr, c.size, statics, path, link{kind: field, owner: c})
	}
	return w.scan(addr, c.size, statics, noPath, link{kind: staticField, owner: described})
}

// scan marks what count references lead to, from offset on in the object at addr.
func (w *walker) scan(addr, offset, count uint64, path pathID, through link) bool {
	for end := offset + count*w.RefSize; offset < end; {
		refs := w.view(addr+offset, min(end-offset, segmentSize))
		if refs == nil {
			return false
		}
		for ; len(refs) > 0; refs, offset = refs[w.RefSize:], offset+w.RefSize {
			var ref uint64
			if w.RefSize == 4 {
				ref = uint64(binary.LittleEndian.Uint32(refs))
			} else {
				ref = binary.LittleEndian.Uint64(refs)
			}
			if ref == 0 {
				continue
			}
			ref = w.decode(ref)
			if ref == 0 {
				continue
			}
			if !w.inHeap(ref) {
				w.tally.skipped++
				continue
			}
			if ref == addr && through.owner.queueNode {
				w.overtaken = true
			}
			if through.kind == field || through.kind == staticField {
				through.offset = uint32(offset)
			}
			w.mark(ref, path, through)
		}
	}
	return true
}
