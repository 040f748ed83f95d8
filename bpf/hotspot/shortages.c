// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* The JVM runs out of room for objects, classes, threads, direct buffers or compiled code. */
#ifdef SITE
EVENT(OUT_OF_MEMORY)
EVENT(CODE_CACHE_FULL)
EVENT(DIRECT_LIMIT)
SITE(OUT_OF_MEMORY, send_shortage(hit.jvm, EVENT_OUT_OF_MEMORY, operand(&hit, 0))) /* the message, or 0 for a thread */
SITE(CODE_CACHE_FULL, send_shortage(hit.jvm, EVENT_CODE_CACHE_FULL, 0))
SITE(DIRECT_LIMIT, send_shortage(hit.jvm, EVENT_DIRECT_LIMIT, 0))
#else

EXPORTED(struct, shortage_event) {
	struct event head;
	__u64 message; /* the address of a constant string */
	__u64 tid;
};

static __always_inline void send_shortage(struct jvm *jvm, enum event_kind kind, __u64 message)
{
	struct shortage_event *event = reserve(jvm, kind, sizeof(*event));

	if (!event)
		return;
	event->message = message;
	event->tid = current_tid();
	submit(event, 0);
}
#endif
