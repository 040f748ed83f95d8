// SPDX-License-Identifier: (MIT OR GPL-2.0)
/* The loading and unloading of classes. */
#ifdef SITE
EVENT(CLASS)
SITE(CLASS_LOAD, on_class(&hit, 0)) /* Klass or 0, shared, then without a Klass: name, length, loader data */
SITE(CLASS_UNLOAD, on_class(&hit, 1)) /* likewise */
#else

#define OBJECT_CLASS_WORD 8 /* oopDesc::_metadata, in share/oops/oop.hpp */

EXPORTED(struct, class_event) {
	struct event head;
	__u64 loader; /* its Klass, or the class word of its header; 0 for bootstrap */
	__u64 loader_data; /* its ClassLoaderData, from JDK 9 on */
	__u32 tid;
	__u8 unloaded;
	__u8 shared;
	__u8 loader_known;
	__u8 padding;
	struct text name;
};

static __always_inline void on_class(struct hit *hit, bool unloaded)
{
	struct hotspot_layout *layout = &hit->jvm->hotspot;
	struct class_event *event = reserve(hit->jvm, EVENT_CLASS, sizeof(*event));
	__u64 klass, loader;
	long failed = 0;

	if (!event)
		return;
	klass = operand(hit, 0);
	if (klass) {
		read_symbol(layout, &event->name, USER(__u64, klass + layout->klass_name));
		loader = USER(__u64, klass + layout->klass_loader_data);
	} else {
		read_text(&event->name, operand(hit, 2), (__u16)operand(hit, 3));
		loader = operand(hit, 4);
	}
	event->loader_data = loader;
	/* JDK 8's USDT probes give the loader object, and the rest its ClassLoaderData. */
	if (klass || layout->loader_klass)
		failed = bpf_probe_read_user(&loader, sizeof(loader), (void *)loader + layout->loader_klass);
	if (loader && !layout->loader_klass)
		failed = bpf_probe_read_user(&loader, sizeof(loader), (void *)loader + OBJECT_CLASS_WORD);
	event->loader = loader;
	event->loader_known = !failed;
	event->tid = current_tid();
	event->unloaded = unloaded;
	event->shared = operand(hit, 1);
	submit(event, !event->name.copied);
}
#endif
