package probes

import (
	"strings"

	"jvmsight/internal/hotspot/vm"
)

const (
	maxModuleSteps = 8192 // classes looked at in one batch of events
	maxPackages    = 4096
)

// modules finds a class's module through any class of the same loader and
// package, since a USDT probe gives the loader and not the class.
type modules struct {
	known map[loadedPackage]string
	steps int
}

type loadedPackage struct {
	loaderData uint64
	name       string
}

// of returns the module of a class that was just loaded, whose name has
// slashes. It is "" for an unnamed module and for one that cannot be read.
func (m *modules) of(jvm *vm.JVM, loaderData uint64, class string) string {
	want := loadedPackage{loaderData, packageOf(class)}
	// JDK 8, which has no modules, does not describe a loader's classes either.
	if _, known := m.known[want]; !known && want.name != "" && jvm.Has(vm.LoaderDataKlasses) {
		m.search(jvm.CachedReader(), want)
	}
	return m.known[want]
}

// search goes through a loader's classes, newest first, and notes each package on the way.
func (m *modules) search(r *vm.Reader, want loadedPackage) {
	seen := map[vm.Package]bool{0: true}
	for addr := range r.List(r.Get(want.loaderData, vm.LoaderDataKlasses), r.Offset(vm.KlassNext), maxModuleSteps-m.steps) {
		m.steps++
		klass := vm.Klass(addr)
		if !klass.IsInstance(r) || seen[klass.Package(r)] {
			continue
		}
		entry, name := klass.Package(r), packageOf(klass.InternalName(r))
		seen[entry] = true
		m.known[loadedPackage{want.loaderData, name}] = entry.Module(r, name)
		if name == want.name {
			return
		}
	}
}

func packageOf(class string) string { return class[:max(strings.LastIndexByte(class, '/'), 0)] }
