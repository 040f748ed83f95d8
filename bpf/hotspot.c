// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* HotSpot's probes. Offsets that are the same in JDK 8 to 25 are named here; the rest come from Go. */

#include "probe_args.h"
#include "pause.h"

#define OPERATION_CALLING_THREAD 8
#define OBJECT_CLASS_WORD 8
#define ANCHOR_SP 0
#define ANCHOR_PC 8
#define ANCHOR_FP 16
#define INTERPRETER_FRAME_METHOD (-3 * 8)
#define CURRENT_AFTER_LAST_STAT 16

/* The start of ThreadSafepointState, to which the word before the saved pc points. */
struct safepoint_state {
	__u64 flags;
	__u64 thread;
	__u8 safe; /* 1 once the VM thread has stopped waiting for it */
};

struct compilation {
	__u64 start, method, level;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct compilation);
} compilations SEC(".maps");

static __always_inline __u32 local_tid(struct hotspot_layout *layout, __u64 thread)
{
	return USER(__u32, USER(__u64, thread + layout->os_thread) + layout->thread_id);
}

static __always_inline __u32 current_tid(void)
{
	struct thread *thread = current_thread();

	return thread ? thread->tid : 0;
}

static __always_inline void copy_counters(struct jvm *jvm, int from, int to)
{
	if (!jvm->hotspot.counters[from])
		return;
#pragma unroll
	for (int i = from; i < to; i++)
		jvm->counters[i] = USER(__u64, jvm->hotspot.counters[i]);
}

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

static __always_inline void note_operation(struct jvm *jvm)
{
	struct hotspot_layout *layout = &jvm->hotspot;
	__u64 op = layout->current_operation ? USER(__u64, layout->current_operation) : 0, caller;

	if (!op)
		return;
	jvm->pause.operation_type = USER(__u64, USER(__u64, op) + layout->operation_type);
	caller = USER(__u64, op + OPERATION_CALLING_THREAD);
	jvm->pause.requester_tid = caller ? local_tid(layout, caller) : 0;
}

static __always_inline void on_pause_begin(struct jvm *jvm)
{
	jvm->vm_thread = bpf_get_current_pid_tgid();
	begin_pause(jvm, bpf_ktime_get_ns());
	/* The safepoint at exit is the last chance to read these. */
	copy_counters(jvm, COUNTER_LOADED, COUNTER_TLAB_WORDS);
	note_operation(jvm);
}

/* A thread that returns from native code or wakes up also blocks here, but nobody was waiting for it. */
static __always_inline void on_arrival(struct hit *hit)
{
	struct jvm *jvm = hit->jvm;
	struct pause *pause = &jvm->pause;
	__u64 begin = pause->begin, java_thread, arrival;
	struct task_struct *task = current_task();
	struct safepoint_state safepoint;
	struct thread *thread;

	if (!begin || pause->sync)
		return;
	java_thread = operand(hit, 0);
	bpf_probe_read_user(&safepoint, sizeof(safepoint), USER(void *, java_thread + jvm->hotspot.saved_pc - 8));
	thread = current_thread();
	if (!thread || safepoint.thread != java_thread || safepoint.safe == 1 || thread->arrived_in == (__u32)pause->id)
		return;
	thread->arrived_in = pause->id;
	note_wait(jvm, thread, BPF_CORE_READ(task, sched_info.run_delay));
	arrival = bpf_ktime_get_ns() - begin;
	__sync_fetch_and_add(&pause->arrivals, 1);
	__sync_fetch_and_add(&pause->arrival_sum, arrival);
	pause->last_alone = USER(__u32, jvm->hotspot.waiting_to_block) == 1;
	pause->last_wait = thread->waited_in == pause->id ? thread->pause_wait : 0;
	pause->last_arrival = arrival;
	pause->last_thread = java_thread;
}

/* JDK 8 and 11 can write to their log between our probe and the start of the pause. */
static __always_inline void correct_begin(struct hotspot_layout *layout, struct pause *pause)
{
	__u64 begin = pause->begin, skipped;

	if (!layout->pause_timer || !layout->clock_origin)
		return;
	skipped = USER(__u64, layout->pause_timer) + USER(__u64, layout->clock_origin) - begin;
	if (skipped >= bpf_ktime_get_ns() - begin)
		return;
	pause->begin = begin + skipped;
	pause->armed -= min(pause->armed, skipped);
	pause->last_arrival -= min(pause->last_arrival, skipped);
	pause->arrival_sum -= min(pause->arrival_sum, skipped * pause->arrivals);
}

/* The last thread is stopped now, so its frame holds still. */
static __always_inline void on_pause_synced(struct hit *hit)
{
	struct hotspot_layout *layout = &hit->jvm->hotspot;
	struct pause *pause = &hit->jvm->pause;
	__u64 last = pause->last_thread, anchor[3];

	if (!pause->begin)
		return;
	correct_begin(layout, pause);
	pause->sync = operand(hit, 0) ?: bpf_ktime_get_ns() - pause->begin;
	if (!last)
		return;
	pause->last_tid = local_tid(layout, last);
	pause->last_poll_pc = USER(__u64, last + layout->saved_pc);
	bpf_probe_read_user(anchor, sizeof(anchor), (void *)last + layout->anchor);
	if (!anchor[ANCHOR_SP / 8])
		return;
	pause->last_frame_pc = anchor[ANCHOR_PC / 8] ?: USER(__u64, anchor[ANCHOR_SP / 8] - 8);
	if (anchor[ANCHOR_FP / 8])
		pause->last_frame_method = USER(__u64, anchor[ANCHOR_FP / 8] + INTERPRETER_FRAME_METHOD);
}

static __always_inline void on_pause_end(struct hit *hit)
{
	struct jvm *jvm = hit->jvm;
	__u64 now = bpf_ktime_get_ns(), begin = jvm->pause.begin, stopped;

	if (!begin)
		return;
	for (int i = 0; i < MAX_MANAGERS; i++)
		send_stat(jvm->serial, i);
	if (jvm->pause.collected)
		copy_counters(jvm, COUNTER_TLAB_WORDS, COUNTER_COUNT);
	/* From JDK 13 on the threads are released well before this probe, and the JVM says when. */
	stopped = operand(hit, 0);
	end_pause(jvm, now, stopped && jvm->pause.sync ? jvm->pause.sync + stopped : now - begin);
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

static __always_inline void on_thread_name(struct hit *hit)
{
	struct thread *thread = current_thread();
	struct name_event *event;
	long length;

	if (!thread)
		return;
	refresh(hit->jvm, thread);
	event = reserve(hit->jvm, EVENT_NAME, sizeof(*event));
	if (!event)
		return;
	event->key = key_of(current_task());
	event->thread = *thread;
	length = bpf_probe_read_user_str(event->name.bytes, TEXT_SIZE, (void *)operand(hit, 0));
	event->name.length = event->name.copied = length > 0 ? length - 1 : 0;
	submit(event, 0);
}

static __always_inline __u64 allocated_by(struct hotspot_layout *layout, __u64 java_thread)
{
	__u64 tlab[2]; /* start, top */

	bpf_probe_read_user(tlab, sizeof(tlab), (void *)java_thread + layout->tlab);
	return USER(__u64, java_thread + layout->allocated_bytes) + (tlab[1] - tlab[0]);
}

/* A Java thread ends, or a native one detaches. */
static __always_inline void on_thread_retire(struct hit *hit)
{
	struct hotspot_layout *layout = &hit->jvm->hotspot;
	struct thread *thread = current_thread();
	__u64 java_thread = operand(hit, 0);

	if (!thread || local_tid(layout, java_thread) != thread->local_tid)
		return;
	thread->retired_bytes += allocated_by(layout, java_thread);
	thread->retirements++;
}

/* The JVM may be gone before Go can read its threads. */
__noinline int on_exiting(__u32 serial)
{
	struct jvm *jvm = &state.jvms[serial % MAX_JVMS];
	struct hotspot_layout *layout = &jvm->hotspot;
	struct exiting_event *event = reserve(jvm, EVENT_EXITING, sizeof(*event));
	__u64 thread, elements, count;

	if (!event)
		return 0;
	event->count = 0;
	thread = USER(__u64, layout->thread_list);
	elements = USER(__u64, thread + layout->list_elements);
	count = USER(__u32, thread + layout->list_length);
	for (__u32 i = 0; i < MAX_LAST_THREADS; i++) {
		if (!layout->next_thread)
			thread = i < count ? USER(__u64, elements + 8 * i) : 0;
		if (!thread)
			break;
		event->threads[i].local_tid = local_tid(layout, thread);
		event->threads[i].allocated = allocated_by(layout, thread);
		event->count = i + 1;
		thread = USER(__u64, thread + layout->next_thread);
	}
	submit(event, 1);
	return 0;
}

static __always_inline void read_symbol(struct hotspot_layout *layout, struct text *text, __u64 symbol)
{
	read_text(text, symbol + layout->symbol_body, USER(__u16, symbol + layout->symbol_length));
}

static __always_inline void on_class(struct hit *hit, bool unloaded)
{
	struct hotspot_layout *layout = &hit->jvm->hotspot;
	struct class_event *event = reserve(hit->jvm, EVENT_CLASS, sizeof(*event));
	__u64 klass, loader;
	long failed = 0;

	if (!event)
		return;
	klass = operand(hit, 0);
	if (klass) {
		read_symbol(layout, &event->name, USER(__u64, klass + layout->klass_name));
		loader = USER(__u64, klass + layout->klass_loader_data);
	} else {
		read_text(&event->name, operand(hit, 2), (__u16)operand(hit, 3));
		loader = operand(hit, 4);
	}
	event->loader_data = loader;
	/* JDK 8's USDT probes give the loader object, and the rest its ClassLoaderData. */
	if (klass || layout->loader_klass)
		failed = bpf_probe_read_user(&loader, sizeof(loader), (void *)loader + layout->loader_klass);
	if (loader && !layout->loader_klass)
		failed = bpf_probe_read_user(&loader, sizeof(loader), (void *)loader + OBJECT_CLASS_WORD);
	event->loader = loader;
	event->loader_known = !failed;
	event->tid = current_tid();
	event->unloaded = unloaded;
	event->shared = operand(hit, 1);
	submit(event, !event->name.copied);
}

static __always_inline void on_compile_begin(struct hit *hit)
{
	struct hotspot_layout *layout = &hit->jvm->hotspot;
	struct compilation compilation = { bpf_ktime_get_ns() };
	__u64 id = bpf_get_current_pid_tgid(), task = operand(hit, 0);

	if (task) {
		compilation.method = USER(__u64, task + layout->task_method);
		compilation.level = USER(__u32, task + layout->task_level);
	}
	bpf_map_update_elem(&compilations, &id, &compilation, BPF_ANY);
}

static __always_inline void on_compile_end(struct hit *hit)
{
	struct hotspot_layout *layout = &hit->jvm->hotspot;
	__u64 id = bpf_get_current_pid_tgid();
	struct compilation *compilation = bpf_map_lookup_elem(&compilations, &id);
	struct compile_event *event = compilation ? reserve(hit->jvm, EVENT_COMPILE, sizeof(*event)) : 0;

	if (!event)
		return;
	event->duration = event->head.time - compilation->start;
	event->level = compilation->level;
	event->compiler = operand(hit, 0);
	event->tid = current_tid();
	if (compilation->method) {
		__u64 method = USER(__u64, compilation->method + layout->const_method);
		__u64 pool = USER(__u64, method + layout->constants);
		__u64 entry = pool + layout->pool_size + 8 * USER(__u16, method + layout->name_index);

		read_symbol(layout, &event->holder, USER(__u64, USER(__u64, pool + layout->pool_holder) + layout->klass_name));
		read_symbol(layout, &event->method, USER(__u64, entry) & ~1ULL);
	} else {
		read_text(&event->holder, operand(hit, 1), (__u16)operand(hit, 2));
		read_text(&event->method, operand(hit, 3), (__u16)operand(hit, 4));
	}
	bpf_map_delete_elem(&compilations, &id);
	submit(event, 0);
}

static __always_inline void hotspot_hit(struct hit *hit)
{
	struct pause *pause = &hit->jvm->pause;
	__u32 kind = hit->site->kind;

	switch (kind) {
	case SITE_PAUSE_BEGIN:
		return on_pause_begin(hit->jvm);
	case SITE_PAUSE_SYNCED:
		return on_pause_synced(hit);
	case SITE_PAUSE_END:
		return on_pause_end(hit);
	case SITE_OPERATION:
		/* Operations also nest, and run outside safepoints. */
		if (pause->begin && !pause->operation_name)
			pause->operation_name = operand(hit, 0);
		return;
	case SITE_ARRIVAL:
		return on_arrival(hit);
	case SITE_GC_END:
		return on_gc_end(hit);
	case SITE_POOL_BEGIN:
	case SITE_POOL_END:
		return on_pool(hit, kind == SITE_POOL_END);
	case SITE_THREAD_NAME:
		return on_thread_name(hit);
	case SITE_THREAD_RETIRE:
		return on_thread_retire(hit);
	case SITE_EXITING:
		on_exiting(hit->jvm->serial);
		return;
	case SITE_CLASS_LOAD:
	case SITE_CLASS_UNLOAD:
		return on_class(hit, kind == SITE_CLASS_UNLOAD);
	case SITE_COMPILE_BEGIN:
		return on_compile_begin(hit);
	case SITE_COMPILE_END:
		return on_compile_end(hit);
	}
}
