// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* Threads that the collector holds up without stopping the others. */
#ifdef SITE
EVENT(STALL)
SITE(Z_PHASE_END, on_z_phase_end(&hit)) /* the phase, its start and end, the variable that is the stall's phase */
SITE(STALL_BEGIN, on_stall_begin(hit.jvm))
SITE(STALL_WAIT, on_stall_wait(hit.jvm))
SITE(ALLOCATION_RESUME, on_stall_resume(hit.jvm, STALL_ALLOCATION))
SITE(GC_LOCKER_RESUME, on_stall_resume(hit.jvm, STALL_GC_LOCKER))
SITE(PACING_RESUME, on_stall_resume(hit.jvm, STALL_PACING))
#else

EXPORTED(struct, stall_event) {
	struct event head;
	__u64 duration;
	__u32 kind;
	__u32 tid;
};

struct stall {
	__u64 start, attachments;
};

/* By thread_key(), for the stalls that the JVM does not time. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, struct stall);
} stalls SEC(".maps");

static __always_inline void send_stall(struct jvm *jvm, enum stall_kind kind, __u64 duration)
{
	struct stall_event *event = reserve(jvm, EVENT_STALL, sizeof(*event));

	__sync_fetch_and_add(&jvm->stalls[kind].count, 1);
	__sync_fetch_and_add(&jvm->stalls[kind].duration, duration);
	if (!event)
		return;
	event->duration = duration;
	event->kind = kind;
	event->tid = current_tid();
	submit(event, 0);
}

/* The times are Ticks, which begin with nanoseconds (share/utilities/ticks.hpp). */
static __always_inline void on_z_phase_end(struct hit *hit)
{
	if (operand(hit, 0) == variable(hit, 3))
		send_stall(hit->jvm, STALL_ALLOCATION, USER(__u64, operand(hit, 2)) - USER(__u64, operand(hit, 1)));
}

static __always_inline void on_stall_begin(struct jvm *jvm)
{
	struct stall begun = { bpf_ktime_get_ns(), jvm->attachments };
	__u64 key = key_of(current_task());

	bpf_map_update_elem(&stalls, &key, &begun, BPF_ANY);
}

/* A thread can wait more than once before it resumes. */
static __always_inline void on_stall_wait(struct jvm *jvm)
{
	__u64 key = key_of(current_task());
	struct stall *earlier = bpf_map_lookup_elem(&stalls, &key);

	if (!earlier || earlier->attachments != jvm->attachments)
		on_stall_begin(jvm);
}

static __always_inline void on_stall_resume(struct jvm *jvm, enum stall_kind kind)
{
	__u64 key = key_of(current_task());
	struct stall *stall = bpf_map_lookup_elem(&stalls, &key);

	if (!stall)
		return;
	if (stall->attachments == jvm->attachments)
		send_stall(jvm, kind, bpf_ktime_get_ns() - stall->start);
	bpf_map_delete_elem(&stalls, &key);
}
#endif
