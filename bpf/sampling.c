// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* Samples of stacks. BPF only copies; Go unwinds. */

#include "maps.h"
#include "probe_args.h"

#define PAGE 4096
#define MAX_STACK_PAGES 64
#define MAX_FROZEN_PAGES 16
#define MAX_KERNEL_FRAMES 48
#define REGISTER_WORDS 33

/* Words of pt_regs, whose start is the kernel's ABI. */
#ifdef __TARGET_ARCH_arm64
enum { REG_SP = 31, REG_PC = 32, REG_COUNT = 33, REG_FIRST_ARGUMENT = 34, REG_SYSCALL = 35, SYSCALL_BPF = 280 };
#else
enum { REG_SP = 19, REG_PC = 16, REG_COUNT = 21, REG_FIRST_ARGUMENT = 14, REG_SYSCALL = 15, SYSCALL_BPF = 321 };
#endif
#define COMMAND_TEST_RUN 10

/* Go sets its size. It is apart from the events, which a flood of samples must not push out. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 2 << 20);
} samples SEC(".maps");

/* The JavaThread of each thread that has been sampled, by thread_key(). Go fills it in. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, __u64);
} java_threads SEC(".maps");

/* Whole pages of the target's memory, for the sake of the bytes from start to end. */
EXPORTED(struct, page_range) {
	__u64 start;
	__u64 end;
	__u64 pages;
};

/* The kind in a sample's head. */
EXPORTED(enum, sample_kind) { SAMPLE_TICK, SAMPLE_WAIT, SAMPLE_WAIT_END, SAMPLE_ALLOCATION, SAMPLE_PAGE, SAMPLE_HUGE_PAGE };

/* The lock that a thread is about to wait for. Go checks each class. */
EXPORTED(struct, blocker) {
	__u64 monitor; /* 0 if it parks */
	__u64 klass;
	__u64 mirrored;
	__u64 owner; /* the monitor's two words */
	__u64 locker;
	__u64 owner_tid; /* local; of a lock of java.util.concurrent */
};

/* Why a thread leaves the CPU. */
EXPORTED(struct, wait_cause) {
	struct blocker blocker;
	__u64 polls; /* how many descriptors it polls, and the events wanted of the first */
	__u16 poll_events;
	__u16 file_mode; /* of that descriptor, or else of the call's first argument */
	__s32 syscall; /* -1 for none */
	__u32 odds; /* one in so many such waits is sampled */
	__u16 socket_state;
	__u8 runnable;
	__u8 in_pause;
};

/* The pages of the stack follow, and then those of the frozen frames. */
EXPORTED(struct, stack_event) {
	struct event head;
	__u64 key;
	struct thread thread;
	__u64 late_for; /* the pause that is waiting for threads to stop */
	__u64 java_thread;
	__u64 anchor[3];
	__u32 compiles;
	__u32 unloads;
	struct page_range stack;
	struct page_range frozen;
	__u64 registers[REGISTER_WORDS];
	__u8 code[48];
	__s64 kernel_bytes;
	__u64 kernel[MAX_KERNEL_FRAMES];
	/* Each of these is set only in its own kind of sample. */
	struct wait_cause wait;
	__u64 allocated_klass;
	__u64 allocated_bytes;
	__u64 touched;
};

/*
 * A task's user registers end its kernel stack, whose size and padding depend on the kernel's
 * configuration. Go runs this once, so the right place is the one that shows this system call.
 */
SEC("raw_tp")
int find_registers(void *ctx)
{
	void *stack = BPF_CORE_READ(current_task(), stack);

#pragma unroll
	for (int i = 0; i < 8; i++) {
		__u32 offset = (16384 << i / 2) - i % 2 * 16 - bpf_core_type_size(struct pt_regs);

		if ((__u32)read_register(stack + offset, 8 * REG_SYSCALL) == SYSCALL_BPF &&
		    read_register(stack + offset, 8 * REG_FIRST_ARGUMENT) == COMMAND_TEST_RUN) {
			state.registers_offset = offset;
			break;
		}
	}
	return 0;
}

static __always_inline struct page_range pages_of(__u64 start, __u64 end, __u64 limit)
{
	__u64 pages = end > start ? (end - 1) / PAGE - start / PAGE + 1 : 0;

	return (struct page_range){ start, end, min(pages, limit) };
}

/* The C library keeps a thread's descriptor just above its stack, except for the first thread. */
static __always_inline __u64 stack_end(struct task_struct *task, __u64 sp)
{
	const __u64 largest = 4ULL << 30;
	__u64 descriptor = thread_pointer(task), first = BPF_CORE_READ(task, mm, start_stack);

	if (!first) /* The thread is exiting. */
		return 0;
	if (descriptor - sp < largest)
		return descriptor;
	if (first - sp < largest)
		return first + 16;
	return sp + 8 * PAGE; /* It runs on a stack of its own making. */
}

static __always_inline __u64 read_reference(struct sampling *layout, __u64 address)
{
	__u64 value;

	if (layout->reference_size == 8)
		return USER(__u64, address);
	value = USER(__u32, address);
	return value ? layout->reference_base + (value << (layout->reference_shift & 7)) : 0;
}

static __always_inline struct page_range chunk_pages(struct sampling *layout, __u64 chunk)
{
	__u64 sp = USER(__u32, chunk + layout->chunk_sp), end = USER(__u32, chunk + layout->chunk_end);
	__u64 words = chunk + layout->chunk_stack;

	if (layout->chunk_arguments)
		end -= USER(__u32, chunk + layout->chunk_arguments);
	/* The newest frame's return address and frame pointer are below its stack pointer. */
	return pages_of(words + 8 * sp - 16, sp < end ? words + 8 * end : 0, MAX_FROZEN_PAGES);
}

/* The newest frames that a mounted virtual thread has on the heap. They move only in a pause. */
static __always_inline struct page_range frozen_pages(struct jvm *jvm, __u64 java_thread)
{
	struct sampling *layout = &jvm->sampling;
	struct page_range none = {}, frames;
	__u64 mounted, chunk;

	if (!java_thread || !layout->mounted || (jvm->pause.begin && jvm->pause.sync))
		return none;
	mounted = USER(__u64, USER(__u64, java_thread + layout->mounted));
	if (mounted == USER(__u64, USER(__u64, java_thread + layout->object)))
		return none;
	chunk = read_reference(layout, read_reference(layout, mounted + layout->continuation) + layout->tail);
	frames = chunk_pages(layout, chunk);
	return frames.pages ? frames : chunk_pages(layout, read_reference(layout, chunk + layout->chunk_parent));
}

/* A record's size must be a constant. Pages are read one by one, since any may not be resident. */
static __always_inline struct stack_event *reserve_pages(const __u64 room, struct page_range *stack, struct page_range *frozen)
{
	struct stack_event *event = bpf_ringbuf_reserve(&samples, sizeof(*event) + room * PAGE, 0);
	__u64 first = stack->pages, count = first + frozen->pages, address = stack->start & -PAGE;

	if (!event)
		return 0;
#pragma nounroll
	for (__u64 i = 0; i < room; i++) {
		if (i >= count)
			break;
		/* Without a branch, which would double the verifier's work at each page. */
		__u64 second = -(((i ^ first) - 1) >> 63);

		barrier_var(second);
		address = (address & ~second) | (frozen->start & -PAGE & second);
		bpf_probe_read_user((void *)(event + 1) + i * PAGE, PAGE, (void *)address);
		address += PAGE;
	}
	return event;
}

/* The JavaThread of the current thread, if that has left Java code. The JVM's other threads have no such anchor. */
static __always_inline __u64 anchored_thread(struct jvm *jvm, __u64 descriptor, __u64 sp)
{
	__u64 thread = jvm->sampling.thread_slot ? USER(__u64, (descriptor & -8) + jvm->sampling.thread_slot) : 0;

	return thread && USER(__u64, thread + jvm->sampling.anchor) - sp < 1 << 20 ? thread : 0;
}

/* Copies the current thread's registers and stacks. The caller fills in its own part, and calls submit_stack. */
static __always_inline struct stack_event *reserve_stack(struct jvm *jvm)
{
	struct task_struct *task = current_task();
	void *registers = BPF_CORE_READ(task, stack) + state.registers_offset;
	__u64 key = key_of(task), sp = read_register(registers, 8 * REG_SP), *known, java_thread, pages;
	struct thread *thread = bpf_map_lookup_elem(&threads, &key);
	struct page_range stack, frozen;
	struct stack_event *event = 0;

	if (!thread)
		goto lost;
	known = bpf_map_lookup_elem(&java_threads, &key);
	java_thread = known ? *known : anchored_thread(jvm, thread->descriptor, sp);
	stack = pages_of(sp, stack_end(task, sp), MAX_STACK_PAGES);
	frozen = frozen_pages(jvm, java_thread);
	pages = stack.pages + frozen.pages;
	if (pages <= 3)
		event = reserve_pages(3, &stack, &frozen);
	else if (pages <= 6)
		event = reserve_pages(6, &stack, &frozen);
	else if (pages <= 14)
		event = reserve_pages(14, &stack, &frozen);
	else if (pages <= 32)
		event = reserve_pages(32, &stack, &frozen);
	else
		event = reserve_pages(MAX_STACK_PAGES + MAX_FROZEN_PAGES, &stack, &frozen);
	if (!event)
		goto lost;
	event->head = (struct event){ .serial = jvm->serial, .time = bpf_ktime_get_ns() };
	event->key = key;
	bpf_probe_read_kernel(&event->thread, sizeof(*thread), thread);
	event->java_thread = java_thread;
	event->stack = stack;
	event->frozen = frozen;
	bpf_probe_read_kernel(event->registers, 8 * REG_COUNT, registers);
	bpf_probe_read_user(event->code, sizeof(event->code), (void *)event->registers[REG_PC]);
	event->kernel_bytes = 0;
	event->late_for = jvm->pause.begin && !jvm->pause.sync ? jvm->pause.id : 0;
	event->compiles = jvm->sampling.compiles ? USER(__u32, jvm->sampling.compiles) : 0;
	event->unloads = jvm->sampling.unloads ? USER(__u32, jvm->sampling.unloads) : 0;
	event->anchor[0] = 0;
	if (java_thread)
		bpf_probe_read_user(event->anchor, sizeof(event->anchor), (void *)java_thread + jvm->sampling.anchor);
	return event;
lost:
	__sync_fetch_and_add(&jvm->lost_samples, 1);
	return 0;
}

/* Wakes Go only if it has stopped polling, or the ring is filling. */
static __always_inline void submit_stack(void *event)
{
	bool wake = state.asleep || bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA) > bpf_ringbuf_query(&samples, BPF_RB_RING_SIZE) / 4;

	if (state.asleep)
		state.asleep = 0;
	bpf_ringbuf_submit(event, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* Each CPU's timer ticks at the highest rate that any JVM wants. */
SEC("perf_event")
int on_tick(void *ctx)
{
	struct jvm *jvm = find_jvm(bpf_get_current_pid_tgid() >> 32);
	struct stack_event *event;

	if (!jvm || !jvm->sample_rate || bpf_get_prandom_u32() % state.tick_rate >= jvm->sample_rate)
		return 0;
	event = reserve_stack(jvm);
	if (!event)
		return 0;
	event->kernel_bytes = bpf_get_stack(ctx, event->kernel, sizeof(event->kernel), 0);
	submit_stack(event);
	return 0;
}
