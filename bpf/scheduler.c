// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* CPU time, waiting and throttling of watched threads, and their coming and going. */

#include "counted.h"

/* For each process, a digest of its code when it was last offered as a candidate. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, __u64);
} offered SEC(".maps");

/* What the task iterators write. */
EXPORTED(struct, baseline) {
	__u64 key;
	struct thread thread;
};

EXPORTED(struct, process_ids) {
	__u32 pid;
	__u32 tgid;
};

static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) + level * bpf_core_type_size(struct upid);
}

/* A task's id in jvmsight's PID namespace, or 0 if it has none there. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, state.pid_level);

	if (BPF_CORE_READ(pid, level) < state.pid_level || (__u64)BPF_CORE_READ(upid, ns) != state.pid_namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

/* glibc keeps a thread's tid beside its thread pointer. musl gives one global address for all tids. */
static __always_inline __u64 descriptor_of(struct task_struct *task)
{
	__u64 tid_address = (__u64)BPF_CORE_READ(task, clear_child_tid), pointer = thread_pointer(task);

	return tid_address - pointer + 4096 < 2 * 4096 ? tid_address : pointer;
}

/* Entries are made early, since a thread has lost its ids by its last switch. */
static __always_inline bool add_thread(struct jvm *jvm, struct task_struct *task, struct baseline *out)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *own = upid_at(pid, BPF_CORE_READ(pid, level));
	struct thread *thread = &out->thread, *entry;

	out->key = key_of(task);
	read_totals(thread, task);
	thread->wait = BPF_CORE_READ(task, sched_info.run_delay);
	thread->serial = jvm->serial;
	thread->start_time = BPF_CORE_READ(task, start_time);
	thread->descriptor = descriptor_of(task);
	thread->tid = visible_id(task);
	thread->local_tid = BPF_CORE_READ(own, nr);
	entry = bpf_map_lookup_elem(&threads, &out->key);
	if (entry && entry->serial == jvm->serial)
		return 1;
	if (!bpf_map_update_elem(&threads, &out->key, thread, BPF_ANY))
		return 1;
	__sync_fetch_and_add(&jvm->untracked_threads, 1);
	return 0;
}

static __always_inline void switch_out(struct jvm *jvm, struct cpu *cpu, struct task_struct *task, bool preempted)
{
	__u64 key = thread_key(task->pid, task->start_time), begin;
	struct thread *thread = bpf_map_lookup_elem(&threads, &key);
	struct cfs_rq *queue = throttled_queue(task);
	long run_state = task_state(task);

	if (jvm->counted_tid == task->pid)
		look_at_counters(jvm->serial);
	begin = jvm->pause.begin;
	if (begin)
		pause_switch_out(jvm, cpu, begin, task);
	if (begin && !preempted && run_state != TASK_RUNNING && works_in_pause(jvm, task))
		begin_block(&jvm->pause, task);
	/* A quota holds nobody back if the thread is going to sleep; in a pause someone always has work. */
	if (queue && !jvm->throttled_since && (begin || preempted || run_state == TASK_RUNNING)) {
		jvm->throttled_before = jvm->throttled_total;
		jvm->throttled_queue = (__u64)queue;
		jvm->throttled_since = bpf_ktime_get_ns();
	}
	if (!thread)
		return;
	thread->cpu = task->se.sum_exec_runtime;
	thread->user_ticks = task->utime;
	thread->system_ticks = task->stime;
	__builtin_memcpy(thread->comm, __builtin_assume_aligned(task->comm, 8), sizeof(thread->comm));
	note_wait(jvm, thread, task->sched_info.run_delay);
	/* The threads that end with their process are not reported as having exited. */
	if (run_state == TASK_DEAD && !(task->signal->flags & SIGNAL_GROUP_EXIT))
		thread->exit_time = bpf_ktime_get_ns();
	mark_ran(key, thread);
}

/*
 * Throttling ends at the first switch-in after the stopped queue was released.
 * Two CPUs can both see that, so the total is assigned and not added to.
 */
static __always_inline void switch_in(struct jvm *jvm, struct cpu *cpu, struct task_struct *task)
{
	struct cfs_rq *queue = (struct cfs_rq *)jvm->throttled_queue;
	__u64 begin = jvm->pause.begin;

	if (jvm->counted_tid == task->pid)
		counted_switch_in(&jvm->counted);
	if (begin)
		pause_switch_in(jvm, cpu, begin, task);
	if (!bpf_core_field_exists(queue->throttle_count) || !jvm->throttled_since || BPF_CORE_READ(queue, throttle_count))
		return;
	jvm->throttled_total = throttled_time(jvm, bpf_ktime_get_ns());
	jvm->throttled_since = 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *ctx)
{
	struct task_struct *prev = (void *)ctx[1], *next = (void *)ctx[2];
	__u32 prev_tgid = prev->tgid, next_tgid = next->tgid;
	struct jvm *jvm;
	struct cpu *cpu;

	if (!(state.buckets[prev_tgid % PID_BUCKETS] | state.buckets[next_tgid % PID_BUCKETS]))
		return 0;
	cpu = this_cpu();
	jvm = find_jvm(prev_tgid);
	if (jvm)
		switch_out(jvm, cpu, prev, ctx[0]);
	jvm = find_jvm(next_tgid);
	cpu->serial = jvm ? jvm->serial : 0;
	if (jvm)
		switch_in(jvm, cpu, next);
	return 0;
}

/* A process that may have become a JVM. */
EXPORTED(struct, candidate_event) {
	struct event head;
	__u64 pid;
};

/* Every JVM starts threads after mapping its library, so those are the processes to look at. */
static __always_inline void offer(struct task_struct *task)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	__u64 digest = BPF_CORE_READ(task, mm, exec_vm) + BPF_CORE_READ(leader, start_time), *last;
	struct candidate_event event = { .head.kind = EVENT_CANDIDATE, .pid = visible_id(leader) };
	__u32 tgid = task->tgid;

	last = bpf_map_lookup_elem(&offered, &tgid);
	if (!event.pid || (last && *last == digest))
		return;
	if (bpf_ringbuf_output(&events, &event, sizeof(event), BPF_RB_FORCE_WAKEUP))
		__sync_fetch_and_add(&state.lost_candidates, 1);
	else
		bpf_map_update_elem(&offered, &tgid, &digest, BPF_ANY);
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *ctx)
{
	struct task_struct *child = (void *)ctx[1];
	struct jvm *jvm = find_jvm(child->tgid);
	struct baseline born = {};
	struct thread *thread;

	if (child->pid == child->tgid) {
		if (jvm)
			jvm->ended = 1;
	} else if (jvm) {
		add_thread(jvm, child, &born);
		thread = bpf_map_lookup_elem(&threads, &born.key);
		if (thread)
			mark_ran(born.key, thread);
	} else if (state.discover) {
		offer(child);
	}
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *ctx)
{
	__u32 tgid = bpf_get_current_pid_tgid() >> 32;
	struct jvm *jvm = find_jvm(tgid);

	if (jvm)
		jvm->ended = 1;
	bpf_map_delete_elem(&offered, &tgid);
	return 0;
}

/* Go runs this on the CPUs that are in use before it reads: a thread that never leaves the CPU causes no switch. */
SEC("raw_tp")
int flush_running(void *ctx)
{
	struct jvm *jvm = find_jvm(bpf_get_current_pid_tgid() >> 32);
	__u64 key = key_of(current_task());
	struct thread *thread;

	this_cpu()->serial = jvm ? jvm->serial : 0;
	if (!jvm)
		return 0;
	if (jvm->counted_tid == (__u32)bpf_get_current_pid_tgid())
		look_at_counters(jvm->serial);
	thread = bpf_map_lookup_elem(&threads, &key);
	if (thread) {
		refresh(jvm, thread);
		mark_ran(key, thread);
	}
	return 0;
}

/* Go runs this once, as itself. */
SEC("raw_tp")
int identify(void *ctx)
{
	struct task_struct *task = current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *own;

	state.pid_level = BPF_CORE_READ(pid, level);
	own = upid_at(pid, state.pid_level);
	state.pid_namespace = (__u64)BPF_CORE_READ(own, ns);
	state.has_throttling = bpf_core_field_exists(struct cfs_rq, throttle_count);
	return 0;
}

SEC("iter/task")
int list_processes(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct process_ids ids;

	if (!task || task->pid != task->tgid)
		return 0;
	ids = (struct process_ids){ visible_id(task), task->tgid };
	bpf_seq_write(ctx->meta->seq, &ids, sizeof(ids));
	return 0;
}

SEC("iter/task")
int take_baselines(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct baseline out = {};
	struct jvm *jvm;

	if (!task || task->exit_state)
		return 0;
	jvm = find_jvm(task->tgid);
	if (jvm && jvm->wants_baseline && add_thread(jvm, task, &out))
		bpf_seq_write(ctx->meta->seq, &out, sizeof(out));
	return 0;
}
