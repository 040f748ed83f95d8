package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/testenv"
)

const cgroupRoot = "/sys/fs/cgroup"

// QuotaPeriod is the period over which a Cgroup's quota applies.
const QuotaPeriod = 100 * time.Millisecond

// Cgroup is a cgroup with the cpu and memory controllers, of whichever version
// the machine has them in.
type Cgroup struct {
	// V2 says that the machine has the unified hierarchy.
	V2 bool

	t                  testing.TB
	cpu, usage, memory string
}

// NewCgroup makes a cgroup without limits. When the test ends, what is still in
// it is moved out and it is removed.
func NewCgroup(t testing.TB) *Cgroup {
	t.Helper()
	testenv.NeedRoot(t)
	parent := &Cgroup{t: t, cpu: cgroupRoot, usage: cgroupRoot, memory: cgroupRoot}
	if _, err := os.Stat(cgroupRoot + "/cgroup.controllers"); err == nil {
		// Only the root may have both processes and children with controllers.
		parent.V2 = true
	} else {
		parent.cpu, parent.usage, parent.memory = ownCgroup(t, "cpu"), ownCgroup(t, "cpuacct"), ownCgroup(t, "memory")
	}
	return parent.Child(fmt.Sprintf("jvmsight-e2e-%d-%d", os.Getpid(), time.Now().UnixNano()))
}

func ownCgroup(t testing.TB, controller string) string {
	t.Helper()
	list, err := os.ReadFile("/proc/self/cgroup")
	Must(t, err)
	m := regexp.MustCompile(`(?m)^\d+:(?:\w+,)*` + controller + `(?:,\w+)*:(.*)$`).FindSubmatch(list)
	if m == nil {
		testenv.Skip(t, "needs the cgroup controller "+controller)
	}
	// Controllers that share a hierarchy are links to one directory.
	dir, err := filepath.EvalSymlinks(filepath.Join(cgroupRoot, controller, string(m[1])))
	Must(t, err)
	return dir
}

// Child makes a cgroup below c, which must hold no process.
func (c *Cgroup) Child(name string) *Cgroup {
	c.t.Helper()
	if c.V2 {
		c.write(c.cpu, "cgroup.subtree_control", "+cpu +memory")
	}
	child := &Cgroup{t: c.t, V2: c.V2, cpu: c.cpu + "/" + name, usage: c.usage + "/" + name, memory: c.memory + "/" + name}
	for _, dir := range child.dirs() {
		Must(c.t, os.Mkdir(dir, 0o755))
		c.t.Cleanup(func() { c.remove(dir) })
	}
	return child
}

func (c *Cgroup) remove(dir string) {
	refuge := filepath.Dir(dir)
	if c.V2 {
		refuge = cgroupRoot
	}
	Eventually(c.t, "the removal of "+dir, func() bool {
		pids, _ := os.ReadFile(dir + "/cgroup.procs")
		for pid := range strings.FieldsSeq(string(pids)) {
			_ = os.WriteFile(refuge+"/cgroup.procs", []byte(pid), 0) // It may have exited.
		}
		return os.Remove(dir) == nil
	})
}

func (c *Cgroup) dirs() []string { return slices.Compact([]string{c.cpu, c.usage, c.memory}) }

// Add moves a process into the cgroup.
func (c *Cgroup) Add(pid int) {
	c.t.Helper()
	for _, dir := range c.dirs() {
		c.write(dir, "cgroup.procs", strconv.Itoa(pid))
	}
}

// Wrap returns a command, for Options.Wrap, that execs the rest of its arguments
// in the cgroup.
func (c *Cgroup) Wrap() []string {
	script := ""
	for _, dir := range c.dirs() {
		script += fmt.Sprintf("echo $$ >'%s/cgroup.procs' && ", dir)
	}
	return []string{"sh", "-c", script + `exec "$@"`, "sh"}
}

// SetQuota limits the cgroup to a number of cores, or with 0 lifts the limit.
func (c *Cgroup) SetQuota(cores float64) {
	c.t.Helper()
	period := QuotaPeriod.Microseconds()
	quota := strconv.Itoa(int(cores*float64(period) + 0.5))
	switch {
	case c.V2 && cores == 0:
		c.write(c.cpu, "cpu.max", "max")
	case c.V2:
		c.write(c.cpu, "cpu.max", fmt.Sprint(quota, " ", period))
	case cores == 0:
		c.write(c.cpu, "cpu.cfs_quota_us", "-1")
	default:
		c.write(c.cpu, "cpu.cfs_period_us", fmt.Sprint(period))
		c.write(c.cpu, "cpu.cfs_quota_us", quota)
	}
}

// Favour gives the cgroup the greatest weight, so that other work on the machine
// keeps it from a CPU as little as can be.
func (c *Cgroup) Favour() {
	c.t.Helper()
	if c.V2 {
		c.write(c.cpu, "cpu.weight", "10000")
	} else {
		c.write(c.cpu, "cpu.shares", "102400")
	}
}

// SetMemoryLimit limits the cgroup's memory.
func (c *Cgroup) SetMemoryLimit(bytes int64) {
	c.t.Helper()
	file := "memory.limit_in_bytes"
	if c.V2 {
		file = "memory.max"
	}
	c.write(c.memory, file, fmt.Sprint(bytes))
}

// CPUTime returns the CPU time that the kernel has charged to the cgroup. Unlike a
// process's clock, it includes the last microseconds of a thread that exits.
func (c *Cgroup) CPUTime() time.Duration {
	c.t.Helper()
	file, format, unit := "cpuacct.usage", "%d", time.Nanosecond
	if c.V2 {
		file, format, unit = "cpu.stat", "usage_usec %d", time.Microsecond
	}
	text, err := os.ReadFile(filepath.Join(c.usage, file))
	Must(c.t, err)
	var n time.Duration
	_, err = fmt.Sscanf(string(text), format, &n)
	Must(c.t, err)
	return n * unit
}

func (c *Cgroup) write(dir, file, value string) {
	c.t.Helper()
	Must(c.t, os.WriteFile(filepath.Join(dir, file), []byte(value), 0))
}

// Favour moves the process, for the rest of the test, into a FavouredCgroup of its
// own. Two processes in one would compete for it thread by thread.
func (p *Process) Favour() {
	p.t.Helper()
	FavouredCgroup(p.t).Add(p.PID)
}

// FavouredCgroup is for scenes whose figures a busy machine would otherwise change.
func FavouredCgroup(t testing.TB) *Cgroup {
	t.Helper()
	cgroup := NewCgroup(t)
	cgroup.Favour()
	return cgroup
}

// Freeze moves the process into a cgroup of its own and freezes that, until thaw is
// called or the test ends.
func (p *Process) Freeze() (thaw func()) {
	p.t.Helper()
	c := NewCgroup(p.t)
	dir, file, frozen, thawed := c.cpu, "cgroup.freeze", "1", "0"
	if !c.V2 {
		dir, file, frozen, thawed = filepath.Join(ownCgroup(p.t, "freezer"), filepath.Base(c.cpu)), "freezer.state", "FROZEN", "THAWED"
		Must(p.t, os.Mkdir(dir, 0o755))
		p.t.Cleanup(func() { c.remove(dir) })
	}
	c.write(dir, "cgroup.procs", strconv.Itoa(p.PID))
	c.write(dir, file, frozen)
	thaw = func() { c.write(dir, file, thawed) }
	p.t.Cleanup(thaw)
	return thaw
}

// ForbidSwap makes the memory limit one that the kernel can only keep by killing.
func (c *Cgroup) ForbidSwap() {
	c.t.Helper()
	if !c.V2 {
		c.write(c.memory, "memory.swappiness", "0")
	} else if _, err := os.Stat(c.memory + "/memory.swap.max"); err == nil {
		c.write(c.memory, "memory.swap.max", "0")
	}
}
