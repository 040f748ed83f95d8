// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* Threads' names, and what they had allocated when they or the JVM ended. */
#ifdef SITE
EVENT(NAME)
EVENT(EXITING)
SITE(THREAD_NAME, on_thread_name(&hit)) /* name */
SITE(THREAD_RETIRE, on_thread_retire(&hit)) /* JavaThread */
SITE(EXITING, on_exiting(hit.jvm->serial))
#else

#define MAX_LAST_THREADS 64

/* A thread named itself. */
EXPORTED(struct, name_event) {
	struct event head;
	__u64 key;
	struct thread thread;
	struct text name;
};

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

/* The JVM is about to exit. */
EXPORTED(struct, exiting_event) {
	struct event head;
	__u64 count;
	struct {
		__u64 local_tid;
		__u64 allocated;
	} threads[MAX_LAST_THREADS];
};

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
#endif
