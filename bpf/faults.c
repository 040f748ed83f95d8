// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* Who touches memory outside the Java heap. Go asks later whether it is still resident. */

#define PAGE_ODDS_BITS 6 /* kernel.PageOdds */
#define HUGE_PAGE_BITS 21
#define REGIONS 2048

/* The context of a perf event's program, from linux/bpf_perf_event.h. */
struct fault {
#ifdef __TARGET_ARCH_arm64
	__u64 registers[34];
#else
	__u64 registers[21];
#endif
	__u64 period;
	__u64 address;
};

/* A digest of the latest fault in regions of the size of a huge page. */
struct regions {
	__u64 latest[REGIONS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct regions);
} regions SEC(".maps");

/* Multiples of the golden ratio are spread evenly, so any run of pages has nearly its exact share of those chosen. */
static __always_inline __u64 scatter(__u64 n)
{
	return n * 0x9e3779b97f4a7c15;
}

/* One fault can bring in a huge page, and is then the thread's only one in that region for a while. */
static __always_inline bool first_in_region(__u64 address)
{
	__u64 region = address >> HUGE_PAGE_BITS, digest = scatter(region) + bpf_get_current_pid_tgid() + (bpf_ktime_get_ns() >> 30 << 22);
	__u32 only = 0;
	struct regions *table = bpf_map_lookup_elem(&regions, &only);

	if (!table || table->latest[region % REGIONS] == digest)
		return 0;
	table->latest[region % REGIONS] = digest;
	return 1;
}

/* The same pages are always chosen, so that the last to touch one is known. */
SEC("perf_event")
int on_fault(struct fault *ctx)
{
	struct jvm *jvm = find_jvm(bpf_get_current_pid_tgid() >> 32);
	__u64 address = ctx->address;
	struct stack_event *event;
	__u32 kind = SAMPLE_PAGE;
	bool first;

	if (!jvm || !jvm->tracing.page_bits || address - jvm->tracing.heap_start < jvm->tracing.heap_size)
		return 0;
	first = first_in_region(address);
	if (scatter(address >> (jvm->tracing.page_bits & 63)) >> (64 - PAGE_ODDS_BITS)) {
		if (!first)
			return 0;
		kind = SAMPLE_HUGE_PAGE;
	}
	event = reserve_stack(jvm);
	if (!event)
		return 0;
	event->head.kind = kind;
	event->touched = address;
	submit_stack(event);
	return 0;
}
