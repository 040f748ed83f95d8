package heapwalk

import "jvmsight/internal/remote"

// idleAllocation is the most that a JVM may allocate during a walk and still
// count as quiet. Timers and monitoring allocate a little in any JVM.
const idleAllocation = 64 << 10

// allocations holds the bytes that each JavaThread has allocated, by its address.
type allocations map[uint64]uint64

// allocationLayout has offsets in a Thread.
type allocationLayout struct{ retired, bufferStart, bufferTop uint64 }

func (j *jvm) allocationLayout() allocationLayout {
	buffer := j.offset("Thread::_tlab")
	return allocationLayout{
		retired:     j.offset("Thread::_allocated_bytes"),
		bufferStart: buffer + j.offset("ThreadLocalAllocBuffer::_start"),
		bufferTop:   buffer + j.offset("ThreadLocalAllocBuffer::_top"),
	}
}

func (j *jvm) allocations() allocations {
	r, l := remote.New(j.Memory), j.allocation
	all := allocations{}
	for _, thread := range j.Table.JavaThreads(r) {
		r.Reset() // the one before may have ended
		bytes, start, top := r.U64(thread+l.retired), r.U64(thread+l.bufferStart), r.U64(thread+l.bufferTop)
		if start != 0 && start <= top {
			bytes += top - start
		}
		if r.Err() == nil {
			all[thread] = bytes
		}
	}
	return all
}

// since is what the threads that are still alive have allocated after before.
func (a allocations) since(before allocations) (bytes uint64) {
	for thread, now := range a {
		bytes += now - min(now, before[thread])
	}
	return bytes
}
