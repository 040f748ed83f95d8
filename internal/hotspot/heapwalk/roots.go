package heapwalk

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"jvmsight/internal/hotspot/vm"
)

// The kinds of root, as they start a chain.
const (
	loaderRoot = "class loader data"
	threadRoot = "thread"
	jniRoot    = "JNI global handle"
	vmRoot     = "JVM global handle"
	localRoot  = "local variable in "
)

// One pass over the JVM's lists, which are nested and could be circular, may read
// maxRootBytes. Each read counts as readOverhead bytes more.
const maxRootBytes, readOverhead = 256 << 20, 128

var errRootsTooLong = errors.New("the JVM's lists of classes and handles are too long, or circular")

// limitedMemory fails once more than maxRootBytes have been read from it.
type limitedMemory struct {
	mem   io.ReaderAt
	bytes int
}

func (m *limitedMemory) ReadAt(p []byte, addr int64) (int, error) {
	m.bytes += len(p) + readOverhead
	if m.bytes > maxRootBytes {
		return 0, errRootsTooLong
	}
	return m.mem.ReadAt(p, addr)
}

// roots reads lists that change under it, so one that cannot be followed to its end
// is noted and the others go on.
func (j *jvm) roots() ([]rootGroup, error) {
	mem := &limitedMemory{mem: j.ReaderAt}
	r := j.r.ReaderOf(mem)
	finish := func(kind string) {
		j.unread[kind] = r.Err() != nil
		r.Resume()
	}
	var groups []rootGroup
	for data := range r.Loaders() {
		loader := j.collectable(data.Loader(r))
		groups = append(groups, rootGroup{loaderRoot, data.Objects(r), loader, data})
	}
	if len(groups) == 0 {
		return nil, cmp.Or(r.Err(), errors.New("the JVM has no class loader yet"))
	}
	finish(loaderRoot)
	threads := slices.Collect(r.JavaThreads())
	finish(threadRoot)
	groups = append(groups, rootGroup{name: threadRoot, objects: threadObjects(r, threads)})
	groups = append(groups, rootGroup{name: jniRoot, objects: r.JNIGlobals()})
	finish(jniRoot)
	if r.Has(vm.VMGlobalsStorage) {
		groups = append(groups, rootGroup{name: vmRoot, objects: r.VMGlobals()})
		finish(vmRoot)
	}
	if mem.bytes > maxRootBytes {
		return nil, errRootsTooLong
	}
	return groups, r.Missing()
}

// collectable returns a class loader, or 0 for one of the JDK's own, which are never collected.
func (j *jvm) collectable(loader vm.Oop) vm.Oop {
	if loader == 0 {
		return 0
	}
	c := j.classAt(loader.Klass(j.reader()))
	if c != nil && (strings.HasPrefix(c.name, "jdk.internal.loader.ClassLoaders$") || strings.HasPrefix(c.name, "sun.misc.Launcher$")) {
		return 0
	}
	return loader
}

func threadObjects(r *vm.Reader, threads []vm.JavaThread) (objects []vm.Oop) {
	for _, thread := range threads {
		objects = append(objects, thread.Object(r))
		if r.Has(vm.ThreadMounted) {
			objects = append(objects, r.Object(uint64(thread.Thread), vm.ThreadMounted))
		}
		r.Resume() // It may have ended.
	}
	return objects
}

func localRoots(byMethod map[string][]vm.Oop) (groups []rootGroup) {
	for _, method := range slices.Sorted(maps.Keys(byMethod)) {
		groups = append(groups, rootGroup{name: localRoot + method, objects: byMethod[method]})
	}
	return groups
}

// uncovered lists, for people, the roots that the last walk did not follow.
func (j *jvm) uncovered(locals bool) []string {
	list := []string{"local variables on thread stacks", "JNI local handles", "constants in compiled code", "handles of agents"}
	if locals {
		list[0] = "local variables on thread stacks that were running or are in the heap"
	}
	if !j.r.Has(vm.VMGlobalsStorage) {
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

func (j *jvm) loadedClassNames(ctx context.Context) (names []string) {
	list := j.r.ReaderOf(&limitedMemory{mem: j.ReaderAt})
	for k := range list.Klasses() {
		if ctx.Err() != nil {
			return nil
		}
		names = append(names, vm.SourceName(k.Name(j.reader())))
	}
	j.reader().Fail(list.Missing())
	return names
}
