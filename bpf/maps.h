/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* The maps, and the accounting that the scheduler and the probes share. */
#pragma once

#include "kinds.h"

/* Go maps this into its own memory. */
struct shared_state state __attribute__((aligned(64)));

const volatile __u32 cpu_count;
const volatile __s16 pc_offset; /* in pt_regs */

/* on_switch only looks entries up, so Go can have them allocated as they are added. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_THREADS);
	__type(key, __u64);
	__type(value, struct thread);
} threads SEC(".maps");

/* The threads that ran in each epoch, so that Go reads no others. */
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, MAX_THREADS);
	__type(value, struct ran_entry);
} ran SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, struct site_key);
	__type(value, struct site);
} sites SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} events SEC(".maps");

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))

/* For a process that is not watched this is one load, and no helper call. */
static __always_inline struct jvm *find_jvm(__u32 tgid)
{
	__u32 link = state.buckets[tgid % PID_BUCKETS];

#pragma unroll
	for (int i = 0; i < BUCKET_DEPTH; i++) {
		struct jvm *jvm;

		if (!link)
			return 0;
		jvm = &state.jvms[(link - 1) % MAX_JVMS];
		if (jvm->tgid == tgid)
			return jvm->ended ? 0 : jvm;
		link = jvm->next;
	}
	return 0;
}

/* The start time keeps a thread apart from a later one with its tid. */
static __always_inline __u64 thread_key(__u32 pid, __u64 start_time)
{
	return start_time << 22 | pid;
}

static __always_inline __u64 key_of(struct task_struct *task)
{
	return thread_key(BPF_CORE_READ(task, pid), BPF_CORE_READ(task, start_time));
}

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

static __always_inline struct thread *current_thread(void)
{
	__u64 key = key_of(current_task());

	return bpf_map_lookup_elem(&threads, &key);
}

static __always_inline __u32 current_tid(void)
{
	struct thread *thread = current_thread();

	return thread ? thread->tid : 0;
}

static __always_inline struct cpu *this_cpu(void)
{
	return &state.cpus[bpf_get_smp_processor_id() % MAX_CPUS];
}

static __always_inline void mark_ran(__u64 key, struct thread *thread)
{
	struct ran_entry entry = { key, key >> 32, *(volatile __u32 *)&state.epoch };

	if (thread->epoch != entry.epoch && !bpf_map_push_elem(&ran, &entry, 0))
		thread->epoch = entry.epoch;
}

/*
 * Takes the running thread's total wait. What it gained ended when the thread
 * was switched in, so the part after the pause began belongs to the pause.
 */
static __always_inline void note_wait(struct jvm *jvm, struct thread *thread, __u64 wait)
{
	__u64 begin = jvm->pause.begin, gained = wait - thread->wait, since;

	thread->wait = wait;
	if (!begin || jvm->pause.released)
		return;
	since = this_cpu()->since;
	if (since <= begin)
		return;
	gained = min(gained, since - begin);
	__sync_fetch_and_add(&jvm->pause.wait, gained);
	if (thread->waited_in != jvm->pause.id)
		thread->pause_wait = 0;
	thread->waited_in = jvm->pause.id;
	thread->pause_wait += gained;
}

static __always_inline void read_totals(struct thread *thread, struct task_struct *task)
{
	thread->cpu = BPF_CORE_READ(task, se.sum_exec_runtime);
	thread->user_ticks = BPF_CORE_READ(task, utime);
	thread->system_ticks = BPF_CORE_READ(task, stime);
	bpf_core_read(thread->comm, sizeof(thread->comm), &task->comm);
}

/* Brings the entry of the running thread up to date, to the last tick. */
static __always_inline void refresh(struct jvm *jvm, struct thread *thread)
{
	struct task_struct *task = current_task();

	read_totals(thread, task);
	note_wait(jvm, thread, BPF_CORE_READ(task, sched_info.run_delay));
}

/* The wall time for which a quota has held the JVM back. */
static __always_inline __u64 throttled_time(struct jvm *jvm, __u64 now)
{
	__u64 since = jvm->throttled_since;

	return since && now > since ? jvm->throttled_before + (now - since) : jvm->throttled_total;
}

/* The head of every record in the ring buffer. */
EXPORTED(struct, event) {
	__u32 kind;
	__u32 serial;
	__u64 time;
};

static __always_inline void *reserve(struct jvm *jvm, enum event_kind kind, __u64 size)
{
	struct event *event = bpf_ringbuf_reserve(&events, size, 0);

	if (!event) {
		__sync_fetch_and_add(&jvm->lost, 1);
		return 0;
	}
	event->kind = kind;
	event->serial = jvm->serial;
	event->time = bpf_ktime_get_ns();
	return event;
}

/*
 * A wake-up costs the JVM an interrupt. Go polls while events are coming, and asks
 * to be woken only once they have stopped, and then not in the middle of a pause.
 */
static __always_inline void submit(void *event, bool urgent)
{
	struct jvm *jvm = &state.jvms[((struct event *)event)->serial % MAX_JVMS];
	bool wake = urgent || bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > bpf_ringbuf_query(&events, BPF_RB_RING_SIZE) / 8;

	if (urgent)
		state.urgent = 1;
	if (state.asleep && !jvm->pause.begin) {
		state.asleep = 0;
		wake = 1;
	}
	bpf_ringbuf_submit(event, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}
