package pools

import (
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
)

// Buffers reads what the BufferPoolMXBeans would say. It returns nil if a collection gets in the way.
func Buffers(jvm *vm.JVM, counters *vm.BufferCounters) []record.BufferPool {
	b, err := counters.Read(jvm)
	if err != nil {
		return nil
	}
	return []record.BufferPool{
		{Name: record.DirectBuffers, Count: b.Direct.Count, UsedBytes: b.Direct.Used, CapacityBytes: b.Direct.Capacity, MaxBytes: &b.MaxDirect},
		{Name: record.MappedBuffers, Count: b.Mapped.Count, UsedBytes: b.Mapped.Used, CapacityBytes: b.Mapped.Capacity},
	}
}
