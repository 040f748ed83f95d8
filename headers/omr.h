/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* What BPF and Go share about a runtime that is built on Eclipse OMR. */
#pragma once

#include "kernel_types.h"

/* The numbers of the events that start a collection. The next number ends it. */
EXPORTED(enum, omr_trigger) {
	OMR_INCREMENT = 6,
	OMR_CONCURRENT = 22,
	OMR_ALLOCATION_FAILURE = 35,
	OMR_SYSTEM = 39,
};

EXPORTED(enum, omr_collector) { OMR_SCAVENGE, OMR_GLOBAL, OMR_BALANCED, OMR_COLLECTORS };

/* Why an event was not believed. */
EXPORTED(enum, omr_fault) { OMR_NO_FAULT, OMR_WRONG_NUMBER, OMR_UNREADABLE, OMR_WRONG_SIZES, OMR_WRONG_STOP };

EXPORTED(struct, omr_space) {
	__u64 free, total;
};

/* The layout of MM_CommonGCData. Tenure includes the large object area. */
EXPORTED(struct, omr_heap) {
	struct omr_space nursery, tenure;
	__u64 loa_enabled;
	struct omr_space loa, immortal;
	__u64 remembered;
};

/* The layout of MM_CommonGCStartData. Once read, its times are nanoseconds and last_responder is a local tid. */
EXPORTED(struct, omr_start) {
	struct omr_heap heap;
	__u64 sync, mean_idle, halted, last_responder, beaten;
	__u64 tlh_count, tlh_bytes, tlh_requested, other_count, other_bytes;
};

/* One collection. Several can run between a start event and its end. */
EXPORTED(struct, omr_collection) {
	__u64 begin; /* 0 until the collector is entered */
	__s64 allocated; /* since the last; negative if unknown */
	__u32 trigger; /* 0 outside a pair of events */
	__u32 collector;
	__u32 code; /* a J9MMCONSTANT_*_GC_* */
	__u32 earlier; /* collections since the start event */
};

struct omr_totals {
	__u64 count, duration;
};

EXPORTED(struct, omr_state) {
	/* Set by Go if it found the functions behind these sites. */
	__u32 has_collect_site;
	__u32 has_stop_sites;

	struct omr_start start;
	struct omr_collection collection;
	__u64 released; /* when the last pause ended */
	__u64 used; /* after the last collection, plus 1; 0 if that was not seen */

	struct omr_totals totals[OMR_COLLECTORS];
	__u64 allocated;
	__u64 classes;
	__u32 fault; /* the first */
	__u32 class_fault;
};
