package profile

import "time"

const (
	// firstSlot is the finest that samples are kept apart in time.
	firstSlot = 10 * time.Millisecond
	// maxSlots keeps a slot's number far from overflowing.
	maxSlots = 1 << 24
)

// slotAt returns the slot of a time. Slots are lengthened while they take much of the room for stacks.
func (p *Profile) slotAt(t time.Time) int32 {
	if p.Origin.IsZero() {
		return 0
	}
	p.slot = max(p.slot, firstSlot)
	since := max(0, t.Sub(p.Origin))
	for since/p.slot >= maxSlots || since/p.slot >= 64 && len(p.weights) > p.limits.stacks/4 {
		p.doubleSlots()
	}
	return int32(since / p.slot)
}

func (p *Profile) doubleSlots() {
	merged := make(map[stack]weight, len(p.weights))
	for key, w := range p.weights {
		key.slot /= 2
		merged[key] = merged[key].plus(w)
	}
	p.weights, p.slot = merged, 2*p.slot
}
