// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* Safepoints: when they begin and end, for which operation, and who arrived last. */
#ifdef SITE
SITE(PAUSE_BEGIN, on_pause_begin(hit.jvm))
SITE(PAUSE_SYNCED, on_pause_synced(&hit)) /* the JVM's own time to safepoint, or 0 */
SITE(PAUSE_END, on_pause_end(&hit)) /* the JVM's own time at the safepoint, or 0 */
SITE(OPERATION, on_operation(&hit)) /* name */
SITE(ARRIVAL, on_arrival(&hit)) /* JavaThread */
#else

/* JavaFrameAnchor, in share/runtime/javaFrameAnchor.hpp and cpu/x86/javaFrameAnchor_x86.hpp. */
#define ANCHOR_SP 0
#define ANCHOR_PC 8
#define ANCHOR_FP 16
#define INTERPRETER_FRAME_METHOD (-3 * 8) /* interpreter_frame_method_offset, in cpu/x86/frame_x86.hpp */

/* The start of ThreadSafepointState (share/runtime/safepoint.hpp), to which the word before the saved pc points. */
struct safepoint_state {
	__u64 flags;
	__u64 thread;
	__u8 safe; /* 1 once the VM thread has stopped waiting for it */
};

static __always_inline void copy_counters(struct jvm *jvm, int from, int to)
{
	if (!jvm->hotspot.counters[from])
		return;
#pragma unroll
	for (int i = from; i < to; i++)
		jvm->counters[i] = USER(__u64, jvm->hotspot.counters[i]);
}

static __always_inline void on_pause_begin(struct jvm *jvm)
{
	jvm->vm_thread = bpf_get_current_pid_tgid();
	begin_pause(jvm, bpf_ktime_get_ns());
	/* The safepoint at exit is the last chance to read these. */
	copy_counters(jvm, COUNTER_LOADED, COUNTER_TLAB_WORDS);
	note_operation(jvm);
	if (jvm->counted.sync_at)
		jvm->counted.done.sync = USER(__u64, jvm->counted.sync_at);
}

/* Operations also nest, and run outside safepoints. */
static __always_inline void on_operation(struct hit *hit)
{
	struct pause *pause = &hit->jvm->pause;

	if (pause->begin && !pause->operation_name)
		pause->operation_name = operand(hit, 0);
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
	/* Where no probe sees the threads stop, the JVM's counter has the time that they took. */
	if (jvm->counted.sync_at && !jvm->pause.inherited) {
		__u64 sync = USER(__u64, jvm->counted.sync_at) - jvm->counted.done.sync;

		jvm->pause.sync = min(sync, now - begin);
	}
	/* From JDK 13 on the threads are released well before this probe, and the JVM says when. */
	stopped = operand(hit, 0);
	/* Older updates, such as 17.0.7, pass a time that leaves out the cleanup. */
	if (stopped && jvm->hotspot.ended_at)
		stopped = USER(__u64, jvm->hotspot.ended_at) - USER(__u64, jvm->hotspot.synced_at);
	end_pause(jvm, now, stopped && jvm->pause.sync ? jvm->pause.sync + stopped : now - begin);
}
#endif
