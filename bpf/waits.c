// SPDX-License-Identifier: (MIT OR GPL-2.0)
/*
 * Time off the CPU. Every wait is timed, and some have their stack copied as they begin.
 * The length of a wait is not known then, so Go reads the stack of one that lasts.
 */

#include "hotspot/blocker.h"

#define LONG_WAIT 50000000 /* kernel.LongWait */
#define WAIT_SITES 16
#define THINNING_UNIT 256

#ifdef __TARGET_ARCH_arm64
enum { REG_SECOND_ARGUMENT = 1, SYSCALL_POLL = 73, SYSCALL_PPOLL = 73 };
#else
enum { REG_SECOND_ARGUMENT = 13, SYSCALL_POLL = 7, SYSCALL_PPOLL = 271 };
#endif

struct waiter {
	__u64 since; /* 0 unless it is in a wait that counts */
	__u64 skipped; /* the sum of its waits that sent no event */
	__u64 descriptor;
	__u32 second; /* in which the hits were last halved */
	__u16 sampled;
	__u16 unsure; /* it may be no lock that it waits for */
	__u16 hits[WAIT_SITES];
};

/* By thread_key(). A thread has no entry until its first switch. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_THREADS / 2);
	__type(key, __u64);
	__type(value, struct waiter);
} waiters SEC(".maps");

struct class_key {
	__u64 serial;
	__u64 klass;
};

/* Whether a class on which threads park is a lock. Go fills it in. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct class_key);
	__type(value, __u32);
} lock_classes SEC(".maps");

/* It goes with the samples, so that it follows that of its wait. */
EXPORTED(struct, wait_end_event) {
	struct event head;
	__u64 key;
	__u64 since; /* 0 if the thread has ended */
	__u64 skipped;
};

static __always_inline void send_wait_end(struct jvm *jvm, __u64 key, __u64 since, __u64 skipped, __u64 now)
{
	struct wait_end_event *event = bpf_ringbuf_reserve(&samples, sizeof(*event), 0);

	if (!event) {
		__sync_fetch_and_add(&jvm->lost_samples, 1);
		return;
	}
	*event = (struct wait_end_event){ { SAMPLE_WAIT_END, jvm->serial, now }, key, since, skipped };
	submit_stack(event);
}

static __always_inline struct waiter *add_waiter(__u64 key)
{
	struct thread *thread = bpf_map_lookup_elem(&threads, &key);
	struct waiter first = {};

	if (!thread)
		return 0;
	first.descriptor = thread->descriptor;
	bpf_map_update_elem(&waiters, &key, &first, BPF_ANY);
	return bpf_map_lookup_elem(&waiters, &key);
}

/*
 * Waits are thinned by how often the thread has waited at that depth of its stack, by a count that halves each second.
 * A rare wait is thus sampled even in a thread that switches all the time elsewhere.
 */
static __always_inline __u32 odds_of(struct jvm *jvm, struct waiter *waiter, __u64 sp, __u64 now)
{
	__u16 *hits = &waiter->hits[(__u32)(sp >> 4) * 0x9e3779b1 >> 28];
	__u32 seconds = (now >> 30) - waiter->second;

	if (seconds) {
		waiter->second += seconds;
		seconds = min(seconds, 16);
#pragma unroll
		for (int i = 0; i < WAIT_SITES; i++)
			waiter->hits[i] >>= seconds;
	}
	if (*hits < 0xffff)
		++*hits;
	return 1 + *hits * jvm->tracing.thinning / THINNING_UNIT;
}

/* Fills in this CPU's cause with the system call that the current thread is in. */
__noinline int read_call(__u64 registers)
{
	struct fdtable *table = BPF_CORE_READ(current_task(), files, fdt);
	struct wait_cause *cause = this_cause();
	__u64 argument = read_register((void *)registers, 8 * REG_FIRST_ARGUMENT);
	struct file *file = 0;
	struct socket *socket;
	__u32 fd = argument;

	if (!cause)
		return 0;
	cause->syscall = read_register((void *)registers, 8 * REG_SYSCALL);
	if (cause->syscall == SYSCALL_POLL || cause->syscall == SYSCALL_PPOLL) {
		cause->polls = read_register((void *)registers, 8 * REG_SECOND_ARGUMENT);
		cause->poll_events = USER(__u16, argument + 4);
		fd = USER(__u32, argument);
	}
	cause->file_mode = 0;
	if (fd >= BPF_CORE_READ(table, max_fds))
		return 0;
	bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
	cause->file_mode = BPF_CORE_READ(file, f_inode, i_mode);
	socket = BPF_CORE_READ(file, private_data);
	cause->socket_state = BPF_CORE_READ(socket, sk, __sk_common.skc_state);
	return 0;
}

static __always_inline bool awaits_lock(struct jvm *jvm, struct waiter *waiter, struct blocker *blocker)
{
	struct class_key class = { jvm->serial, blocker->klass };
	__u32 *is_lock;

	waiter->unsure = 0;
	if (blocker->monitor || !blocker->klass)
		return blocker->monitor != 0;
	is_lock = bpf_map_lookup_elem(&lock_classes, &class);
	waiter->unsure = !is_lock;
	return !is_lock || *is_lock;
}

/* Returns the odds at which the wait was chosen for a sample, or 0. */
static __always_inline __u32 begin_wait(struct jvm *jvm, struct task_struct *task, bool runnable, __u64 now)
{
	__u64 key = thread_key(task->pid, task->start_time), sp;
	struct waiter *waiter = bpf_map_lookup_elem(&waiters, &key) ?: add_waiter(key);
	struct wait_cause *cause;
	__u32 odds;

	if (!waiter)
		return 0;
	if (task_state(task) == TASK_DEAD) {
		send_wait_end(jvm, key, 0, waiter->skipped, now);
		bpf_map_delete_elem(&waiters, &key);
		return 0;
	}
	bpf_probe_read_kernel(&sp, sizeof(sp), task->stack + state.registers_offset + 8 * REG_SP);
	if (jvm->tracing.locks_only) {
		cause = this_cause();
		read_blocker(jvm->serial, anchored_thread(jvm, waiter->descriptor, sp));
		if (!cause || !awaits_lock(jvm, waiter, &cause->blocker))
			return 0;
	}
	/* A thread is preempted at any depth. */
	odds = odds_of(jvm, waiter, runnable ? 0 : sp, now);
	waiter->sampled = 0;
	waiter->since = now;
	if (bpf_get_prandom_u32() % odds)
		return 0;
	/* Room is kept for the ends of waits. */
	if (bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA) > bpf_ringbuf_query(&samples, BPF_RB_RING_SIZE) / 4 * 3)
		return 0;
	if (!jvm->tracing.locks_only)
		read_blocker(jvm->serial, anchored_thread(jvm, waiter->descriptor, sp));
	waiter->sampled = 1;
	return odds;
}

static __always_inline void end_wait(struct jvm *jvm, struct task_struct *task, __u64 now)
{
	__u64 key = thread_key(task->pid, task->start_time), since;
	struct waiter *waiter = bpf_map_lookup_elem(&waiters, &key);

	if (!waiter) {
		since = jvm->tracing.waits_since;
		if (add_waiter(key) && task->start_time < since)
			send_wait_end(jvm, key, since, 0, now);
		return;
	}
	since = waiter->since;
	if (!since)
		return;
	waiter->since = 0;
	if (waiter->sampled || now - since >= LONG_WAIT)
		send_wait_end(jvm, key, since, waiter->skipped, now);
	else if (!waiter->unsure)
		waiter->skipped += now - since;
}

static __always_inline struct jvm *find_traced_jvm(__u32 tgid)
{
	struct jvm *jvm = find_jvm(tgid);

	return jvm && jvm->tracing.waits_since ? jvm : 0;
}

SEC("tp_btf/sched_switch")
int on_wait_switch(__u64 *ctx)
{
	struct task_struct *prev = (void *)ctx[1], *next = (void *)ctx[2];
	struct stack_event *event;
	struct wait_cause *cause;
	struct jvm *jvm;
	bool runnable;
	__u32 odds;
	__u64 now;

	if (!(state.buckets[(__u32)prev->tgid % PID_BUCKETS] | state.buckets[(__u32)next->tgid % PID_BUCKETS]))
		return 0;
	now = bpf_ktime_get_ns();
	jvm = find_traced_jvm(next->tgid);
	if (jvm)
		end_wait(jvm, next, now);
	jvm = find_traced_jvm(prev->tgid);
	if (!jvm)
		return 0;
	runnable = ctx[0] || task_state(prev) == TASK_RUNNING;
	odds = begin_wait(jvm, prev, runnable, now);
	cause = odds ? this_cause() : 0;
	if (!cause)
		return 0;
	cause->odds = odds;
	cause->runnable = runnable;
	cause->in_pause = jvm->pause.begin != 0;
	read_call((__u64)BPF_CORE_READ(prev, stack) + state.registers_offset);
	event = reserve_stack(jvm);
	if (!event)
		return 0;
	event->head.kind = SAMPLE_WAIT;
	event->head.time = now;
	event->wait = *cause;
	submit_stack(event);
	return 0;
}
