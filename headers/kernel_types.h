/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* The kernel types that we read, relocated through BTF, with every rename. */
#pragma once

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef short __s16;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;
typedef _Bool bool;

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

/* Begins the definition of a type that Go gets too: bpf2go takes those of maps. This map is never created. */
#define EXPORTED(kind, name) struct { __type(value, kind name); } exported_##name SEC(".maps"); kind name

/* From the kernel's ABI, in linux/bpf.h. */
enum {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_QUEUE = 22,
	BPF_MAP_TYPE_RINGBUF = 27,
};
enum { BPF_ANY, BPF_NOEXIST };
enum { BPF_RB_NO_WAKEUP = 1, BPF_RB_FORCE_WAKEUP };
enum { BPF_RB_AVAIL_DATA, BPF_RB_RING_SIZE };

#define TASK_RUNNING 0
#define TASK_UNINTERRUPTIBLE 2
#define TASK_DEAD 0x80
#define SIGNAL_GROUP_EXIT 4

/* From asm/signal.h, asm-generic/siginfo.h, linux/sched/signal.h and trace/events/signal.h. */
enum { SIGHUP = 1, SIGINT = 2, SIGKILL = 9, SIGTERM = 15 };
enum { SI_USER = 0, SI_QUEUE = -1, SI_TKILL = -6 };
enum { SEND_SIG_NOINFO, SEND_SIG_PRIV };
enum { TRACE_SIGNAL_IGNORED = 1 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct cfs_rq {
	int throttle_count;
};

struct sched_entity {
	__u64 sum_exec_runtime;
	struct cfs_rq *cfs_rq;
};

struct sched_info {
	__u64 run_delay;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct mm_struct {
	unsigned long exec_vm;
	unsigned long start_stack;
};

struct kernel_siginfo {
	int si_code;
};

typedef struct {
	int counter;
} atomic_t;

struct signal_struct {
	unsigned int flags;
	atomic_t live;
	int group_exit_code;
	unsigned long maxrss;
	struct mm_struct *oom_mm;
};

struct pt_regs {
	unsigned long sp;
};

struct thread_struct {
	unsigned long fsbase; /* amd64 */
	struct {
		unsigned long tp_value;
	} uw; /* arm64 */
};

struct sock_common {
	unsigned char skc_state;
};

struct sock {
	struct sock_common __sk_common;
};

struct socket {
	struct sock *sk;
};

struct inode {
	unsigned short i_mode;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct task_struct {
	void *stack;
	struct thread_struct thread;
	unsigned int __state;
	int exit_state;
	int exit_code;
	int pid;
	int tgid;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct signal_struct *signal;
	struct files_struct *files;
	struct pid *thread_pid;
	int *clear_child_tid;
	__u64 utime;
	__u64 stime;
	__u64 start_time;
	char comm[16];
};

/* Before 5.14. */
struct task_struct___old {
	long state;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

/* The register by which the C library finds a thread's descriptor. */
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
#ifdef __TARGET_ARCH_arm64
	return BPF_CORE_READ(task, thread.uw.tp_value);
#else
	return BPF_CORE_READ(task, thread.fsbase);
#endif
}

/* These two need a pointer that the verifier knows the type of. */

static __always_inline long task_state(struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return task->__state;
	return ((struct task_struct___old *)task)->state;
}

/* The run queue of a task, if a quota at any level of its cgroup has stopped it. */
static __always_inline struct cfs_rq *throttled_queue(struct task_struct *task)
{
	struct cfs_rq *queue = 0;

	if (!bpf_core_field_exists(queue->throttle_count))
		return 0;
	queue = task->se.cfs_rq;
	return queue->throttle_count ? queue : 0;
}
