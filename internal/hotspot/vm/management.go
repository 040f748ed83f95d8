package vm

import (
	"errors"
	"strings"
	"time"
)

// vmStructs does not describe the objects behind the MXBeans. These offsets are from
// services/memoryManager.hpp and services/memoryPool.hpp.
const (
	managerName = 96 // from JDK 10 on
	poolName    = 8
	poolType    = 16
	heapPool    = 1
	timerSize   = 24 // runtime/timer.hpp, elapsedTimer
	// Until JDK 10 a manager has a second timer, which puts its last GCStatInfo at least this far in.
	afterTwoTimers = 160
	statPools      = 40
	// currentStat is how far a manager's GCStatInfo in the making is after its last one.
	currentStat = 16
)

// MemoryPool is the object behind a MemoryPoolMXBean.
type MemoryPool struct {
	Name   string
	IsHeap bool
}

// MemoryPools returns up to limit pools, in the order of a GCStat's arrays.
func (r *Reader) MemoryPools(limit int) (pools []MemoryPool) {
	for _, pool := range r.Array(r.Load(memoryPools), limit) {
		pools = append(pools, MemoryPool{r.CString(r.U64(pool+poolName), 64), r.U32(pool+poolType) == heapPool})
	}
	return pools
}

// GCManager is the object behind a GarbageCollectorMXBean.
type GCManager struct {
	Addr uint64
	Name string
	// LastStat is the offset of its last GCStatInfo, and count that of its count, which its timer follows.
	LastStat, count uint64
}

var errManagerLayout = errors.New("the JVM's collectors are not laid out as jvmsight expects")

// GCManagers returns the collectors of a JVM that has so many memory pools.
func (r *Reader) GCManagers(pools int) (managers []GCManager) {
	for _, addr := range r.Array(r.Load(memoryManagers), 16) {
		m := GCManager{Addr: addr}
		// Until JDK 9 the name is a virtual method's result.
		if r.Has(copyVtable, copyName) {
			m.Name = r.Library.CallText(r.U64(r.U64(addr)+r.virtualSlot(copyVtable, copyName)), 0)
		} else {
			m.Name = r.Library.Text(r.U64(addr + managerName))
		}
		// The managers of the code cache and the metaspace collect nothing.
		if m.Name == "" || strings.HasSuffix(m.Name, "Manager") {
			continue
		}
		m.LastStat = r.findLastStat(addr, pools)
		m.count = m.LastStat - timerSize - WordSize
		if m.LastStat >= afterTwoTimers {
			m.count -= timerSize
		}
		if _, err := m.Check(r.JVM.Reader()); err != nil {
			r.Fail(err)
		}
		managers = append(managers, m)
	}
	if len(managers) == 0 {
		r.Fail(errManagerLayout)
	}
	return managers
}

// findLastStat looks for two GCStatInfo pointers with a lock between them.
func (r *Reader) findLastStat(manager uint64, pools int) uint64 {
	for offset := uint64(128); offset <= 192; offset += WordSize {
		try := r.JVM.Reader()
		last, current := try.U64(manager+offset), try.U64(manager+offset+currentStat)
		if int(try.U32(last+statPools)) == pools && int(try.U32(current+statPools)) == pools && try.Err() == nil {
			return offset
		}
	}
	r.Fail(errManagerLayout)
	return 0
}

// Totals returns the collector's count and time.
func (m GCManager) Totals(r *Reader) (count int64, total time.Duration) {
	return int64(r.U64(m.Addr + m.count)), time.Duration(r.U64(m.Addr + m.count + WordSize))
}

// Check compares the collector's count with the index of its last statistics, which
// follows that count, and bounds its time. Small numbers can agree by chance, so a
// collector that has hardly run is not confirmed. Nor is one that ran during the check.
func (m GCManager) Check(r *Reader) (confirmed bool, err error) {
	const maxTotal = 100 * 365 * 24 * time.Hour
	count, total := m.Totals(r)
	stat := r.U64(m.Addr + m.LastStat)
	index := int64(r.U64(stat))
	countAfter, _ := m.Totals(r)
	if r.U64(m.Addr+m.LastStat) != stat || countAfter != count || r.Err() != nil {
		return false, nil
	}
	// The count rises just before the statistics are published.
	if count != index && count != index+1 || total < 0 || total > maxTotal {
		return false, errManagerLayout
	}
	return index > 1, nil
}

// Usage is a MemoryUsage (services/memoryUsage.hpp).
type Usage struct{ Init, Used, Committed, Max uint64 }

// GCStat is a GCStatInfo, which is what GcInfo shows.
type GCStat struct {
	Index, Start, End uint64
	Before, After     []Usage
}

// Last returns the statistics of the last collection that the JVM has finished
// writing. Its Index is 0 if they changed while they were read.
func (m GCManager) Last(r *Reader, pools int) GCStat {
	addr := r.U64(m.Addr + m.LastStat)
	word := func(i uint64) uint64 { return r.U64(addr + i*WordSize) }
	usages := func(array uint64) (list []Usage) {
		for w := r.Words(array, 4*pools); len(w) > 0; w = w[4:] {
			list = append(list, Usage{w[0], w[1], w[2], w[3]})
		}
		return list
	}
	stat := GCStat{word(0), word(1), word(2), usages(word(3)), usages(word(4))}
	// The JVM clears the index first when it uses the structure again.
	if word(0) != stat.Index {
		stat.Index = 0
	}
	return stat
}

// GCCause runs the JVM's own GCCause::to_string, since the numbers change between updates.
func (r *Reader) GCCause(cause uint64) string {
	return r.Library.CallText(r.Addr(gcCauseToString), cause)
}

// PerfValue finds the value of a PerfData object, which holds a pointer to its entry
// and then one to the value inside that entry (runtime/perfData.hpp). It gives 0 on failure.
func (r *Reader) PerfValue(variable Global) uint64 {
	const entryDataOffset = 16 // runtime/perfMemory.hpp, PerfDataEntry
	object := r.Load(variable)
	for at := object + 16; at < object+64 && r.Err() == nil; at += WordSize {
		entry, value := r.U64(at), r.U64(at+WordSize)
		if value > entry && value-entry < 128 && entry > 1<<16 && uint64(r.U32(entry+entryDataOffset)) == value-entry {
			return value
		}
	}
	return 0
}
