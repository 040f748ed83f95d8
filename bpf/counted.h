/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * Pauses of a JVM that has nothing to probe, from the counters that jstat shows. One thread
 * runs every pause, and alone writes them: the count as a pause begins, the time to safepoint
 * once the threads have stopped, and the time as it ends (share/services/runtimeService.cpp).
 * They are read whenever that thread leaves its CPU.
 */
#pragma once

#include "pause.h"

static __always_inline bool read_count(__u64 *count, __u64 address)
{
	return !bpf_probe_read_user(count, sizeof(*count), (void *)address);
}

static __always_inline bool read_counts(struct counted_pauses *counted, struct pause_counts *counts)
{
#pragma unroll
	for (int i = 0; i < MAX_MANAGERS; i++) {
		__u64 collections;

		if (counted->collections_at[i] && read_count(&collections, counted->collections_at[i]))
			counts->collections += collections;
	}
	return read_count(&counts->count, counted->count_at) && read_count(&counts->sync, counted->sync_at) &&
	       read_count(&counts->time, counted->time_at) && read_count(&counts->running, counted->running_at);
}

/* Pauses that cannot be told apart go into the totals, and their events count as lost. */
static __always_inline void lose_pauses(struct jvm *jvm, __u64 count, __u64 duration, __u64 collections)
{
	struct pause_totals *totals = &jvm->pauses;

	jvm->pause.begin = 0;
	totals->duration += duration;
	totals->sync += jvm->pause.sync;
	totals->gc_count += min(count, collections);
	totals->gc_duration += collections ? duration : 0;
	totals->count += count;
	jvm->longest_pause = max(jvm->longest_pause, duration / max(count, 1));
	__sync_fetch_and_add(&jvm->lost, count);
}

/* The time has grown, so a pause has ended. */
static __always_inline void end_counted(struct jvm *jvm, struct pause_counts *counts, __u64 now)
{
	struct counted_pauses *counted = &jvm->counted;
	struct pause_counts *done = &counted->done;
	/* The newest is not over if it began since the last look and its threads have not stopped. */
	bool newest_on = counts->count != counted->seen.count && counts->sync == counted->seen.sync;
	__u64 ended = counts->count - newest_on - done->count, sync = counts->sync - done->sync;
	__u64 duration = counts->time - done->time + (counted->time_has_sync ? 0 : sync);
	bool inherited = !ended && !jvm->pauses.count;

	if (!jvm->pause.begin)
		begin_pause(jvm, inherited ? now - duration : counted->since);
	jvm->pause.sync = sync;
	jvm->pause.collected = counts->collections != done->collections;
	jvm->pause.inherited = inherited;
	if (inherited || (ended == 1 && !counted->unsure)) {
		end_pause(jvm, now, duration);
		counted->unsure = 0;
	} else {
		lose_pauses(jvm, ended, duration, counts->collections - done->collections);
		counted->unsure = ended && !newest_on;
	}
	*done = *counts;
	done->count -= newest_on;
	counted->since = now;
}

/* Runs on the thread that runs pauses. Global, to be verified once. */
__noinline int look_at_counters(__u32 serial)
{
	struct jvm *jvm = &state.jvms[serial % MAX_JVMS];
	struct counted_pauses *counted = &jvm->counted;
	struct pause_counts counts = {}, *seen = &counted->seen;
	__u64 now = bpf_ktime_get_ns();

	if (read_counts(counted, &counts)) {
		/* A new pause shows that none was on at the last look, if none ended or the application ran since. */
		if (counts.count != seen->count && (counts.time == seen->time || counts.running - seen->running >= counted->off_cpu))
			counted->unsure = 0;
		if (counts.time != seen->time)
			end_counted(jvm, &counts, now);
		if (counts.count != counted->done.count) {
			if (!jvm->pause.begin)
				begin_pause(jvm, counted->since);
			jvm->pause.sync = counts.sync - counted->done.sync;
			jvm->pause.collected = counts.collections != counted->done.collections;
		}
		*seen = counts;
	}
	counted->since = now;
	counted->off_cpu = -1;
	return 0;
}

/* A pause that is found at the next look began about now. */
static __always_inline void counted_switch_in(struct counted_pauses *counted)
{
	__u64 now = bpf_ktime_get_ns();

	counted->off_cpu = now - counted->since;
	counted->since = now;
}
