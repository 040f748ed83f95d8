// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* Samples of allocation, from the objects that do not fit their thread's TLAB. on_allocation runs these sites. */
#ifdef SITE
SITE(NEW_TLAB, ) /* Klass, the object's bytes, JavaThread, the new TLAB's bytes */
SITE(OUTSIDE_TLAB, ) /* the first three of those */
#else

#define HITS_PER_STACK 2 /* what the breaker is charged for a copy */

/* Positions are counts of the bytes that a thread has allocated. */
struct allocator {
	__u64 attachments;
	__u64 java_thread;
	__u64 credited; /* the position up to which samples stand for its bytes */
	__u64 tlab_end; /* the position at which its TLAB would be full */
	__u64 tlab_size;
	__u64 room; /* what was left of it after the last object that was seen */
	__u64 missed; /* an object has not fitted this TLAB */
};

/* By thread_key(). */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32768);
	__type(key, __u64);
	__type(value, struct allocator);
} allocators SEC(".maps");

/*
 * Returns the bytes that an object stands for. The first that does not fit a TLAB lies across a point that
 * has nothing to do with it, so it is a fair sample of the bytes before that. Later ones are not: what is left of the
 * TLAB favours small objects. Nor is one that follows a TLAB which a collection took away.
 *
 * A large object is counted apart. It stands for itself, or for the room in which others of its size could have fitted unseen.
 */
static __always_inline __u64 credit(struct allocator *a, __u64 position, __u64 size, __u64 new_tlab)
{
	bool large = size >= a->tlab_size / 2, filled = position + size + a->tlab_size / 10 > a->tlab_end;
	__u64 bytes = 0;

	if (large) {
		bytes = filled && a->room > size ? a->room : size;
	} else if (filled && !a->missed && a->tlab_end > a->credited) {
		bytes = a->tlab_end - a->credited;
	}
	a->credited += bytes;
	if (new_tlab) {
		a->tlab_size = new_tlab;
		a->tlab_end = position + new_tlab;
		a->missed = 0;
	} else {
		a->tlab_end += size;
		a->missed |= !large;
	}
	a->room = a->tlab_end > position + size ? a->tlab_end - position - size : 0;
	return bytes;
}

/* Returns the bytes of a sample, or 0 for none. Below thinning bytes one is taken by chance, and then stands for that many. */
__noinline __u64 weigh_allocation(__u32 serial, __u64 java_thread, __u64 size, __u64 new_tlab)
{
	struct jvm *jvm = &state.jvms[serial % MAX_JVMS];
	struct hotspot_layout *layout = &jvm->hotspot;
	__u64 key = key_of(current_task()), least = jvm->tracing.thinning, position, bytes;
	struct allocator *a = bpf_map_lookup_elem(&allocators, &key);

	/* The counter has the old TLAB by now. JDK 8 has yet to install the new one, and later JDKs have done so. */
	position = new_tlab ? USER(__u64, java_thread + layout->allocated_bytes) : allocated_by(layout, java_thread) - size;
	if (!a || a->attachments != jvm->attachments || a->java_thread != java_thread) {
		struct allocator first = { jvm->attachments, java_thread, position, .missed = 1 };

		bpf_map_update_elem(&allocators, &key, &first, BPF_ANY);
		a = bpf_map_lookup_elem(&allocators, &key);
		if (!a)
			return 0;
	}
	bytes = credit(a, position, size, new_tlab);
	if (bytes >= least)
		return bytes;
	return bpf_get_prandom_u32() % least < bytes ? least : 0;
}

static __always_inline void sample_allocation(struct hit *hit)
{
	__u64 bytes = weigh_allocation(hit->jvm->serial, operand(hit, 2), operand(hit, 1), operand(hit, 3));
	__u32 group = hit->site->group % MAX_GROUPS;
	struct stack_event *event;

	if (!bytes)
		return;
	__sync_fetch_and_add(&hit->jvm->hits[group], HITS_PER_STACK);
	event = reserve_stack(hit->jvm);
	if (!event)
		return;
	event->head.kind = SAMPLE_ALLOCATION;
	event->allocated_klass = operand(hit, 0);
	event->allocated_bytes = bytes;
	submit_stack(event);
}
#endif
