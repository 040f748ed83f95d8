// Package inspect takes one look at a process, for the commands memory and threads.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sort"
	"strings"
	"time"

	"jvmsight/internal/elffile"
	"jvmsight/internal/hotspot/areas"
	"jvmsight/internal/hotspot/heapwalk"
	"jvmsight/internal/hotspot/pools"
	"jvmsight/internal/hotspot/stacks"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/resident"
)

// Options says how deep to look.
type Options struct {
	// Heap asks for a walk of the Java heap, with the options in Walk.
	Heap bool
	Walk heapwalk.Options
}

// Memory inspects the process pid. It loads no BPF, and makes no page resident. If ctx ends during a walk, the record has
// what was counted until then, as an estimate. An error is one line with the
// cause and the fix.
func Memory(ctx context.Context, pid int, o Options) (*record.Memory, error) {
	p, err := proc.Open(pid)
	if errors.Is(err, proc.ErrNotFound) {
		return nil, fmt.Errorf("%w; jvmsight ps lists the JVMs", err)
	}
	if err != nil {
		return nil, err
	}
	defer p.Close()
	if err := p.CheckAccess(); err != nil {
		return nil, fmt.Errorf("pid %d: %w", pid, err)
	}
	m, err := inspect(ctx, p, o)
	switch {
	case p.Exited():
		return nil, fmt.Errorf("pid %d ended while its memory was being read", pid)
	case errors.Is(err, proc.ErrNotFound), err == nil && m.ResidentBytes == 0:
		return nil, fmt.Errorf("pid %d has no memory to read: it is ending, or is a kernel thread", pid)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("not permitted to read the memory of pid %d: run jvmsight as root, with sudo", pid)
	}
	return m, err
}

func inspect(ctx context.Context, p *proc.Process, o Options) (*record.Memory, error) {
	pages, err := p.Pages()
	if err != nil {
		return nil, err
	}
	defer pages.Close()
	m := &record.Memory{Consistent: true, LimitBytes: limit(p)}
	var known []resident.Area
	var jvm *vm.JVM
	library, err := openLibrary(p)
	if err == nil {
		defer library.Close()
		jvm, err = vm.Open(pages, library)
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	case err != nil && o.Heap:
		return nil, fmt.Errorf("cannot walk the heap of pid %d: %w; leave out --heap and --holders", p.PID, err)
	case err != nil:
		m.Notes = append(m.Notes, fmt.Sprintf("Categories come from mappings alone: %v.", err))
	default:
		if caveat := jvm.Reader().Caveat(); caveat != "" {
			m.Notes = append(m.Notes, caveat+".")
		}
		m.Buffers = pools.Buffers(jvm, new(vm.BufferCounters))
		var missing []string
		known, missing = areas.Find(jvm)
		if len(missing) > 0 {
			m.Notes = append(m.Notes, "This JVM does not say where these are, so they count as unattributed: "+strings.Join(missing, ", ")+".")
		}
	}
	m.ResidentBytes, m.Categories, err = resident.Divide(pages.Mappings, known, pages)
	if err != nil {
		return nil, err
	}
	m.MallocFreeBytes = resident.MallocFree(pages.Mappings, pages)
	if o.Heap {
		// Without an unwinder the result lists all local variables as not followed.
		if unwinder, err := stacks.New(jvm, nil); err == nil {
			o.Walk.Locals = unwinder.Locals
		}
		o.Walk.InFile = func(addr uint64) bool { return inFile(pages.Mappings, addr) }
		result, err := heapwalk.Walk(ctx, jvm, o.Walk)
		if err != nil {
			return nil, err
		}
		m.Histogram, m.HeldClass, m.Holders, m.UncoveredRoots = result.Histogram, result.Class, result.Holders, result.Uncovered
		m.Suspects, m.ReachableNativeBytes = result.Suspects, result.NativeBytes
		m.Consistent, m.Estimate = result.Estimate == "", result.Estimate
	}
	m.Meta = record.Meta{Type: record.TypeMemory, Time: time.Now(), PID: p.PID}
	return m, nil
}

func inFile(mappings []proc.Mapping, addr uint64) bool {
	i := sort.Search(len(mappings), func(i int) bool { return mappings[i].End > addr })
	return i < len(mappings) && mappings[i].Start <= addr && mappings[i].Inode != 0
}

func openLibrary(p *proc.Process) (*elffile.Library, error) {
	images, err := p.Images()
	if err != nil {
		return nil, err
	}
	return vm.OpenLibrary(p, images, new(elffile.Cache))
}

// limit is the cgroup's, or nil if it has none or cannot be seen.
func limit(p *proc.Process) *int64 {
	cgroup, err := p.Cgroup()
	if err != nil {
		return nil
	}
	limits, err := cgroup.Limits(new(proc.ControlFiles))
	if err != nil || limits.MemoryBytes == 0 {
		return nil
	}
	return &limits.MemoryBytes
}
