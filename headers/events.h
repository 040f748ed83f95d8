/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* What goes through the ring buffer. */
#pragma once

#include "shared.h"

#define TEXT_SIZE 256
#define MAX_LAST_THREADS 64

enum event_kind {
	EVENT_CANDIDATE,
	EVENT_PAUSE,
	EVENT_COLLECTION,
	EVENT_STAT,
	EVENT_POOL,
	EVENT_CLASS,
	EVENT_NAME,
	EVENT_COMPILE,
	EVENT_EXITING,
	EVENT_OMR,
	EVENT_OMR_CLASS,
};

struct event {
	__u32 kind;
	__u32 serial;
	__u64 time;
};

/* Text from the target. Go reads what was not resident, or did not fit, by address. */
struct text {
	__u64 address;
	__u32 length;
	__u32 copied;
	__u8 bytes[TEXT_SIZE];
};

/* A process that may have become a JVM. */
struct candidate_event {
	struct event head;
	__u64 pid;
};

struct pause_event {
	struct event head;
	struct pause pause;
	struct pause_totals totals; /* this pause included */
	__u64 counters[COUNTER_COUNT];
};

struct collection_event {
	struct event head;
	__u64 manager;
	__u64 index; /* 0 if the layout was not known yet */
	__u64 pause_id;
	__u64 cause;
};

/* HotSpot's MemoryUsage and GCStatInfo. */
struct usage {
	__u64 init, used, committed, max;
};

struct gc_stat {
	__u64 index, start, end, before, after;
	__u32 pools;
	__u32 padding;
};

struct stat_event {
	struct event head;
	__u64 manager;
	struct gc_stat stat;
	struct usage before[MAX_POOLS];
	struct usage after[MAX_POOLS];
};

struct pool_event {
	struct event head;
	__u64 manager_name;
	__u64 pool_name;
	__u64 pause_id;
	__u64 is_end;
	struct usage usage;
	__u8 cause[64];
};

struct class_event {
	struct event head;
	__u64 loader; /* its Klass, or the class word of its header; 0 for bootstrap */
	__u64 loader_data; /* its ClassLoaderData, from JDK 9 on */
	__u32 tid;
	__u8 unloaded;
	__u8 shared;
	__u8 loader_known;
	__u8 padding;
	struct text name;
};

/* A thread named itself. */
struct name_event {
	struct event head;
	__u64 key;
	struct thread thread;
	struct text name;
};

/* The JVM is about to exit. */
struct exiting_event {
	struct event head;
	__u64 count;
	struct {
		__u64 local_tid;
		__u64 allocated;
	} threads[MAX_LAST_THREADS];
};

struct compile_event {
	struct event head;
	__u64 duration;
	__u64 compiler; /* the address of its name, or 0 */
	__u32 level;
	__u32 tid;
	struct text holder;
	struct text method;
};

struct omr_event {
	struct event head;
	__u64 id;
	__u64 pause_id;
	struct omr_collection collection;
	struct omr_start start;
	struct omr_heap after; /* zero if another collection followed at once */
};

struct omr_class_event {
	struct event head;
	__u64 tid;
	__u64 name_field;
	struct text name;
};
