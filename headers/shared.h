/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* The state that BPF and Go share. Times are CLOCK_MONOTONIC nanoseconds. */
#pragma once

#include "kernel_types.h"
#include "omr.h"

#define MAX_JVMS 1024
#define MAX_CPUS 1024
#define MAX_THREADS 131072
#define MAX_MANAGERS 4
#define MAX_GROUPS 16
#define MAX_LIBRARIES 4
#define MAX_OPERANDS 8
#define PID_BUCKETS 65536
#define BUCKET_DEPTH 4

/* A thread's totals since it started. The key is thread_key(). */
struct thread {
	/* First, so that a reader who finds it set also finds the final totals. */
	__u64 exit_time;
	__u64 cpu;
	__u64 wait;
	__u64 user_ticks;
	__u64 system_ticks;
	__u64 comm[2];
	__u32 epoch; /* when it was last put on the queue of threads that ran */
	__u32 serial;

	__u64 start_time;
	__u64 descriptor; /* an address in the C library's descriptor of the thread */
	__u32 tid; /* in jvmsight's PID namespace */
	__u32 local_tid; /* in its own */

	__u64 retired_bytes; /* allocated by the Java threads that it has been */
	__u32 retirements;
	__u32 arrived_in; /* the low bits of pause ids */
	__u64 waited_in;
	__u64 pause_wait;
};

/* In halves, so that it takes 12 bytes. */
struct ran_entry {
	__u32 key_low, key_high;
	__u32 epoch;
};

enum operand_kind { OPERAND_CONSTANT, OPERAND_REGISTER, OPERAND_INDIRECT };

EXPORTED(struct, operand) {
	__s64 value;
	__s16 reg; /* offsets in pt_regs; -1 for none */
	__s16 index;
	__u8 kind;
	__u8 size;
	__u8 is_signed;
	__u8 scale;
};

struct site_key {
	__u64 table;
	__u64 address; /* at link time */
};

/* A probed file in one process. */
EXPORTED(struct, library) {
	__u64 table; /* of its sites; 0 ends the list */
	__u64 bias; /* from an address at link time to the one in the process */
};

struct site {
	__u32 kind;
	__u32 group; /* probes are attached, counted and detached by group; Go numbers them */
	struct operand operands[MAX_OPERANDS];
};

/* The JVM's counters that are copied while it is known to be alive. */
EXPORTED(enum, counter_index) {
	COUNTER_LOADED,
	COUNTER_SHARED_LOADED,
	COUNTER_UNLOADED,
	COUNTER_SHARED_UNLOADED,
	COUNTER_TLAB_WORDS,
	COUNTER_TLAB_REFILLS,
	COUNTER_TLAB_OUTSIDE,
	COUNTER_TLAB_GC_WASTE,
	COUNTER_TLAB_REFILL_WASTE,
	COUNTER_COUNT,
};

/* Addresses and offsets in one HotSpot process. An address of 0 is unknown. */
EXPORTED(struct, hotspot_layout) {
	__u64 current_operation;
	__u64 waiting_to_block;
	__u64 pause_timer; /* JDK 8 and 11: its start, counted from clock_origin */
	__u64 clock_origin;
	__u64 synced_at; /* from JDK 13: when the threads had stopped, and when they were released */
	__u64 ended_at;
	__u64 gc_cause;
	/* The first of a list linked at next_thread (JDK 8 and 11) or, if that is 0, a ThreadsList. */
	__u64 thread_list;
	__u64 counters[COUNTER_COUNT];
	__u16 next_thread;
	__u16 list_length;
	__u32 list_elements;
	__u16 operation_type; /* in a VM_Operation's vtable */
	__u16 os_thread;
	__u16 thread_id;
	__u16 saved_pc;
	__u16 anchor;
	__u16 allocated_bytes;
	__u16 tlab;
	__u16 last_gc_stat;
	__u16 klass_name;
	__u16 klass_loader_data;
	__u16 loader_klass; /* 0 where the loader data has only the loader object */
	__u16 symbol_length;
	__u16 symbol_body;
	__u16 task_method;
	__u16 task_level;
	__u16 const_method;
	__u16 constants;
	__u16 name_index;
	__u16 pool_holder;
	__u16 pool_size;
};

/* How to get from a JavaThread to the lock that it waits for, and to that one's owner. */
EXPORTED(struct, lock_layout) {
	__u64 klass_base;
	__u16 class_word; /* in an object */
	__u8 class_size;
	__u8 class_shift;
	__u8 klass_shift;
	bool coloured; /* references are those of the generational ZGC */
	bool thread_is_handle;
	bool object_is_handle;
	__u16 pending; /* in a JavaThread; 0 if locks cannot be read */
	__u16 thread;
	__u16 object; /* in an ObjectMonitor */
	__u16 owner;
	__u16 locker;
	__u16 blocker; /* in a java.lang.Thread */
	__u16 peer;
	__u16 lock_owner; /* in a lock of java.util.concurrent */
	__u16 mirrored; /* in a java.lang.Class */
	__u16 padding[3];
};

/* What a sample copies of a HotSpot process beside the stack. An address or offset of 0 is unknown. */
EXPORTED(struct, sampling) {
	__u64 compiles; /* the addresses of two counts, by which Go tells what has changed since */
	__u64 unloads;
	__u16 anchor; /* in a JavaThread */
	/* From a JavaThread's handles on its virtual thread and its own, to the frozen frames. */
	__u16 mounted;
	__u16 object;
	__u16 continuation;
	__u16 tail;
	__u16 chunk_parent;
	__u16 chunk_sp;
	__u16 chunk_end;
	__u16 chunk_arguments;
	__u16 chunk_stack;
	__u16 reference_size;
	__u16 reference_shift;
	__u64 reference_base;
	__u64 thread_slot; /* where the C library's descriptor of a thread has its JavaThread */
	struct lock_layout locks;
};

/* What is sampled beside the CPU. */
EXPORTED(struct, tracing) {
	__u64 waits_since; /* 0 unless waits are */
	__u32 locks_only;
	__u32 page_bits; /* log2 of the size of a page; 0 unless page faults are */
	__u64 thinning; /* Go raises it to get fewer samples of waits or of allocations */
	__u64 heap_start;
	__u64 heap_size;
};

EXPORTED(struct, pause_totals) {
	__u64 count;
	__u64 duration;
	__u64 sync;
	__u64 throttled;
	__u64 gc_count;
	__u64 gc_duration;
};

/* A pause, in progress or over. Times other than begin are relative to it. */
EXPORTED(struct, pause) {
	__u64 begin; /* 0 between pauses */
	__u64 id;
	__u64 sync; /* 0 until all threads have stopped */
	__u64 cpu;
	__u64 wait;
	__u64 throttled;
	__u64 armed; /* threads were not told to stop before this */
	__u64 operation_type; /* the address of VM_Operation::type() */
	__u64 operation_name;
	__u64 arrivals;
	__u64 arrival_sum;
	__u64 last_thread; /* a JavaThread */
	__u64 last_arrival;
	__u64 last_wait;
	__u64 last_poll_pc;
	__u64 last_frame_pc;
	__u64 last_frame_method;
	__u32 last_alone; /* no other thread was still awaited */
	__u32 last_tid; /* local tids */
	__u32 requester_tid;
	__u32 collected;
	__u16 unarmed; /* the thread that began it left the CPU before telling the others to stop */
	__u16 released; /* they run again, although it has yet to end */
	__u32 inherited; /* it began before the attach */
	__u64 write_wait;
	__u64 fault_wait;
	__u64 blocked_since;
	__u32 blocked_tid; /* the kernel's id of the thread that is blocked now, or 0 */
	__u16 blocked_in_write;
	__u16 evacuation_failed;
};

/* A collection whose statistics the JVM had not finished when we saw it end. */
struct unsent_stat {
	__u64 manager;
	__u64 index;
};

/* What a JVM's own counters say of its pauses so far. */
struct pause_counts {
	__u64 count;
	__u64 sync;
	__u64 time;
	__u64 running; /* the time between pauses, up to the start of the latest */
	__u64 collections;
};

/* Pauses that are read from those counters: see bpf/counted.h. */
EXPORTED(struct, counted_pauses) {
	__u64 count_at; /* addresses; 0 is none */
	__u64 sync_at;
	__u64 time_at;
	__u64 running_at;
	__u64 collections_at[MAX_MANAGERS];
	struct pause_counts seen; /* at the last look */
	struct pause_counts done; /* of the pauses in the totals */
	__u64 since; /* the last look, or the thread's switch-in if that is later */
	__u64 off_cpu; /* for how long it had been away then */
	__u32 time_has_sync;
	__u32 unsure; /* the last pause in done may not be over */
};

EXPORTED(enum, stall_kind) { STALL_ALLOCATION, STALL_GC_LOCKER, STALL_PACING, STALL_KINDS };

struct stall_totals {
	__u64 count;
	__u64 duration;
};

EXPORTED(struct, sent_signal) {
	__u16 number; /* 0 if there was none */
	__u16 by_process; /* and not by the kernel, in which case the rest means nothing */
	__u32 pid; /* in jvmsight's PID namespace, or 0 */
	__u8 comm[16];
};

struct death {
	/* The first SIGKILL, the latest request to shut down, and the latest other signal from another process. */
	struct sent_signal kill, shutdown, other;
	__u64 peak_pages; /* resident */
	__u32 status; /* as wait(2) gives it */
	__u16 oom_victim;
	__u16 exited;
};

EXPORTED(struct, jvm) {
	__u32 tgid;
	__u32 next; /* in its bucket: a slot plus 1 */
	__u32 serial; /* unique to this use of the slot */
	__u32 ended; /* it called exec, or its pid was used again */
	__u64 counted_tid; /* the thread at whose switches the counters are read, or 0 */
	__u64 throttled_since;
	__u64 throttled_before;
	__u64 throttled_total;
	__u64 throttled_queue;
	struct pause pause;

	struct pause_totals pauses;
	__u64 vm_thread; /* the pid and tid that began the pause */
	__u64 stop_flag; /* the address of an int that is not 0 while threads must stop, if known */
	__u64 longest_pause;
	struct stall_totals stalls[STALL_KINDS];
	struct death death;
	__u64 lost;
	__u64 untracked_threads;
	__u64 hits[MAX_GROUPS];
	struct unsent_stat stats[MAX_MANAGERS];
	__u64 counters[COUNTER_COUNT];

	__u32 wants_baseline;
	__u32 groups; /* a bit for each enabled group */
	__u64 attachments; /* changes with groups: what a probe noted under another value may be stale */
	struct library libraries[MAX_LIBRARIES];
	struct hotspot_layout hotspot;
	struct omr_state omr;
	struct counted_pauses counted;

	struct sampling sampling;
	__u64 sample_rate; /* a second; 0 for none */
	__u64 lost_samples;
	struct tracing tracing;
};

/* One cache line for each CPU. */
struct cpu {
	__u64 serial; /* of the JVM that is running, or 0 */
	__u64 since; /* its switch-in, if that was during a pause */
	__u64 runtime; /* the thread's CPU time then */
	__u64 padding[5];
};

EXPORTED(struct, shared_state) {
	/* By the low bits of the tgid: a slot plus 1, or 0. */
	__u16 buckets[PID_BUCKETS];
	struct cpu cpus[MAX_CPUS];
	struct jvm jvms[MAX_JVMS];
	__u64 pid_namespace;
	__u32 pid_level;
	__u32 epoch;
	__u32 discover;
	__u32 has_throttling;
	__u32 asleep; /* Go is not polling the ring */
	__u32 urgent; /* an event asks for the threads to be read now */
	__u64 lost_candidates;
	__u32 tick_rate;
	__u32 registers_offset; /* of the user registers in a task's kernel stack */
};
