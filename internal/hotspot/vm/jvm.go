// Package vm is the model of a HotSpot JVM's memory: the layout files declare what
// is looked up in it, and the typed views say what that means. It knows nothing of
// BPF or of records.
//
// The JVM runs while it is read, and its memory is untrusted. A view is only an
// address: it reads through a Reader, whose error the caller checks.
//
// Comments cite files under OpenJDK's src/hotspot/share, or under src/hotspot where
// the path starts with cpu/ or os/.
package vm

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"jvmsight/internal/elffile"
	"jvmsight/internal/hotspot/perfdata"
	"jvmsight/internal/proc"
)

// WordSize is the size of a pointer, and of a HeapWord.
const WordSize = 8

// Library is the code of libjvm.so. Addresses are those in the process.
type Library interface {
	Symbol(name string) (addr, size uint64, ok bool)
	// Text returns a constant string, or "".
	Text(addr uint64) string
	// CallText interprets a small function that returns a constant string.
	CallText(function, argument uint64) string
	Contains(addr uint64) bool
}

// JVM is one HotSpot process. It is not safe for concurrent use.
type JVM struct {
	Memory  io.ReaderAt
	Library Library
	// locations is by entry. It comes from the process's memory, which the process
	// can forge, so JVMs of one library do not share it.
	locations []location
	objects   objectModel
	// knownOffsets is by class and field, for a library without symbols.
	knownOffsets map[string]map[string]uint64
	java         javaModel
	unrelocated  uint64
}

// ErrNotHotSpot is what OpenLibrary returns for any other process.
var ErrNotHotSpot = errors.New("the process is not a HotSpot JVM")

// openJ9Export is a function of OpenJ9's library of the same name.
var openJ9Export = symbol("pre_block")

// OpenLibrary opens the libjvm.so of a process, with the symbols that the layout
// declares and those that have one of the prefixes.
func OpenLibrary(p *proc.Process, images []proc.Image, cache *elffile.Cache, prefixes ...string) (*elffile.Library, error) {
	i := slices.IndexFunc(images, func(image proc.Image) bool { return image.Name == "libjvm.so" })
	if i < 0 {
		return nil, ErrNotHotSpot
	}
	prefixes = append(slices.Clip(prefixes), vmStructsPrefix)
	lib, err := cache.Open(p, images[i], "hotspot", func(name []byte) bool {
		return named[symbolTable][string(name)] != nil ||
			slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(name, []byte(prefix)) })
	})
	if err != nil {
		return nil, err
	}
	if _, _, isOpenJ9 := lib.Symbol(openJ9Export.String()); isOpenJ9 {
		lib.Close()
		return nil, ErrNotHotSpot
	}
	return lib, nil
}

// Open reads a JVM's description of itself. The error is ErrLoading if it is too early.
func Open(mem io.ReaderAt, lib Library) (*JVM, error) {
	j := &JVM{Memory: mem, Library: lib, locations: make([]location, len(declarations)), knownOffsets: map[string]map[string]uint64{}}
	j.java = newJavaModel()
	for name := range named[symbolTable] {
		if addr, size, ok := lib.Symbol(name); ok {
			j.locate(symbolTable, []byte(name), func() location { return location{value: addr, size: uint32(size)} })
		}
	}
	if err := j.readVMStructs(); err != nil {
		return nil, fmt.Errorf("read vmStructs: %w", err)
	}
	if err := j.locateFlags(); err != nil {
		return nil, fmt.Errorf("read flags: %w", err)
	}
	return j, nil
}

// Has reports whether the JVM has all the entries.
func (j *JVM) Has(entries ...Entry) bool { return j.Need(entries...) == nil }

// Need returns a MissingError for the first of the entries that the JVM lacks.
func (j *JVM) Need(entries ...Entry) error {
	for _, e := range entries {
		if j.locations[e.index()].rank == 0 {
			return MissingError(e.index())
		}
	}
	return nil
}

// MissingError names an entry that a JVM lacks.
type MissingError entry

func (e MissingError) Error() string { return "this libjvm.so does not describe " + entry(e).String() }

// Started reports whether the JVM has its second Java thread. By then its flags are
// final, its heap, code cache and counters exist, and no safepoint has happened yet.
func (r *Reader) Started() bool { return r.Load(threadCount) >= 2 }

// Counters opens the counters that jstat shows. It returns nil if there are none.
func (j *JVM) Counters() *perfdata.Counters {
	r := j.Reader()
	if !r.Flag(usePerfData) {
		return nil
	}
	counters, _ := perfdata.Open(j.Memory, r.Load(perfPrologue)) // Nil on failure.
	return counters
}

// Collector names a garbage collector.
type Collector string

// The collectors.
const (
	Serial     Collector = "Serial"
	Parallel   Collector = "Parallel"
	CMS        Collector = "CMS"
	G1         Collector = "G1"
	ZGC        Collector = "ZGC"
	Shenandoah Collector = "Shenandoah"
	Epsilon    Collector = "Epsilon"
)

// ErrUnknownCollector is the reason for what cannot be read without knowing the collector.
var ErrUnknownCollector = errors.New("this JVM's garbage collector is none that jvmsight knows")

// Collector returns the collector that the flags of a started JVM select, or "" for an unknown one.
func (r *Reader) Collector() Collector {
	for _, c := range collectorFlags {
		if r.Flag(c.flag) {
			return c.collector
		}
	}
	if r.Has(generationArray) {
		return Serial // JDK 8 sets no flag when it falls back on it.
	}
	return ""
}
