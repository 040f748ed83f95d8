package kernel

import (
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"jvmsight/internal/elffile"
)

// Program names a function of bpf/jvmsight.c that is loaded only when asked for.
type Program string

// The programs that uprobes run.
const (
	HotSpotProbes    Program = BPFProgOnHotspot
	AllocationProbes Program = BPFProgOnAllocation
	OMRProbes        Program = BPFProgOnOmr
)

// growingMaps are seldom near their limits, and get no entry while the scheduler's locks are held.
var growingMaps = []string{BPFMapThreads, BPFMapSites}

// loader holds the programs that have been loaded, and the maps that they refer to.
type loader struct {
	release release
	cpus    int
	sizes   map[string]uint32 // by a map's name; 0 keeps the size in the C

	mu     sync.Mutex
	loaded ebpf.Collection
}

// load adds programs and the maps that they are the first to use. It uses up spec.
func (l *loader) load(spec *ebpf.CollectionSpec, names ...string) error {
	programs, used := map[string]*ebpf.ProgramSpec{}, map[string]*ebpf.MapSpec{}
	for _, name := range names {
		program := spec.Programs[name]
		if program == nil {
			return fmt.Errorf("there is no program %q", name)
		}
		programs[name] = program
		if program.Type == ebpf.Kprobe && l.release.hasMultiLink() {
			program.AttachType = ebpf.AttachTraceUprobeMulti
		}
		for _, ins := range program.Instructions {
			if ins.IsLoadFromMap() {
				used[ins.Reference()] = spec.Maps[ins.Reference()]
			}
		}
	}
	existing := map[string]*ebpf.Map{}
	for name, m := range used {
		if l.sizes[name] != 0 {
			m.MaxEntries = l.sizes[name]
		}
		if slices.Contains(growingMaps, name) && l.release.allocatesAnywhere() {
			m.Flags |= unix.BPF_F_NO_PREALLOC
		}
		if l.loaded.Maps[name] != nil {
			existing[name] = l.loaded.Maps[name]
		}
	}
	err := errors.Join(spec.Variables[BPFVarCpuCount].Set(uint32(l.cpus)), spec.Variables[BPFVarPcOffset].Set(elffile.PC().Reg))
	if err != nil {
		return err
	}
	spec.Programs, spec.Maps = programs, used
	maps.DeleteFunc(spec.Variables, func(_ string, v *ebpf.VariableSpec) bool {
		return used[v.SectionName] == nil || existing[v.SectionName] != nil
	})
	added, err := ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{MapReplacements: existing})
	if err != nil {
		return err
	}
	defer added.Close() // It is left with duplicates of the existing maps.
	for name := range spec.Programs {
		l.loaded.Programs[name] = added.DetachProgram(name)
	}
	for name := range used {
		if existing[name] == nil {
			l.loaded.Maps[name] = added.DetachMap(name)
		}
	}
	return nil
}

// program returns a program and one of its maps, and loads them at the first call.
func (l *loader) program(name, mapName string) (*ebpf.Program, *ebpf.Map, error) {
	loaded, err := l.require(nil, name)
	return loaded.Programs[name], loaded.Maps[mapName], err
}

// require loads the programs that have not been, and returns all that is loaded. The sizes
// are for the maps that this creates.
func (l *loader) require(sizes map[string]uint32, names ...string) (ebpf.Collection, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return l.loaded.Programs[name] != nil })
	if len(names) > 0 {
		defer debug.FreeOSMemory() // Loading reads the kernel's type information, which is large.
		spec, err := LoadBPF()
		if err != nil {
			return ebpf.Collection{}, err
		}
		for name, size := range sizes {
			if l.loaded.Maps[name] == nil {
				l.sizes[name] = max(l.sizes[name], size)
			}
		}
		if err := l.load(spec, names...); err != nil {
			return ebpf.Collection{}, explain(err, l.release)
		}
	}
	return ebpf.Collection{Programs: maps.Clone(l.loaded.Programs), Maps: maps.Clone(l.loaded.Maps)}, nil
}

func (l *loader) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.loaded.Close()
}
