package heapwalk

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"strings"

	"jvmsight/internal/remote"
)

// The kinds of root, as they start a chain.
const (
	loaderRoot = "class loader data"
	threadRoot = "thread"
	jniRoot    = "JNI global handle"
	vmRoot     = "JVM global handle"
)

// maxRootReads bounds one reading of the roots, whose lists could be circular.
const maxRootReads = 1 << 19

// loaderLayout has the offsets of fields in ClassLoaderData and in the Klass
// that it lists.
type loaderLayout struct {
	head                            uint64 // the address of the first
	next, loader, handles, klasses  uint64
	klassLink, klassMirror          uint64
	directOops                      bool // JDK 8 has objects where later ones have handles
	threadObjects                   []uint64
	threadHandles, globalsInStorage bool
	globals                         uint64
}

func (j *jvm) loaderLayout() loaderLayout {
	l := loaderLayout{
		head:             j.static("ClassLoaderDataGraph::_head"),
		next:             j.offset("ClassLoaderData::_next"),
		loader:           j.offset("ClassLoaderData::_class_loader"),
		klassMirror:      j.offset("Klass::_java_mirror"),
		directOops:       j.Table.Type("Klass::_java_mirror") != "OopHandle",
		threadObjects:    []uint64{j.offset("JavaThread::_threadObj")},
		threadHandles:    j.Table.Type("JavaThread::_threadObj") == "OopHandle",
		globals:          j.static("JNIHandles::_global_handles"),
		globalsInStorage: strings.HasPrefix(j.Table.Type("JNIHandles::_global_handles"), "OopStorage"),
	}
	if mounted, ok := j.Table.Offset("JavaThread::_vthread"); ok {
		l.threadObjects = append(l.threadObjects, mounted)
	}
	// Fields that vmStructs leaves out are placed by their neighbours.
	if klasses, ok := j.Table.Offset("ClassLoaderData::_klasses"); ok {
		l.klasses, l.handles, l.klassLink = klasses, klasses-8, j.offset("Klass::_next_link")
	} else {
		l.klasses, l.handles, l.klassLink = l.next-32, l.next-24, j.offset("Klass::_next_sibling")+8
	}
	return l
}

// rootReader is one pass over the JVM's native lists. They change under it, so
// a list that cannot be followed to its end is noted and the others go on.
type rootReader struct {
	*jvm
	r     *remote.Reader
	reads int
}

func (j *jvm) newRootReader() *rootReader { return &rootReader{jvm: j, r: remote.New(j.Memory)} }

// list yields the nodes of a linked list, given where its head is.
func (rr *rootReader) list(head, link uint64) func(func(uint64) bool) {
	return func(yield func(uint64) bool) {
		node := rr.r.U64(head)
		for node != 0 && rr.spend() && yield(node) {
			node = rr.r.U64(node + link)
		}
	}
}

func (rr *rootReader) spend() bool {
	rr.reads++
	return rr.reads <= maxRootReads
}

// finish notes whether a kind of root could be read.
func (rr *rootReader) finish(name string, ok bool) {
	rr.unread[name] = !ok || rr.r.Err() != nil
	rr.r.Reset()
}

func (j *jvm) roots() ([]rootGroup, error) {
	rr := j.newRootReader()
	var groups []rootGroup
	for data := range rr.list(j.loaders.head, j.loaders.next) {
		groups = append(groups, rr.loader(data))
	}
	if len(groups) == 0 {
		return nil, cmp.Or(rr.r.Err(), errors.New("the JVM has no class loader yet"))
	}
	rr.finish(loaderRoot, true)
	groups = append(groups, rr.threads(), rr.jniGlobals())
	if addr, ok := j.Symbol(vmHandles); ok {
		groups = append(groups, rr.storage(vmRoot, rr.r.U64(addr), "VM Global"))
	}
	if rr.reads > maxRootReads {
		return nil, errors.New("the JVM's lists of classes and handles are too long, or circular")
	}
	return groups, nil
}

// loader reads a ClassLoaderData: its classes' objects and constants.
func (rr *rootReader) loader(data uint64) rootGroup {
	l := rr.loaders
	group := rootGroup{name: loaderRoot, loaderData: data, loader: rr.object(data+l.loader, !l.directOops)}
	if group.loader != 0 && rr.isPermanent(group.loader) {
		group.loader = 0
	}
	group.objects = rr.handleBlocks(data+l.handles, false)
	if l.directOops {
		for klass := range rr.list(data+l.klasses, l.klassLink) {
			group.objects = append(group.objects, rr.r.U64(klass+l.klassMirror))
		}
	}
	return group
}

// isPermanent reports whether a class loader is one of the JDK's own, which are
// never collected.
func (rr *rootReader) isPermanent(loader uint64) bool {
	c := rr.classAt(rr.decoder.Klass(remote.New(rr.Memory), loader))
	return c != nil && (strings.HasPrefix(c.name, "jdk.internal.loader.ClassLoaders$") || strings.HasPrefix(c.name, "sun.misc.Launcher$"))
}

// object reads a native field that holds an object, or a handle on one.
func (rr *rootReader) object(addr uint64, handle bool) uint64 {
	value := rr.r.U64(addr)
	if handle && value != 0 {
		return rr.r.U64(value)
	}
	return value
}

// handleBlocks reads a list of JNIHandleBlock, or of a ClassLoaderData's chunks,
// which look the same: 32 slots, how many are in use, and the next. Among the
// former, what follows a block that is not full is left over from earlier use.
func (rr *rootReader) handleBlocks(head uint64, untilPartial bool) (objects []uint64) {
	const slots = 32
	for block := range rr.list(head, 8*slots+8) {
		used := min(rr.r.U32(block+8*slots), slots)
		if objects = rr.appendSlots(objects, block, int(used)); untilPartial && used < slots {
			break
		}
	}
	return objects
}

func (rr *rootReader) appendSlots(objects []uint64, addr uint64, n int) []uint64 {
	for b := rr.r.Bytes(addr, 8*n); len(b) > 0; b = b[8:] {
		if object := binary.LittleEndian.Uint64(b); object != 0 {
			objects = append(objects, object)
		}
	}
	return objects
}

func (rr *rootReader) threads() rootGroup {
	group := rootGroup{name: threadRoot}
	threads := rr.Table.JavaThreads(rr.r)
	rr.finish(threadRoot, true)
	for _, thread := range threads {
		for _, field := range rr.loaders.threadObjects {
			group.objects = append(group.objects, rr.object(thread+field, rr.loaders.threadHandles))
		}
		rr.r.Reset() // it has ended
	}
	return group
}

func (rr *rootReader) jniGlobals() rootGroup {
	if rr.loaders.globalsInStorage {
		return rr.storage(jniRoot, rr.r.U64(rr.loaders.globals), "JNI Global")
	}
	defer rr.finish(jniRoot, true)
	return rootGroup{name: jniRoot, objects: rr.handleBlocks(rr.loaders.globals, true)}
}

// storage reads an OopStorage, which vmStructs does not describe. It starts with
// its title, which is checked, and an array of blocks. That has its capacity,
// its length and a count of users before the blocks, each of which starts with
// its slots. A free slot is 0.
func (rr *rootReader) storage(name string, storage uint64, title string) rootGroup {
	const slots = 64
	group := rootGroup{name: name}
	array := rr.r.U64(storage + 8)
	capacity, length := rr.r.U64(array), rr.r.U64(array+8)
	ok := rr.r.CString(rr.r.U64(storage), len(title)+1) == title && length <= capacity
	for i := uint64(0); ok && i < length && rr.spend(); i++ {
		group.objects = rr.appendSlots(group.objects, rr.r.U64(array+24+8*i), slots)
	}
	rr.finish(name, ok)
	return group
}

// uncovered lists, for people, the roots that the last walk did not follow.
func (j *jvm) uncovered() []string {
	list := []string{"local variables on thread stacks", "JNI local handles", "constants in compiled code", "handles of agents"}
	if _, ok := j.Symbol(vmHandles); !ok {
		list = append(list, "the JVM's own handles")
	}
	for _, kind := range []struct{ root, text string }{
		{loaderRoot, "some class loaders"}, {threadRoot, "threads"}, {jniRoot, "JNI global handles"}, {vmRoot, "the JVM's own handles"},
	} {
		if j.unread[kind.root] {
			list = append(list, kind.text)
		}
	}
	return list
}

func (j *jvm) loadedClassNames(ctx context.Context) []string {
	rr := j.newRootReader()
	var names []string
	for data := range rr.list(j.loaders.head, j.loaders.next) {
		for klass := range rr.list(data+j.loaders.klasses, j.loaders.klassLink) {
			if ctx.Err() != nil {
				return nil
			}
			names = append(names, j.className(remote.New(j.Memory), klass))
		}
	}
	return names
}
