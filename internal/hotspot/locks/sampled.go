package locks

import "jvmsight/internal/hotspot/vm"

// OwnerTID returns the local tid of the platform thread that a monitor named as its owner, or 0 if
// this round does not know it.
func (r *Reader) OwnerTID(monitor vm.Monitor, owner vm.Owner) uint32 {
	var java vm.JavaThread
	switch {
	case owner.Address != 0:
		java = r.index().at(owner.Address)
	case owner.ID != 0:
		java = r.index().byID[owner.ID]
	case owner.Anonymous:
		java = r.firstOwner(monitor)
	}
	if java.Thread == 0 {
		return 0
	}
	return java.TID(r.jvm.Reader())
}

// firstOwner returns the thread that has held a monitor since it was made. Only that one is anonymous, until it unlocks.
func (r *Reader) firstOwner(monitor vm.Monitor) vm.JavaThread {
	m := r.Fresh()
	object := monitor.Object(m)
	was, searched := r.lockers[monitor]
	if !searched || was.java.Thread != 0 && !was.java.HasLocked(m, object) {
		was.java = r.searchLockStacks(monitor, object)
	}
	if m.Err() != nil || !monitor.Owner(r.Fresh()).Anonymous {
		return vm.JavaThread{}
	}
	return was.java
}
