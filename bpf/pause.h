/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* A pause of any runtime: its totals, and what the scheduler saw during it. */
#pragma once

#include "blocked.h"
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

/* Closes the account of CPU time and waiting. */
static __always_inline void release_pause(struct jvm *jvm, __u64 begin, __u64 now)
{
	if (jvm->pause.released)
		return;
	jvm->pause.released = 1;
	__sync_fetch_and_add(&jvm->pause.cpu, running_time(jvm->serial, begin, now));
}

/*
 * A thread of the JVM leaves the CPU in a pause. A pause can begin well before threads
 * are told to stop, and end well after their release; only a switch makes either long.
 */
static __always_inline void pause_switch_out(struct jvm *jvm, struct cpu *cpu, __u64 begin, struct task_struct *task)
{
	__u64 now = bpf_ktime_get_ns(), used = now - min(now, max(cpu->since, begin));
	int stopping = 1;

	if (jvm->stop_flag && bpf_probe_read_user(&stopping, sizeof(stopping), (void *)jvm->stop_flag))
		stopping = 1;
	if (!stopping && jvm->pause.sync)
		release_pause(jvm, begin, now);
	else if (!stopping && jvm->vm_thread == bpf_get_current_pid_tgid())
		jvm->pause.unarmed = 1;
	/* The scheduler's own clock leaves out what interrupts and a hypervisor took. */
	if (cpu->since > begin)
		used = min(used, task->se.sum_exec_runtime - cpu->runtime);
	if (!jvm->pause.released)
		__sync_fetch_and_add(&jvm->pause.cpu, used);
}

static __always_inline void pause_switch_in(struct jvm *jvm, struct cpu *cpu, __u64 begin, struct task_struct *task)
{
	cpu->since = bpf_ktime_get_ns();
	cpu->runtime = task->se.sum_exec_runtime;
	end_block(&jvm->pause, task, cpu->since);
	if (jvm->pause.unarmed && (__u32)jvm->vm_thread == task->pid) {
		jvm->pause.unarmed = 0;
		jvm->pause.armed = cpu->since - begin;
	}
}

EXPORTED(struct, pause_event) {
	struct event head;
	struct pause pause;
	struct pause_totals totals; /* this pause included */
	__u64 counters[COUNTER_COUNT];
};

static __always_inline void end_pause(struct jvm *jvm, __u64 now, __u64 duration)
{
	struct pause_totals *totals = &jvm->pauses;
	struct pause *pause = &jvm->pause;
	__u64 begin = pause->begin;
	struct pause_event *event;

	pause->begin = 0;
	release_pause(jvm, begin, now);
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
	/* The JVM may have started its clock well before our probe at the beginning. */
	event->head.time = min(begin + duration, now);
	event->pause = *pause;
	event->pause.begin = event->head.time - duration;
	event->totals = *totals;
	__builtin_memcpy(event->counters, jvm->counters, sizeof(event->counters));
	submit(event, 0);
}
