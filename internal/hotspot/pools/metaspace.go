package pools

import "jvmsight/internal/hotspot/vm"

const (
	metaspaceName  = "Metaspace"
	classSpaceName = "Compressed Class Space"
)

func (p *Reader) metaspace(r *vm.Reader) []pool {
	// The default limit is next to 2^64, and so comes out as unknown.
	limit, classLimit := r.Load(vm.MaxMetaspaceSize), r.Load(vm.CompressedClassSpaceSize)
	hasClassSpace := r.Flag(vm.UseCompressedClassPointers)
	if !vm.ClassMetaspace.Described(r.JVM) || !vm.OtherMetaspace.Described(r.JVM) {
		return p.metaspaceCounters(r, limit, classLimit, hasClassSpace)
	}
	other := metaspacePart(r, vm.OtherMetaspace, metaspaceName, limit)
	if !hasClassSpace {
		return []pool{other}
	}
	classes := metaspacePart(r, vm.ClassMetaspace, classSpaceName, classLimit)
	all := sum(limit, other, classes)
	return []pool{{metaspaceName, all.used, all.committed, limit}, classes}
}

func metaspacePart(r *vm.Reader, part vm.Metaspace, name string, limit uint64) pool {
	used, committed, reserved := part.Usage(r)
	if used > committed || committed > reserved || reserved > maxSize/vm.WordSize {
		return pool{used: unknown}
	}
	return pool{name, used * vm.WordSize, committed * vm.WordSize, limit}
}

// metaspaceCounters serves a stripped library. The JVM sets these counters at
// each collection, so they are as of the last one, and mean nothing before the first.
func (p *Reader) metaspaceCounters(r *vm.Reader, limit, classLimit uint64, hasClassSpace bool) []pool {
	used := p.counter("sun.gc.metaspace.used")
	if used == 0 || r.Collections() == 0 {
		return nil
	}
	pools := []pool{{metaspaceName, used, p.counter("sun.gc.metaspace.capacity"), limit}}
	if hasClassSpace {
		const prefix = "sun.gc.compressedclassspace."
		pools = append(pools, pool{classSpaceName, p.counter(prefix + "used"), p.counter(prefix + "capacity"), classLimit})
	}
	return pools
}
