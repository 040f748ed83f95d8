// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* The one object. Go loads each program when it is needed, with the maps that it refers to. */

#include "scheduler.c"
#include "sampling.c"
#include "death.c"
#include "hotspot/hotspot.h"
#include "hotspot/features.h"
#include "omr.c"
#include "waits.c"
#include "faults.c"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/*
 * Finds the site of a uprobe by its address, and counts the hit. Attach cookies need 5.15,
 * and one program for all of a runtime's sites lets newer kernels detach them at once.
 */
static __always_inline bool find_site(struct hit *hit, void *regs)
{
	__u32 group;
	__u64 pc;

	hit->jvm = find_jvm(bpf_get_current_pid_tgid() >> 32);
	if (!hit->jvm)
		return 0;
	/* Copying through a helper turns the pointer into the scalar that read_operand takes. */
	bpf_probe_read_kernel(&hit->regs, sizeof(hit->regs), &regs);
	pc = read_register((void *)hit->regs, pc_offset);
#pragma unroll
	for (int i = 0; i < MAX_LIBRARIES; i++) {
		struct library *library = &hit->jvm->libraries[i];
		struct site_key key = { library->table, pc - library->bias };

		if (key.table && !hit->site)
			hit->site = bpf_map_lookup_elem(&sites, &key);
	}
	if (!hit->site)
		return 0;
	group = hit->site->group;
	if (group >= MAX_GROUPS || !(hit->jvm->groups >> group & 1))
		return 0;
	__sync_fetch_and_add(&hit->jvm->hits[group], 1);
	return 1;
}

#define SITE(name, action) case SITE_##name: action; break;

SEC("uprobe")
int on_hotspot(void *regs)
{
	struct hit hit = {};

	if (!find_site(&hit, regs))
		return 0;
	switch (hit.site->kind) {
#include "hotspot/features.h"
	}
	return 0;
}

/* Apart from on_hotspot, which would otherwise need the ring of samples. */
SEC("uprobe")
int on_allocation(void *regs)
{
	struct hit hit = {};

	if (find_site(&hit, regs))
		sample_allocation(&hit);
	return 0;
}

SEC("uprobe")
int on_omr(void *regs)
{
	struct hit hit = {};
	__u64 now;

	if (!find_site(&hit, regs))
		return 0;
	now = bpf_ktime_get_ns();
	switch (hit.site->kind) {
#include "omr.c"
	}
	return 0;
}
