package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Cgroup is the control groups of a process, version 1 or 2.
// Its methods may be called concurrently.
type Cgroup struct {
	Container string // the full id, or "" outside a container
	Pod       string // the Kubernetes pod's uid, or ""

	process *Process

	mu         sync.Mutex
	membership string // /proc/PID/cgroup when groups was resolved
	groups     groups
}

// Limits is what a process may use.
type Limits struct {
	Cores       float64 // the least of every quota above it, its cpuset or affinity, and the online CPUs
	MemoryBytes int64   // the least of every limit above it; 0 if there is none
	// UnreclaimableBytes is what the group with that limit holds, apart from caches; 0 if unknown.
	UnreclaimableBytes int64
}

// Cgroup finds the process's cgroups. Container and Pod are as of this call.
func (p *Process) Cgroup() (*Cgroup, error) {
	c := &Cgroup{process: p}
	if err := c.Locate(); err != nil {
		return nil, err
	}
	c.Container, c.Pod = c.groups.container, c.groups.pod
	return c, nil
}

// Locate resolves the groups again if the process has moved. With cgroup v1, one
// that is exiting only seems to have: it shows as a member of the root (proc_cgroup_show).
func (c *Cgroup) Locate() error {
	membership, err := readKernelFile(c.process.path("cgroup"))
	if err != nil {
		return wrap(c.process.PID, "read cgroup of", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if membership != c.membership && (c.membership == "" || !c.process.exiting()) {
		resolved, err := resolveGroups(c.process)
		if err != nil {
			return wrap(c.process.PID, "read cgroup of", err)
		}
		c.membership, c.groups = membership, resolved
	}
	return nil
}

func (c *Cgroup) located() groups {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.groups
}

// Limits reads the limits as they are now, of the groups where the process was last
// located. It fails, rather than report no limit, if the groups are not mounted.
func (c *Cgroup) Limits(files *ControlFiles) (Limits, error) {
	pid := c.process.PID
	// The kernel has already cut this mask down to the cpuset and the online CPUs.
	allowed := unix.NewCPUSet(maxCPUs)
	if err := unix.SchedGetaffinityDynamic(pid, allowed); err != nil {
		return Limits{}, wrap(pid, "read affinity of", err)
	}
	limits, err := c.located().limits(files, allowed.Count())
	return limits, wrap(pid, "read limits of", err)
}

// maxCPUs is the largest NR_CPUS that a kernel can be built with.
const maxCPUs = 8192

func (g groups) limits(files *ControlFiles, cpus int) (Limits, error) {
	if g.err != nil {
		return Limits{}, g.err
	}
	limits := Limits{Cores: float64(cpus)}
	for _, dir := range g.cpu.dirs {
		cores, err := files.quota(dir, g.cpu.unified)
		if err != nil {
			return Limits{}, err
		}
		if cores > 0 {
			limits.Cores = min(limits.Cores, cores)
		}
	}
	name := "memory.limit_in_bytes"
	if g.memory.unified {
		name = "memory.max"
	}
	for _, dir := range g.memory.dirs {
		values, err := files.limit(dir, name)
		if err != nil {
			return Limits{}, err
		}
		if len(values) > 0 && (limits.MemoryBytes == 0 || values[0] < limits.MemoryBytes) {
			limits.MemoryBytes, limits.UnreclaimableBytes = values[0], files.unreclaimable(dir, g.memory.unified)
		}
	}
	return limits, nil
}

// unreclaimable sums the lines of memory.stat that the kernel cannot free without swap. It gives 0 on failure.
func (c *ControlFiles) unreclaimable(dir string, unified bool) (bytes int64) {
	names := []string{"total_rss", "total_shmem"}
	if unified {
		names = []string{"anon", "shmem", "kernel_stack", "pagetables", "sock", "slab_unreclaimable"}
	}
	data, _ := c.read(dir, "memory.stat")
	for line := range strings.Lines(data) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if n, err := strconv.ParseInt(value, 10, 64); err == nil && slices.Contains(names, name) {
			bytes += n
		}
	}
	return bytes
}

// quota gives one group's CPU quota in cores, or 0 if it has none.
func (c *ControlFiles) quota(dir string, unified bool) (float64, error) {
	names := []string{"cpu.cfs_quota_us", "cpu.cfs_period_us"}
	if unified {
		names = []string{"cpu.max"}
	}
	var values []int64
	for _, name := range names {
		more, err := c.limit(dir, name)
		if len(more) == 0 {
			return 0, err
		}
		values = append(values, more...)
	}
	if len(values) != 2 || values[1] == 0 {
		return 0, fmt.Errorf("malformed CPU quota in %q", dir)
	}
	return float64(values[0]) / float64(values[1]), nil
}

// limit gives the numbers in a control file, or none if it sets no limit.
// The file is absent at the root, and where its controller is not enabled.
func (c *ControlFiles) limit(dir, name string) ([]int64, error) {
	data, err := c.read(dir, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var values []int64
	for field := range strings.FieldsSeq(data) {
		if field == "max" {
			return nil, nil
		}
		n, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		// Version 1 spells no quota -1, and no memory limit as nearly 2^63.
		if n < 0 || n >= 1<<62 {
			return nil, nil
		}
		values = append(values, n)
	}
	return values, nil
}
