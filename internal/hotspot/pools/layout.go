package pools

import (
	"fmt"

	"jvmsight/internal/hotspot/perfdata"
	"jvmsight/internal/hotspot/vmstructs"
)

// layout builds sources, and remembers the first thing that one needed and the
// JVM lacks. A source must not capture it, as that would keep the table alive.
type layout struct {
	table    *vmstructs.Table
	flags    vmstructs.Flags
	symbol   func(string) (uint64, bool)
	counters *perfdata.Counters
	err      error
}

func (l *layout) need(ok bool, name string) {
	if !ok && l.err == nil {
		l.err = fmt.Errorf("this libjvm does not describe %s", name)
	}
}

func (l *layout) has(field string) bool {
	_, ok := l.table.Offset(field)
	return ok
}

func (l *layout) offset(names ...string) uint64 {
	offset, ok := l.table.Offset(names...)
	l.need(ok, names[0])
	return offset
}

func (l *layout) static(names ...string) uint64 {
	addr, ok := l.table.Static(names...)
	l.need(ok, names[0])
	return addr
}

func (l *layout) flag(name string) uint64 {
	value, ok := l.flags.Uint(name)
	l.need(ok, name)
	return value
}

// regionWords is the offset of the size, in words, of a field that is a MemRegion.
func (l *layout) regionWords(field string) uint64 {
	return l.offset(field) + l.offset("MemRegion::_word_size")
}

// extent is the offsets of two pointers that bound a range of memory.
type extent struct{ low, high uint64 }

func (e extent) size(m *snapshot, object uint64) uint64 {
	return m.u64(object+e.high) - m.u64(object+e.low)
}

// virtualSpace describes a field that is a VirtualSpace.
func (l *layout) virtualSpace(field string) (committed, reserved extent) {
	at := l.offset(field)
	return extent{at + l.offset("VirtualSpace::_low"), at + l.offset("VirtualSpace::_high")},
		extent{at + l.offset("VirtualSpace::_low_boundary"), at + l.offset("VirtualSpace::_high_boundary")}
}

// space describes memory that is filled from the bottom up.
type space struct{ used, capacity extent }

func newSpace(bottom, top, end uint64) space { return space{extent{bottom, top}, extent{bottom, end}} }

func (l *layout) contiguousSpace() space {
	return newSpace(l.offset("ContiguousSpace::_bottom", "Space::_bottom"), l.offset("ContiguousSpace::_top"),
		l.offset("ContiguousSpace::_end", "Space::_end"))
}

func (s space) pool(m *snapshot, name string, object, limit uint64) pool {
	return pool{name, s.used.size(m, object), s.capacity.size(m, object), limit}
}

// sampledCounter returns a reader of a counter that the JVM updates on a timer.
// It gives unknown from JDK 25, which has no such timer.
func (l *layout) sampledCounter(name string) func() uint64 {
	counters := l.counters
	if _, ok := l.flags.Addr("PerfDataSamplingInterval"); !ok {
		counters = nil
	}
	return func() uint64 { return counter(counters, name) }
}

func counter(counters *perfdata.Counters, name string) uint64 {
	if value, ok := counters.Long(name); ok {
		return uint64(value)
	}
	return unknown
}
