/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* The time in a pause for which a thread was blocked on a write or a page fault. */
#pragma once

#include "maps.h"

/* Where pt_regs has the number of the system call, and the calls write, pwrite64, writev, fsync and fdatasync. */
#ifdef __TARGET_ARCH_arm64
#define SYSCALL_NUMBER (35 * 8)
#define IS_WRITE(n) ((n) == 64 || (n) == 68 || (n) == 66 || (n) == 82 || (n) == 83)
#else
#define SYSCALL_NUMBER (15 * 8)
#define IS_WRITE(n) ((n) == 1 || (n) == 18 || (n) == 20 || (n) == 74 || (n) == 75)
#endif
#define NO_SYSCALL -1

/*
 * Java threads in native code run on through a pause, and what they wait for is not its cause.
 * The workers of the JVM's collectors are told by their names.
 */
static __always_inline bool works_in_pause(struct jvm *jvm, struct task_struct *task)
{
	char first = task->comm[0], second = task->comm[1], third = task->comm[2];

	return (__u32)jvm->vm_thread == task->pid || (first == 'G' && second == 'C' && third == ' ');
}

/* The current thread goes to sleep. One thread is followed at a time, so the sums are wall time. */
static __always_inline void begin_block(struct pause *pause, struct task_struct *task)
{
	int number = 0;

	if (pause->blocked_tid || pause->released || !state.registers_offset)
		return;
	bpf_probe_read_kernel(&number, sizeof(number), BPF_CORE_READ(task, stack) + state.registers_offset + SYSCALL_NUMBER);
	/* A thread that a signal stops is in no system call either, but it is in another state. */
	if (!IS_WRITE(number) && (number != NO_SYSCALL || !(task_state(task) & TASK_UNINTERRUPTIBLE)))
		return;
	pause->blocked_since = bpf_ktime_get_ns();
	pause->blocked_in_write = number != NO_SYSCALL;
	pause->blocked_tid = task->pid;
}

static __always_inline void end_block(struct pause *pause, struct task_struct *task, __u64 now)
{
	if (pause->blocked_tid != task->pid)
		return;
	if (pause->blocked_in_write)
		pause->write_wait += now - pause->blocked_since;
	else
		pause->fault_wait += now - pause->blocked_since;
	pause->blocked_tid = 0;
}
