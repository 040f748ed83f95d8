package native

import (
	"bytes"
	"math/bits"
	"slices"
	"sort"
	"time"

	"jvmsight/internal/proc"
)

const (
	// A pc in no mapping has the mappings read again, at least minWait after the
	// last time. The wait doubles while that explains nothing.
	minWait = 50 * time.Millisecond
	// maxAge is how long a library that was unloaded can lend its names to another in its place.
	maxAge = 5 * time.Second
	// readShare keeps the reading of mappings to one part in so many of the time.
	readShare = 50
	// idleShare is the same while no library has gone. Each thread adds two mappings.
	idleShare    = 5000
	maxLibraries = 512      // open for one process
	maxVDSO      = 64 << 10 // bytes
)

// mapping is a range of code. Generated code has no library.
type mapping struct {
	proc.Mapping
	library *library
	symbols *library // nil until a pc is found here
}

// addressSpace follows the executable mappings of a process. It opens their files
// at once, so that the last samples of a process can be read after it has exited.
type addressSpace struct {
	process  *proc.Process
	files    *Files
	now      func() time.Time
	mappings []mapping
	// addressMask clears the bits of a pointer that arm64 uses for its signature.
	addressMask uint64
	read        time.Time
	checked     time.Time     // for libraries that have gone
	cost        time.Duration // of the last reading
	backoff     time.Duration
	closed      bool
}

// find returns the mapping that holds addr, or nil, and whether any mapping has gone.
// certain says that addr was executed, whereas a return address may be garbage.
func (a *addressSpace) find(addr uint64, certain bool) (m *mapping, changed bool) {
	m = a.lookup(addr)
	if m != nil {
		return m, false
	}
	wait := minWait
	if !certain {
		wait += a.backoff
	}
	if !a.due(wait) {
		return nil, false
	}
	changed = a.refresh()
	m = a.lookup(addr)
	if m == nil {
		a.backoff = min(2*a.backoff+minWait, maxAge)
	} else {
		a.backoff = 0
	}
	return m, changed
}

func (a *addressSpace) lookup(addr uint64) *mapping {
	i := sort.Search(len(a.mappings), func(i int) bool { return a.mappings[i].End > addr })
	if i == len(a.mappings) || a.mappings[i].Start > addr {
		return nil
	}
	return &a.mappings[i]
}

func (a *addressSpace) due(wait time.Duration) bool {
	return !a.closed && a.now().Sub(a.read) >= max(wait, readShare*a.cost)
}

// refreshIfOld reports whether a mapping has gone.
func (a *addressSpace) refreshIfOld() bool {
	now := a.now()
	if !a.due(maxAge) || now.Sub(a.checked) < maxAge {
		return false
	}
	a.checked = now
	gone := func(m mapping) bool { return m.library != nil && m.Inode != 0 && !a.process.StillMaps(m.Mapping) }
	return (now.Sub(a.read) >= idleShare*a.cost || slices.ContainsFunc(a.mappings, gone)) && a.refresh()
}

// refresh reads the mappings and reports whether any has gone. If they cannot be read, the old ones stay.
func (a *addressSpace) refresh() bool {
	a.read = a.now()
	found, err := a.process.CodeMappings()
	a.cost = min(a.now().Sub(a.read), maxAge/readShare)
	if err != nil || len(found) == 0 || a.process.Exited() {
		return false
	}
	old := make(map[proc.Mapping]mapping, len(a.mappings))
	for _, m := range a.mappings {
		if m.library != nil {
			old[m.Mapping] = m
		}
	}
	a.mappings = make([]mapping, len(found))
	opened := 0
	for i, m := range found {
		kept, ok := old[m]
		delete(old, m)
		if !ok {
			kept = mapping{Mapping: m, library: a.open(m, opened < maxLibraries)}
		}
		if kept.library != nil {
			opened++
		}
		a.mappings[i] = kept
	}
	// The vdso and the libraries are in the upper half of the addresses that a process can have.
	a.addressMask = 1<<bits.Len64(found[len(found)-1].End-1) - 1
	for _, m := range old {
		a.release(m)
	}
	return len(old) > 0
}

// open returns nil for generated code. A file that cannot be read still gives its name to frames.
func (a *addressSpace) open(m proc.Mapping, read bool) *library {
	if m.Path == "[vdso]" {
		image := make([]byte, min(m.End-m.Start, maxVDSO))
		n, _ := a.process.Memory().ReadAt(image, int64(m.Start)) // A short image has no symbols.
		return newLibrary("vdso", bytes.NewReader(image[:n]), int64(n))
	}
	if m.Inode == 0 || m.Write { // A code cache on huge pages has an inode.
		return nil
	}
	return a.files.open(a.process, m, read)
}

func (a *addressSpace) release(m mapping) {
	if m.library != nil {
		a.files.release(m.library)
	}
	if m.symbols != nil && m.symbols != m.library {
		a.files.release(m.symbols)
	}
}

func (a *addressSpace) close() {
	for _, m := range a.mappings {
		a.release(m)
	}
	a.mappings, a.closed = nil, true
}
