// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* How a watched process ends. For any other process, each program returns after find_jvm's one load. */

static __always_inline bool sent_by_current(__u64 argument)
{
	struct kernel_siginfo *info;
	int code;

	/* Copying through a helper turns the pointer into a scalar: it can also be 0 or 1. */
	bpf_probe_read_kernel(&info, sizeof(info), &argument);
	if ((__u64)info <= SEND_SIG_PRIV)
		return (__u64)info == SEND_SIG_NOINFO;
	code = BPF_CORE_READ(info, si_code);
	return code == SI_USER || code == SI_QUEUE || code == SI_TKILL;
}

/* This runs in the sender, which holds the lock that the target needs to take the signal. */
SEC("tp_btf/signal_generate")
int on_signal(__u64 *ctx)
{
	struct task_struct *target = (void *)ctx[2], *sender;
	struct jvm *jvm = find_jvm(target->tgid);
	__u32 number = ctx[0];
	struct sent_signal *sent;
	bool by_process;

	if (!jvm || (int)ctx[4] == TRACE_SIGNAL_IGNORED)
		return 0;
	by_process = sent_by_current(ctx[1]);
	if (number == SIGKILL) {
		sent = &jvm->death.kill;
		if (sent->number)
			return 0;
	} else if (number == SIGHUP || number == SIGINT || number == SIGTERM) {
		sent = &jvm->death.shutdown;
	} else if (by_process && bpf_get_current_pid_tgid() >> 32 != jvm->tgid) {
		sent = &jvm->death.other;
	} else {
		return 0; /* A JVM takes faults and signals its own threads all the time. */
	}
	sender = BPF_CORE_READ(current_task(), group_leader);
	sent->number = number;
	sent->by_process = by_process;
	sent->pid = visible_id(sender);
	bpf_core_read(sent->comm, sizeof(sent->comm), &sender->comm);
	return 0;
}

/* More than one of the last threads can find that none is live. */
SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[0];
	struct jvm *jvm = find_jvm(task->tgid);
	struct signal_struct *signal;

	if (!jvm)
		return 0;
	signal = task->signal;
	if (signal->live.counter)
		return 0;
	jvm->death.status = signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code : task->exit_code;
	jvm->death.oom_victim = BPF_CORE_READ(signal, oom_mm) != 0;
	jvm->death.peak_pages = max(jvm->death.peak_pages, signal->maxrss);
	jvm->death.exited = 1;
	return 0;
}
