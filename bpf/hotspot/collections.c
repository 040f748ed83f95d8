// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* Collections, and the sizes of the memory pools before and after them. */
#ifdef SITE
EVENT(COLLECTION)
EVENT(STAT)
EVENT(POOL)
SITE(GC_END, on_gc_end(&hit)) /* manager, whether it counts, cause */
SITE(EVACUATION_FAILED, hit.jvm->pause.evacuation_failed = 1)
SITE(POOL_BEGIN, on_pool(&hit, 0)) /* manager's name, pool's name, used, committed, max */
SITE(POOL_END, on_pool(&hit, 1)) /* likewise */
#else

#define MAX_POOLS 12
#define CURRENT_AFTER_LAST_STAT 16 /* GCMemoryManager::_current_gc_stat, in share/services/memoryManager.hpp */

/* MemoryUsage, in share/services/memoryUsage.hpp. */
EXPORTED(struct, usage) {
	__u64 init, used, committed, max;
};

/* GCStatInfo, in share/services/memoryManager.hpp. */
EXPORTED(struct, gc_stat) {
	__u64 index, start, end, before, after;
	__u32 pools;
	__u32 padding;
};

EXPORTED(struct, stat_event) {
	struct event head;
	__u64 manager;
	struct gc_stat stat;
	struct usage before[MAX_POOLS];
	struct usage after[MAX_POOLS];
};

/* Sends the statistics of a collection, if the JVM has finished writing them. */
__noinline int send_stat(__u32 serial, __u32 n)
{
	struct jvm *jvm = &state.jvms[serial % MAX_JVMS];
	struct unsent_stat *unsent = &jvm->stats[n % MAX_MANAGERS];
	struct stat_event *event;
	struct gc_stat stat;
	__u64 size;

	if (!unsent->index)
		return 0;
	bpf_probe_read_user(&stat, sizeof(stat), USER(void *, unsent->manager + jvm->hotspot.last_gc_stat));
	if (stat.index != unsent->index)
		return 0;
	unsent->index = 0;
	event = reserve(jvm, EVENT_STAT, sizeof(*event));
	if (!event)
		return 0;
	event->manager = unsent->manager;
	event->stat = stat;
	size = (__u64)stat.pools * sizeof(struct usage);
	barrier_var(size);
	if (size > sizeof(event->before) || bpf_probe_read_user(event->before, size, (void *)stat.before) ||
	    bpf_probe_read_user(event->after, size, (void *)stat.after))
		event->stat.pools = 0;
	submit(event, 0);
	return 0;
}

/* The id of the pause that the running thread is executing, or 0. Only the VM thread begins one. */
static __always_inline __u64 collecting_pause(struct jvm *jvm)
{
	if (!jvm->pause.begin || (jvm->vm_thread != bpf_get_current_pid_tgid() && !jvm->pause.inherited))
		return 0;
	/* JDK 8 and 11 run several operations in one pause. It goes by the one that collects. */
	if (!jvm->pause.collected)
		note_operation(jvm);
	jvm->pause.collected = 1;
	return jvm->pause.id;
}

EXPORTED(struct, collection_event) {
	struct event head;
	__u64 manager;
	__u64 index; /* 0 if the layout was not known yet */
	__u64 pause_id;
	__u64 cause;
};

static __always_inline void on_gc_end(struct hit *hit)
{
	struct jvm *jvm = hit->jvm;
	__u64 manager = operand(hit, 0), pause_id = collecting_pause(jvm), index = 0;
	struct collection_event *event;

	if (!(__u8)operand(hit, 1))
		return;
	if (jvm->hotspot.last_gc_stat)
		index = USER(__u64, USER(__u64, manager + jvm->hotspot.last_gc_stat + CURRENT_AFTER_LAST_STAT));
#pragma unroll
	for (int i = 0; i < MAX_MANAGERS; i++) {
		if (jvm->stats[i].manager == manager) {
			/* The statistics of its previous collection are about to be cleared. */
			send_stat(jvm->serial, i);
			jvm->stats[i].index = index;
			break;
		}
	}
	event = reserve(jvm, EVENT_COLLECTION, sizeof(*event));
	if (!event)
		return;
	event->manager = manager;
	event->index = index;
	event->pause_id = pause_id;
	event->cause = (__u32)operand(hit, 2);
	/* What was allocated up to the end of a concurrent cycle is read from the threads, at once. */
	submit(event, !pause_id);
}

EXPORTED(struct, pool_event) {
	struct event head;
	__u64 manager_name;
	__u64 pool_name;
	__u64 pause_id;
	__u64 is_end;
	struct usage usage;
	__u8 cause[64];
};

static __always_inline void on_pool(struct hit *hit, bool is_end)
{
	struct jvm *jvm = hit->jvm;
	__u64 pause_id = collecting_pause(jvm);
	struct pool_event *event = reserve(jvm, EVENT_POOL, sizeof(*event));

	if (!event)
		return;
	event->manager_name = operand(hit, 0);
	event->pool_name = operand(hit, 1);
	event->usage = (struct usage){ 0, operand(hit, 2), operand(hit, 3), operand(hit, 4) };
	event->pause_id = pause_id;
	event->is_end = is_end;
	bpf_probe_read_user(event->cause, sizeof(event->cause), (void *)jvm->hotspot.gc_cause);
	submit(event, 0);
}
#endif
