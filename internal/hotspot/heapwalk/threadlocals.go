package heapwalk

import (
	"encoding/binary"

	"jvmsight/internal/hotspot/vm"
)

// A thread holds the values of all its ThreadLocals in one table, so the chain to a value
// does not say whose it is. The link to the value therefore names the ThreadLocal, by its
// hash code, which is unique and which no collection changes. That code is its only
// field, and so follows the header as an array's length does.

const maxThreadLocals = 1 << 14

// threadLocals numbers the ThreadLocals from 1. 0 is any other.
type threadLocals struct {
	byHash map[uint32]uint32
	// chains has, by number, the chain that leads to the ThreadLocal itself, or noPath.
	chains []pathID
}

func newThreadLocals() threadLocals {
	return threadLocals{byHash: map[uint32]uint32{}, chains: make([]pathID, 1)}
}

func (t *threadLocals) number(hash uint32) uint32 {
	if t.byHash[hash] == 0 && len(t.chains) < maxThreadLocals {
		t.byHash[hash], t.chains = uint32(len(t.chains)), append(t.chains, noPath)
	}
	return t.byHash[hash]
}

// entryLayout has offsets in a ThreadLocalMap's entry.
type entryLayout struct{ key, value uint64 }

func isThreadLocal(r *vm.Reader, k vm.Klass) bool { return extends(r, k, 1, "java/lang/ThreadLocal") }

func (w *walker) noteThreadLocal(addr uint64, path pathID) {
	hash, ok := w.field(addr+w.LengthOffset, 4)
	if !ok {
		return
	}
	locals := &w.paths.threadLocals
	if number := locals.number(uint32(hash)); number != 0 {
		locals.chains[number] = path
	}
}

// scanEntry marks an entry's value, before the scan of all its fields would.
func (w *walker) scanEntry(addr uint64, c *class, path pathID) {
	through := link{kind: threadLocal, owner: c}
	if key := w.reference(addr + c.entry.key); w.inHeap(key) {
		var hash [4]byte
		ok := w.read(hash[:], key+w.LengthOffset)
		if ok {
			through.offset = w.paths.threadLocals.number(binary.LittleEndian.Uint32(hash[:]))
		}
	}
	w.scan(addr, c.entry.value, 1, path, through)
}
