// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* The probes of Eclipse OMR's collector, and of OpenJ9's class loading. Nothing describes their layouts, so each is checked. */
#ifdef SITE
EVENT(OMR)
EVENT(OMR_CLASS)
SITE(OMR_ACQUIRE, omr_acquire(hit.jvm, now))
SITE(OMR_RELEASE, omr_release(hit.jvm, now))
SITE(OMR_START, omr_on_start(&hit, now)) /* event number, event data, omr_trigger */
SITE(OMR_END, omr_on_end(&hit, now)) /* likewise */
SITE(OMR_COLLECT, omr_on_collect(&hit, now)) /* GC code */
SITE(OMR_CLASS, omr_on_class(&hit)) /* event data */
#else

#include "probe_args.h"
#include "pause.h"

#define OMR_MAX_BYTES (1ULL << 52)
#define OMR_MAX_SYNC (3600ULL * 1000000000)
#define OMR_MAX_THREADS (1 << 22)
#define OMR_NURSERY_SUBSPACE 2
#define OMR_CODE_ABORTED_SCAVENGE 11
#define OMR_VM_THREAD_OS_THREAD 24
#define OMR_OS_THREAD_TID 1064
#define J9_CLASS_EYECATCHER 0x99669966
#define J9_CLASS_ROM_CLASS 8
#define J9_ROM_CLASS_NAME 8

/* The words that the listeners' events start with. */
struct omr_hook {
	__u64 thread, timestamp, number;
	__u64 word24, word32, word40;
};

static __always_inline bool omr_fits(struct omr_space *space)
{
	return space->free <= space->total && space->total < OMR_MAX_BYTES;
}

static __always_inline bool omr_valid_heap(struct omr_heap *heap)
{
	return omr_fits(&heap->nursery) && omr_fits(&heap->tenure) && omr_fits(&heap->loa) && omr_fits(&heap->immortal) &&
	       heap->nursery.total + heap->tenure.total && heap->loa_enabled <= 1 && heap->remembered < OMR_MAX_BYTES &&
	       heap->loa.free <= heap->tenure.free && heap->loa.total - heap->loa.free <= heap->tenure.total - heap->tenure.free;
}

static __always_inline __u64 omr_used(struct omr_heap *heap)
{
	return heap->nursery.total - heap->nursery.free + heap->tenure.total - heap->tenure.free;
}

static __always_inline void omr_reject(struct jvm *jvm, enum omr_fault fault)
{
	jvm->omr.fault = jvm->omr.fault ?: fault;
	jvm->omr.collection.trigger = 0;
	jvm->omr.used = 0;
	__sync_fetch_and_add(&jvm->lost, 1);
}

static __always_inline bool omr_read_hook(struct hit *hit, struct omr_hook *hook, __u64 number)
{
	if (bpf_probe_read_user(hook, sizeof(*hook), (void *)operand(hit, 1)))
		omr_reject(hit->jvm, OMR_UNREADABLE);
	else if (operand(hit, 0) != number || hook->number != number)
		omr_reject(hit->jvm, OMR_WRONG_NUMBER);
	else
		return 1;
	return 0;
}

/* Until mid-2023 OMR's clock counted microseconds since 1970. Now it is ours. */
static __always_inline __u64 omr_tick(__u64 timestamp, __u64 now)
{
	bool is_ours = max(timestamp, now) - min(timestamp, now) < 1000000000 + now / 1024;

	return !is_ours && timestamp > 1400000000000000 && timestamp < 4000000000000000 ? 1000 : 1;
}

static __always_inline __u64 omr_tid(__u64 vm_thread)
{
	return USER(__u64, USER(__u64, vm_thread + OMR_VM_THREAD_OS_THREAD) + OMR_OS_THREAD_TID);
}

static __always_inline __u32 omr_own_tid(void)
{
	struct thread *thread = current_thread();

	return thread ? thread->local_tid : 0;
}

static __always_inline void omr_acquire(struct jvm *jvm, __u64 now)
{
	if (jvm->pause.begin)
		return;
	begin_pause(jvm, now);
	jvm->pause.requester_tid = omr_own_tid();
}

static __always_inline void omr_release(struct jvm *jvm, __u64 now)
{
	__u64 begin = jvm->pause.begin;

	jvm->omr.collection.trigger = 0;
	jvm->omr.released = now;
	if (begin)
		end_pause(jvm, now, now - begin);
}

/* Gives the pause the time to stop that its start events report. */
static __always_inline void omr_note_stop(struct jvm *jvm, __u64 now)
{
	struct pause *pause = &jvm->pause;
	__u64 sync = min(jvm->omr.start.sync, now - 1);

	if (!pause->begin) {
		/* Without the request in sight, the pause starts that long ago, but not within the last. */
		sync = min(sync, now - jvm->omr.released);
		omr_acquire(jvm, now - sync);
	}
	pause->sync = min(sync, now - pause->begin);
}

static __always_inline void omr_on_start(struct hit *hit, __u64 now)
{
	struct jvm *jvm = hit->jvm;
	struct omr_state *omr = &jvm->omr;
	struct omr_start *start = &omr->start;
	__u64 trigger = operand(hit, 2), data, tick, used;
	struct omr_collection collection = { .trigger = trigger, .collector = OMR_GLOBAL, .allocated = -1 };
	struct omr_hook hook;

	if (!omr_read_hook(hit, &hook, trigger))
		return;
	/* The data is on a stack. In late 2020 a small id took its place in the concurrent event. */
	data = trigger == OMR_CONCURRENT && hook.word24 >> 32 ? hook.word24 : hook.word32;
	if (bpf_probe_read_user(start, sizeof(*start), (void *)data))
		return omr_reject(jvm, OMR_UNREADABLE);
	if (!omr_valid_heap(&start->heap))
		return omr_reject(jvm, OMR_WRONG_SIZES);
	if (start->sync > OMR_MAX_SYNC || start->mean_idle > OMR_MAX_SYNC || start->halted > OMR_MAX_THREADS || start->beaten > 1)
		return omr_reject(jvm, OMR_WRONG_STOP);
	tick = omr_tick(hook.timestamp, now);
	start->sync *= tick;
	start->mean_idle *= tick;
	/* The way from a thread to its tid is trusted if it leads from this thread to this tid. */
	start->last_responder = omr_tid(hook.thread) == omr_own_tid() ? omr_tid(start->last_responder) : 0;
	omr_note_stop(jvm, now);

	used = omr_used(&start->heap) + 1;
	if (omr->used)
		collection.allocated = used - min(used, omr->used);
	if (trigger == OMR_INCREMENT)
		collection.collector = OMR_BALANCED;
	if (trigger == OMR_ALLOCATION_FAILURE && hook.word40 == OMR_NURSERY_SUBSPACE)
		collection.collector = OMR_SCAVENGE;
	if (trigger == OMR_SYSTEM)
		collection.code = hook.word24;
	if (trigger == OMR_INCREMENT || !omr->has_collect_site) {
		collection.begin = now;
		jvm->pause.collected = 1;
	}
	omr->collection = collection;
}

EXPORTED(struct, omr_event) {
	struct event head;
	__u64 id;
	__u64 pause_id;
	struct omr_collection collection;
	struct omr_start start;
	struct omr_heap after; /* zero if another collection followed at once */
};

/* after is null for a collection that another follows before the end event. */
static __always_inline void omr_finish(struct jvm *jvm, struct omr_heap *after, __u64 now)
{
	struct omr_collection *collection = &jvm->omr.collection;
	__u64 collector = collection->collector;
	struct omr_totals *totals;
	struct omr_event *event;

	if (collector >= OMR_COLLECTORS)
		return;
	totals = &jvm->omr.totals[collector];
	totals->duration += now - collection->begin;
	totals->count++;
	jvm->omr.allocated += max(collection->allocated, 0);
	event = reserve(jvm, EVENT_OMR, sizeof(*event));
	if (!event)
		return;
	event->head.time = now;
	event->id = totals->count;
	event->pause_id = jvm->pause.id;
	event->collection = *collection;
	event->start = jvm->omr.start;
	event->after = after ? *after : (struct omr_heap){};
	submit(event, 0);
}

/*
 * The collector is entered again when a scavenge percolates to a global
 * collection, or one of those is retried. A scavenge that percolates has run
 * only if it was aborted.
 */
static __always_inline void omr_on_collect(struct hit *hit, __u64 now)
{
	struct jvm *jvm = hit->jvm;
	struct omr_collection *collection = &jvm->omr.collection;
	__u32 code = operand(hit, 0);

	jvm->pause.collected = 1;
	if (!collection->trigger)
		return;
	if (collection->begin) {
		if (collection->collector != OMR_SCAVENGE || code == OMR_CODE_ABORTED_SCAVENGE) {
			omr_finish(jvm, 0, now);
			collection->earlier++;
			collection->allocated = 0;
		}
		collection->collector = OMR_GLOBAL;
	}
	collection->code = code;
	collection->begin = now;
}

static __always_inline void omr_read_end(struct hit *hit, __u64 now)
{
	struct jvm *jvm = hit->jvm;
	struct omr_state *omr = &jvm->omr;
	__u64 trigger = operand(hit, 2);
	struct omr_heap after;
	struct omr_hook hook;

	/* Its start was rejected, or came before the probes. */
	if (!omr->collection.trigger)
		return;
	if (omr->collection.trigger != trigger)
		return omr_reject(jvm, OMR_WRONG_NUMBER);
	if (!omr_read_hook(hit, &hook, trigger + 1))
		return;
	if (bpf_probe_read_user(&after, sizeof(after), (void *)(trigger == OMR_SYSTEM || trigger == OMR_INCREMENT ? hook.word32 : hook.word40)))
		return omr_reject(jvm, OMR_UNREADABLE);
	if (!omr_valid_heap(&after))
		return omr_reject(jvm, OMR_WRONG_SIZES);
	/* An allocation failure may be met by growing the heap instead. */
	if (omr->collection.begin) {
		omr_finish(jvm, &after, now);
		omr->used = omr_used(&after) + 1;
	}
	omr->collection.trigger = 0;
}

static __always_inline void omr_on_end(struct hit *hit, __u64 now)
{
	omr_read_end(hit, now);
	if (!hit->jvm->omr.has_stop_sites)
		omr_release(hit->jvm, now);
}

EXPORTED(struct, omr_class_event) {
	struct event head;
	__u64 tid;
	__u64 name_field;
	struct text name;
};

static __always_inline void omr_on_class(struct hit *hit)
{
	struct jvm *jvm = hit->jvm;
	__u64 class = USER(__u64, operand(hit, 0) + 8), field, name;
	struct omr_class_event *event;
	__s32 distance;

	if (USER(__u64, class) != J9_CLASS_EYECATCHER) {
		jvm->omr.class_fault = 1;
		__sync_fetch_and_add(&jvm->lost, 1);
		return;
	}
	__sync_fetch_and_add(&jvm->omr.classes, 1);
	event = reserve(jvm, EVENT_OMR_CLASS, sizeof(*event));
	if (!event)
		return;
	event->tid = current_tid();
	/* The name is a length and bytes, at a distance from the field. Go reads what is not resident from there. */
	field = USER(__u64, class + J9_CLASS_ROM_CLASS) + J9_ROM_CLASS_NAME;
	event->name_field = field;
	distance = USER(__s32, field);
	name = field + distance;
	read_text(&event->name, name + 2, distance ? USER(__u16, name) : 0);
	submit(event, !event->name.copied);
}
#endif
