package hotspot

import (
	"io"
	"strings"

	"jvmsight/internal/hotspot/oops"
	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/remote"
)

const (
	maxModuleSteps    = 8192 // classes looked at in one batch of events
	maxKnownPackages  = 4096
	moduleEntryName   = 16
	packageEntryAfter = 8 // InstanceKlass::_package_entry follows _annotations
)

// packageLayouts are those of PackageEntry, which is not in vmStructs. It was a
// hash table's entry on JDK 11 and 17, and is not from 21 on.
var packageLayouts = []struct{ name, module uint64 }{{16, 24}, {0, 8}}

// modules finds a class's module through any class of the same loader and
// package, since a USDT probe gives the loader and not the class.
type modules struct {
	mem     io.ReaderAt
	objects *oops.Decoder

	klasses, next, layoutHelper, packageEntry uint64

	known map[loadedPackage]string
	steps int
}

type loadedPackage struct {
	loaderData uint64
	name       string
}

// newModules returns nil for a JVM that has no modules.
func newModules(mem io.ReaderAt, table *vmstructs.Table, objects *oops.Decoder) *modules {
	f := fields{table: table}
	m := &modules{
		mem: mem, objects: objects, known: map[loadedPackage]string{},
		klasses:      uint64(f.offset("ClassLoaderData::_klasses")),
		next:         uint64(f.offset("Klass::_next_link")),
		layoutHelper: uint64(f.offset("Klass::_layout_helper")),
		packageEntry: uint64(f.offset("InstanceKlass::_annotations")) + packageEntryAfter,
	}
	if f.err != nil || objects == nil {
		return nil
	}
	return m
}

// endBatch forgets everything after an unloading, which frees loaders' addresses.
func (m *modules) endBatch(unloading bool) {
	if m == nil {
		return
	}
	if m.steps = 0; unloading || len(m.known) > maxKnownPackages {
		clear(m.known)
	}
}

// of returns the module of a class that was just loaded, whose name has
// slashes. It is "" for an unnamed module and for one that cannot be read.
func (m *modules) of(loaderData uint64, class string) string {
	want := loadedPackage{loaderData, packageOf(class)}
	if m == nil || want.name == "" {
		return ""
	}
	if _, ok := m.known[want]; !ok {
		m.search(want)
	}
	return m.known[want]
}

// search goes through a loader's classes, newest first, and notes each package
// on the way.
func (m *modules) search(want loadedPackage) {
	r, seen := remote.New(remote.Cached(m.mem)), map[uint64]bool{0: true}
	for klass := r.U64(want.loaderData + m.klasses); klass != 0 && m.steps < maxModuleSteps; klass = r.U64(klass + m.next) {
		m.steps++
		if isInstance := int32(r.U32(klass+m.layoutHelper)) > 0; !isInstance {
			continue
		}
		entry := r.U64(klass + m.packageEntry)
		if seen[entry] {
			continue
		}
		seen[entry] = true
		name := packageOf(m.objects.KlassName(r, klass))
		m.known[loadedPackage{want.loaderData, name}] = m.moduleOf(r, entry, name)
		if name == want.name {
			return
		}
	}
}

// moduleOf trusts the layout in which entry has the package's name.
func (m *modules) moduleOf(r *remote.Reader, entry uint64, name string) string {
	defer r.Reset()
	for _, layout := range packageLayouts {
		r.Reset()
		if name == "" || m.objects.Symbol(r, r.U64(entry+layout.name)) != name {
			continue
		}
		if symbol := r.U64(r.U64(entry+layout.module) + moduleEntryName); symbol != 0 {
			return m.objects.Symbol(r, symbol)
		}
	}
	return ""
}

func packageOf(class string) string { return class[:max(strings.LastIndexByte(class, '/'), 0)] }
