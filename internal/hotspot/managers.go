package hotspot

import (
	"strings"
	"time"

	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

// The management classes are not in vmStructs. These offsets hold from JDK 8 to 25.
const (
	managerName = 96 // from JDK 11 on
	poolName    = 8
	poolType    = 16
	heapPool    = 1
	statBefore  = 24
	statAfter   = 32
	statPools   = 40
)

const (
	maxManagers = len(kernel.BPFJvm{}.Stats)
	maxPools    = len(kernel.BPFStatEvent{}.Before)
)

// managers are the objects behind the GarbageCollectorMXBeans.
type managers struct {
	list  []*manager
	pools []record.GCPool // names and types, in the order of a GCStatInfo's arrays
	// Offsets in a manager of its last GCStatInfo, and of its count, which its timer follows.
	lastStat, count uint64

	pending []pendingGC
	causes  map[uint64]string
}

type manager struct {
	address uint64
	record.Collector
	// announced is the index of the latest collection known to have ended.
	announced uint64
}

// readArray returns up to limit elements of a GrowableArray of pointers.
func readArray(r *remote.Reader, t *vmstructs.Table, array uint64, limit int) (elements []uint64) {
	offset, _ := t.Offset("GrowableArray<int>::_data")
	for i := range min(uint64(r.U32(array)), uint64(limit)) {
		elements = append(elements, r.U64(r.U64(array+offset)+8*i))
	}
	return elements
}

// findManagers returns nil without symbols, or if the layout is not recognised.
func findManagers(r *remote.Reader, t *vmstructs.Table, lib *runtimes.Library) *managers {
	poolList, _ := lib.Address("_ZN13MemoryService11_pools_listE")
	managerList, _ := lib.Address("_ZN13MemoryService14_managers_listE")
	m := &managers{causes: map[uint64]string{}}
	for _, pool := range readArray(r, t, r.U64(poolList), maxPools) {
		p := record.GCPool{Name: r.CString(r.U64(pool+poolName), 64), Type: record.PoolNonHeap}
		if r.U32(pool+poolType) == heapPool {
			p.Type = record.PoolHeap
		}
		m.pools = append(m.pools, p)
	}
	all := readArray(r, t, r.U64(managerList), 16)
	if r.Err() != nil {
		return nil
	}
	// On JDK 8 the name is a virtual method's result, and a second timer follows the first.
	nameSlot, virtualName := virtualSlot(r, lib, "_ZTV17CopyMemoryManager", "_ZN17CopyMemoryManager4nameEv")
	for _, address := range all {
		name, timers := lib.Text(r.U64(address+managerName)), uint64(1)
		if virtualName {
			text, _ := lib.Symbols.Evaluate(lib.File, r.U64(r.U64(address)+nameSlot)-lib.Bias, 0) // A failure gives no name.
			name, timers = lib.Text(text+lib.Bias), 2
		}
		if name == "" || strings.HasSuffix(name, "Manager") || len(m.list) == maxManagers {
			continue
		}
		if m.lastStat == 0 {
			if m.lastStat = findLastStat(r, address, len(m.pools)); m.lastStat == 0 {
				return nil
			}
			m.count = m.lastStat - 24*timers - 8
		}
		m.list = append(m.list, &manager{address: address, Collector: record.Collector{Name: name, Kind: kindOf(name)}})
	}
	if len(m.list) == 0 {
		return nil
	}
	return m
}

// findLastStat looks for two GCStatInfo pointers with a lock between them.
func findLastStat(r *remote.Reader, manager uint64, pools int) uint64 {
	for offset := uint64(128); offset <= 192; offset += 8 {
		r.Reset()
		last, current := r.U64(manager+offset), r.U64(manager+offset+16)
		if int(r.U32(last+statPools)) == pools && int(r.U32(current+statPools)) == pools && r.Err() == nil {
			return offset
		}
	}
	return 0
}

// kindOf classifies a collector by its MXBean's name.
func kindOf(collector string) record.GCKind {
	switch {
	case strings.HasSuffix(collector, " Pauses"), collector == "G1 Concurrent GC":
		return record.GCCyclePause
	case strings.HasSuffix(collector, " Cycles"), collector == "ZGC", collector == "ConcurrentMarkSweep":
		return record.GCCycle
	case collector == "Copy", collector == "ParNew", collector == "PS Scavenge", collector == "G1 Young Generation":
		return record.GCYoung
	}
	return record.GCFull
}

// totals reads each collector's count and time. Once the JVM has gone they
// stand as the last events left them.
func (m *managers) totals(r *remote.Reader) []record.Collector {
	list := make([]record.Collector, len(m.list))
	for i, manager := range m.list {
		count, total := int64(r.U64(manager.address+m.count)), time.Duration(r.U64(manager.address+m.count+8))
		if r.Err() == nil {
			manager.Count, manager.Total = max(manager.Count, count), max(manager.Total, total)
		}
		list[i] = manager.Collector
	}
	return list
}
