package record

import (
	"slices"
	"time"
)

// The names of the BufferPoolMXBeans.
const (
	DirectBuffers = "direct"
	MappedBuffers = "mapped"
)

// BufferPool is one BufferPoolMXBean.
type BufferPool struct {
	Name      string `json:"name"`
	Count     int64  `json:"count"`
	UsedBytes int64  `json:"used_bytes"`
	// CapacityBytes leaves out what was added for alignment. MaxBytes is its limit.
	CapacityBytes int64  `json:"capacity_bytes"`
	MaxBytes      *int64 `json:"max_bytes,omitempty"`
	// LimitHits is how often a new buffer waited for the collector because it did not fit.
	LimitHits *int64 `json:"limit_hits,omitempty"`
	// The least and the most capacity in any sample, how many samples had less than the one
	// before, and the Growth of the capacity are only in a summary.
	LowBytes  int64   `json:"low_bytes,omitzero"`
	PeakBytes int64   `json:"peak_bytes,omitzero"`
	Falls     int64   `json:"falls,omitzero"`
	Growth    *Growth `json:"growth,omitempty"`
}

// BufferPoolNamed returns a pool with no name if there is none.
func BufferPoolNamed(pools []BufferPool, name string) BufferPool {
	if i := slices.IndexFunc(pools, func(p BufferPool) bool { return p.Name == name }); i >= 0 {
		return pools[i]
	}
	return BufferPool{}
}

// Growth is a steady rise that went on until the end of a period.
type Growth struct {
	FromBytes int64         `json:"from_bytes"`
	ToBytes   int64         `json:"to_bytes"`
	Duration  time.Duration `json:"duration_ns"`
	// Collected says that the old generation was collected late in the rise, so that it is not garbage.
	Collected bool `json:"collected,omitempty"`
	// Parts is set for a cgroup's memory.
	Parts *GrowthParts `json:"parts,omitempty"`
}

// Bytes is the size of the rise.
func (g *Growth) Bytes() int64 { return g.ToBytes - g.FromBytes }

// GrowthParts says by how much each use of memory changed while a cgroup's grew.
type GrowthParts struct {
	// HeapBytes is the change of the committed heap or of what collections leave, whichever is greater.
	HeapBytes      int64 `json:"heap_bytes"`
	DirectBytes    int64 `json:"direct_bytes"`
	MetaspaceBytes int64 `json:"metaspace_bytes"`
	// NativeBytes is the least by which the rest of the JVM's private memory must have grown.
	NativeBytes int64 `json:"native_bytes"`
	// OutsideBytes is what is not the JVM's resident memory: other processes, and files in tmpfs.
	OutsideBytes int64 `json:"outside_bytes"`
	Threads      int   `json:"threads"`
}
