// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* The compilation of methods. */
#ifdef SITE
EVENT(COMPILE)
SITE(COMPILE_BEGIN, on_compile_begin(&hit)) /* CompileTask or 0 */
SITE(COMPILE_END, on_compile_end(&hit)) /* without a CompileTask: compiler, class, length, method, length */
#else

EXPORTED(struct, compile_event) {
	struct event head;
	__u64 duration;
	__u64 compiler; /* the address of its name, or 0 */
	__u32 level;
	__u32 tid;
	struct text holder;
	struct text method;
};

struct compilation {
	__u64 start, method, level;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct compilation);
} compilations SEC(".maps");

static __always_inline void on_compile_begin(struct hit *hit)
{
	struct hotspot_layout *layout = &hit->jvm->hotspot;
	struct compilation compilation = { bpf_ktime_get_ns() };
	__u64 id = bpf_get_current_pid_tgid(), task = operand(hit, 0);

	if (task) {
		compilation.method = USER(__u64, task + layout->task_method);
		compilation.level = USER(__u32, task + layout->task_level);
	}
	bpf_map_update_elem(&compilations, &id, &compilation, BPF_ANY);
}

static __always_inline void on_compile_end(struct hit *hit)
{
	struct hotspot_layout *layout = &hit->jvm->hotspot;
	__u64 id = bpf_get_current_pid_tgid();
	struct compilation *compilation = bpf_map_lookup_elem(&compilations, &id);
	struct compile_event *event = compilation ? reserve(hit->jvm, EVENT_COMPILE, sizeof(*event)) : 0;

	if (!event)
		return;
	event->duration = event->head.time - compilation->start;
	event->level = compilation->level;
	event->compiler = operand(hit, 0);
	event->tid = current_tid();
	if (compilation->method) {
		__u64 method = USER(__u64, compilation->method + layout->const_method);
		__u64 pool = USER(__u64, method + layout->constants);
		__u64 entry = pool + layout->pool_size + 8 * USER(__u16, method + layout->name_index);

		read_symbol(layout, &event->holder, USER(__u64, USER(__u64, pool + layout->pool_holder) + layout->klass_name));
		read_symbol(layout, &event->method, USER(__u64, entry) & ~1ULL);
	} else {
		read_text(&event->holder, operand(hit, 1), (__u16)operand(hit, 2));
		read_text(&event->method, operand(hit, 3), (__u16)operand(hit, 4));
	}
	bpf_map_delete_elem(&compilations, &id);
	submit(event, 0);
}
#endif
