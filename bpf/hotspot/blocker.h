/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* The lock for which a thread leaves the CPU, and its owner at that moment. */
#pragma once

/* On 5.10 a global function takes no pointer, so it leaves its result here. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct wait_cause);
} causes SEC(".maps");

static __always_inline struct wait_cause *this_cause(void)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(&causes, &only);
}

/* Takes off the generational ZGC's colour, which on amd64 says how far to shift (cpu/x86/gc/z/zAddress_x86.inline.hpp). */
static __always_inline __u64 uncoloured(struct sampling *layout, __u64 reference)
{
	if (!layout->locks.coloured)
		return reference;
#ifdef __TARGET_ARCH_arm64
	return reference >> 16;
#else
	return reference >> (13 + (reference >> 13 & 1) + 2 * (reference >> 14 & 1) + 3 * (reference >> 15 & 1));
#endif
}

/* The object in a native field, or behind the handle that is there. */
__noinline __u64 held_object(__u32 serial, __u64 address, __u32 is_handle)
{
	__u64 value = USER(__u64, address);

	return uncoloured(&state.jvms[serial % MAX_JVMS].sampling, is_handle ? USER(__u64, value) : value);
}

/* The object in a Java field. A failed read costs a fault, so a null object is not read. */
__noinline __u64 field_object(__u32 serial, __u64 object, __u32 offset)
{
	struct sampling *layout = &state.jvms[serial % MAX_JVMS].sampling;

	return object ? uncoloured(layout, read_reference(layout, object + offset)) : 0;
}

static __always_inline __u64 klass_of(struct lock_layout *layout, __u64 object)
{
	__u64 word = USER(__u64, object + layout->class_word);

	if (layout->class_size == 4)
		word = (__u32)word;
	return layout->klass_base + (word >> (layout->class_shift & 63) << (layout->klass_shift & 63));
}

/* Fills in this CPU's blocker. The owner, and not the thread that later wakes this one, is what it waits for. */
__noinline int read_blocker(__u32 serial, __u64 java_thread)
{
	struct jvm *jvm = &state.jvms[serial % MAX_JVMS];
	struct lock_layout *layout = &jvm->sampling.locks;
	struct wait_cause *cause = this_cause();
	struct blocker *blocker;
	__u64 object, owner;

	if (!cause)
		return 0;
	blocker = &cause->blocker;
	*blocker = (struct blocker){};
	if (!java_thread || !layout->pending)
		return 0;
	blocker->monitor = USER(__u64, java_thread + layout->pending);
	if (blocker->monitor) {
		object = held_object(serial, blocker->monitor + layout->object, layout->object_is_handle);
		blocker->klass = klass_of(layout, object);
		blocker->mirrored = USER(__u64, object + layout->mirrored);
		blocker->owner = USER(__u64, blocker->monitor + layout->owner);
		blocker->locker = USER(__u64, blocker->monitor + layout->locker);
		return 0;
	}
	object = field_object(serial, held_object(serial, java_thread + layout->thread, layout->thread_is_handle), layout->blocker);
	if (!object)
		return 0;
	blocker->klass = klass_of(layout, object);
	owner = field_object(serial, object, layout->lock_owner);
	if (owner)
		blocker->owner_tid = local_tid(&jvm->hotspot, USER(__u64, owner + layout->peer));
	return 0;
}
