// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* The JVM's own part in its end. */
#ifdef SITE
EVENT(HALT)
EVENT(CRASH)
EVENT(CRASH_FILE)
SITE(HALT, send_ending(hit.jvm, EVENT_HALT, 0, 0))
SITE(CRASH, send_ending(hit.jvm, EVENT_CRASH, operand(&hit, 0), operand(&hit, 1))) /* id, pc */
SITE(CRASH_OBJECT, on_crash_object(&hit)) /* VMError */
SITE(CRASH_FILE, on_crash_file(&hit)) /* the descriptor or -1, the variable that holds the path */
#else

/* In JDK 8's share/vm/utilities/vmError.hpp. */
#define ERROR_ID 0
#define ERROR_PC 32

/* A thread halts the JVM, or reports a fatal error. */
EXPORTED(struct, ending_event) {
	struct event head;
	__u64 pc;
	__u32 id; /* a signal, or a VMErrorType */
	__u32 tid;
};

EXPORTED(struct, crash_file_event) {
	struct event head;
	struct text path;
};

/* It is urgent, since the thread and the pc can be named only while the process lives. */
static __always_inline void send_ending(struct jvm *jvm, enum event_kind kind, __u32 id, __u64 pc)
{
	struct ending_event *event = reserve(jvm, kind, sizeof(*event));

	if (!event)
		return;
	event->pc = pc;
	event->id = id;
	event->tid = current_tid();
	submit(event, 1);
}

static __always_inline void on_crash_object(struct hit *hit)
{
	__u64 error = operand(hit, 0);

	send_ending(hit->jvm, EVENT_CRASH, USER(__u32, error + ERROR_ID), USER(__u64, error + ERROR_PC));
}

static __always_inline void on_crash_file(struct hit *hit)
{
	struct crash_file_event *event = reserve(hit->jvm, EVENT_CRASH_FILE, sizeof(*event));
	long length;

	if (!event)
		return;
	length = bpf_probe_read_user_str(event->path.bytes, TEXT_SIZE, (void *)variable(hit, 1));
	/* A path that was cut, or not opened, names no file. */
	if (length <= 0 || length == TEXT_SIZE || (int)operand(hit, 0) < 0)
		length = 1;
	event->path.length = event->path.copied = length - 1;
	submit(event, 0);
}
#endif
