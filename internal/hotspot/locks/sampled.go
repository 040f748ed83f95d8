package locks

import "jvmsight/internal/hotspot/vm"

// OwnerTID returns the local tid of the platform thread that a monitor named as its owner, or 0 if
// this round does not know it.
func (r *Reader) OwnerTID(owner vm.Owner) uint32 {
	var java vm.JavaThread
	switch {
	case owner.Address != 0:
		java = r.index().at(owner.Address)
	case owner.ID != 0:
		java = r.index().byID[owner.ID]
	}
	if java.Thread == 0 {
		return 0
	}
	return java.TID(r.jvm.Reader())
}
