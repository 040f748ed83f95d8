package proc

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Host is one measurement of the whole machine.
type Host struct {
	Busy           time.Duration // user, nice, system, irq and softirq time since boot
	CPUs           int           // online
	FreeBytes      int64
	AvailableBytes int64
}

// ReadHost reads the machine's CPU time and free memory.
func ReadHost() (Host, error) {
	host, err := readHost(procfs.DefaultMountPoint)
	if err != nil {
		return Host{}, fmt.Errorf("read host: %w", err)
	}
	return host, nil
}

func readHost(mountPoint string) (Host, error) {
	fs, err := procfs.NewFS(mountPoint)
	if err != nil {
		return Host{}, err
	}
	stat, err := fs.Stat()
	if err != nil {
		return Host{}, err
	}
	memory, err := fs.Meminfo()
	if err != nil {
		return Host{}, err
	}
	if memory.MemFreeBytes == nil || memory.MemAvailableBytes == nil {
		return Host{}, fmt.Errorf("%s/meminfo lacks MemFree or MemAvailable", mountPoint)
	}
	cpu := stat.CPUTotal
	seconds := cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ
	return Host{
		Busy:           time.Duration(math.Round(seconds/tick.Seconds())) * tick,
		CPUs:           len(stat.CPU),
		FreeBytes:      int64(*memory.MemFreeBytes),
		AvailableBytes: int64(*memory.MemAvailableBytes),
	}, nil
}

// PIDs lists the processes of our PID namespace in ascending order.
func PIDs() ([]int, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	pids := make([]int, len(all))
	for i, p := range all {
		pids[i] = p.PID
	}
	slices.Sort(pids)
	return pids, nil
}

// InInitialPIDNamespace reports whether our pids are the kernel's own.
func InInitialPIDNamespace() bool {
	const initialInode = 0xEFFFFFFC // PROC_PID_INIT_INO
	var stat unix.Stat_t
	return unix.Stat("/proc/self/ns/pid", &stat) == nil && stat.Ino == initialInode
}
