/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* A pause of any runtime: its totals, and what the scheduler saw during it. */
#pragma once

#include "maps.h"

static __always_inline void begin_pause(struct jvm *jvm, __u64 now)
{
	struct pause *pause = &jvm->pause;

	__builtin_memset(pause, 0, sizeof(*pause));
	pause->id = jvm->pauses.count + 1;
	pause->throttled = throttled_time(jvm, now);
	barrier();
	pause->begin = now;
}

/* The CPU time of the slices that are still running. Global, to be verified once. */
__noinline __u64 running_time(__u64 serial, __u64 begin, __u64 now)
{
	__u64 total = 0;

	for (__u32 i = 0; i < cpu_count && i < MAX_CPUS; i++) {
		struct cpu *cpu = &state.cpus[i];

		if (cpu->serial == serial)
			total += now - min(now, max(cpu->since, begin));
	}
	return total;
}

static __always_inline void end_pause(struct jvm *jvm, __u64 now, __u64 duration)
{
	struct pause_totals *totals = &jvm->pauses;
	struct pause *pause = &jvm->pause;
	__u64 begin = pause->begin;
	struct pause_event *event;

	pause->begin = 0;
	pause->cpu += running_time(jvm->serial, begin, now);
	pause->throttled = min(duration, throttled_time(jvm, now) - pause->throttled);

	totals->duration += duration;
	totals->sync += pause->sync;
	totals->throttled += pause->throttled;
	totals->gc_count += pause->collected;
	totals->gc_duration += pause->collected * duration;
	totals->count++;
	jvm->longest_pause = max(jvm->longest_pause, duration);

	event = reserve(jvm, EVENT_PAUSE, sizeof(*event));
	if (!event)
		return;
	event->head.time = begin + duration;
	event->pause = *pause;
	event->pause.begin = begin;
	event->totals = *totals;
	__builtin_memcpy(event->counters, jvm->counters, sizeof(event->counters));
	submit(event, 0);
}
