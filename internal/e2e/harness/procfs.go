package harness

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// PinToOneCPU moves every thread of a process to the first CPU that the test may use.
func PinToOneCPU(t *testing.T, pid int) {
	t.Helper()
	var allowed, one unix.CPUSet
	Must(t, unix.SchedGetaffinity(0, &allowed))
	for cpu := 0; one.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	for _, tid := range TaskIDs(t, pid) {
		if err := unix.SchedSetaffinity(tid, &one); err != nil && !errors.Is(err, unix.ESRCH) {
			t.Fatal(err)
		}
	}
}

func TaskIDs(t *testing.T, pid int) (tids []int) {
	t.Helper()
	tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	Must(t, err)
	for _, task := range tasks {
		tid, err := strconv.Atoi(task.Name())
		Must(t, err)
		tids = append(tids, tid)
	}
	return tids
}

// Tick is the unit of the times in /proc.
const Tick = 10 * time.Millisecond

// HostBusy sums user, nice, system, irq and softirq time, and counts online CPUs.
func HostBusy(t *testing.T) (busy time.Duration, cpus int) {
	t.Helper()
	stat := FileText(t, "/proc/stat")
	var user, nice, system, idle, iowait, irq, softirq time.Duration
	_, err := fmt.Sscanf(stat, "cpu %d %d %d %d %d %d %d", &user, &nice, &system, &idle, &iowait, &irq, &softirq)
	Must(t, err)
	return (user + nice + system + irq + softirq) * Tick, strings.Count(stat, "\ncpu")
}

// HostStolen returns the time for which a hypervisor has taken this machine's CPUs away.
func HostStolen(t *testing.T) time.Duration {
	t.Helper()
	const column = 8
	ticks, err := strconv.ParseInt(strings.Fields(FileText(t, "/proc/stat"))[column], 10, 64)
	Must(t, err)
	return time.Duration(ticks) * Tick
}

// Kibibytes returns, in bytes, the "Name: N kB" lines of a file in /proc.
func Kibibytes(t *testing.T, path string) map[string]int64 {
	t.Helper()
	sizes := map[string]int64{}
	for _, m := range regexp.MustCompile(`(\w+):\s+(\d+) kB`).FindAllStringSubmatch(FileText(t, path), -1) {
		n, err := strconv.ParseInt(m[2], 10, 64)
		Must(t, err)
		sizes[m[1]] = n << 10
	}
	return sizes
}

func FileText(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	return string(data)
}

// ResidentBytes is exact, where the count in /proc/PID/status lags.
func ResidentBytes(t *testing.T, pid int) int64 {
	t.Helper()
	p, err := procfs.NewProc(pid)
	Must(t, err)
	rollup, err := p.ProcSMapsRollup()
	Must(t, err)
	return int64(rollup.Rss)
}

// BPFObjects returns the ids of each "prog", "map" and "link" that a process holds.
func BPFObjects(t *testing.T, pid int) map[string][]uint32 {
	t.Helper()
	dir := fmt.Sprintf("/proc/%d/fdinfo/", pid)
	files, err := os.ReadDir(dir)
	Must(t, err)
	idLine := regexp.MustCompile(`(?m)^(prog|map|link)_id:\s+(\d+)`)
	objects := map[string][]uint32{}
	for _, file := range files {
		info, _ := os.ReadFile(dir + file.Name()) // It may have been closed.
		for _, m := range idLine.FindAllStringSubmatch(string(info), -1) {
			id, err := strconv.ParseUint(m[2], 10, 32)
			Must(t, err)
			objects[m[1]] = append(objects[m[1]], uint32(id))
		}
	}
	return objects
}

// ProcessClock reads the CPU clock of another process, as clock_getcpuclockid names it.
func ProcessClock(t *testing.T, pid int) time.Duration {
	t.Helper()
	var ts unix.Timespec
	Must(t, unix.ClockGettime(int32(^pid<<3|2), &ts))
	return time.Duration(ts.Nano())
}
