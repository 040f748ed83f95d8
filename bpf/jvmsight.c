// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* The one object that Go loads. */

#include "scheduler.c"
#include "hotspot.c"
#include "omr.c"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/*
 * Every uprobe runs this program, which finds the site by its address: attach
 * cookies need 5.15, and one program lets newer kernels detach all sites at once.
 */
SEC("uprobe")
int on_probe(void *regs)
{
	struct hit hit = { .jvm = find_jvm(bpf_get_current_pid_tgid() >> 32) };
	struct site_key key;
	__u32 group;

	if (!hit.jvm)
		return 0;
	/* Copying through a helper turns the pointer into the scalar that read_operand takes. */
	bpf_probe_read_kernel(&hit.regs, sizeof(hit.regs), &regs);
	key = (struct site_key){ hit.jvm->library, read_register((void *)hit.regs, pc_offset) - hit.jvm->bias };
	hit.site = bpf_map_lookup_elem(&sites, &key);
	if (!hit.site)
		return 0;
	group = hit.site->group;
	if (group >= GROUP_COUNT || !(hit.jvm->groups >> group & 1))
		return 0;
	hit.jvm->hits[group]++;
	if (hit.site->kind < SITE_OMR_ACQUIRE)
		hotspot_hit(&hit);
	else
		omr_hit(&hit);
	return 0;
}

/* bpf2go generates Go for the types that a variable names. */
#define EXPORT(kind, name) const kind name *exported_##name __attribute__((unused))
EXPORT(enum, event_kind);
EXPORT(enum, site_kind);
EXPORT(enum, probe_group);
EXPORT(enum, counter_index);
EXPORT(struct, baseline);
EXPORT(struct, process_ids);
EXPORT(struct, candidate_event);
EXPORT(struct, pause_event);
EXPORT(struct, collection_event);
EXPORT(struct, stat_event);
EXPORT(struct, pool_event);
EXPORT(struct, class_event);
EXPORT(struct, name_event);
EXPORT(struct, exiting_event);
EXPORT(struct, compile_event);
EXPORT(enum, omr_trigger);
EXPORT(enum, omr_collector);
EXPORT(enum, omr_fault);
EXPORT(struct, omr_event);
EXPORT(struct, omr_class_event);
