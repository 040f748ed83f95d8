/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * What HotSpot's features share. They define the offsets that are the same in JDK 8 to 25,
 * citing OpenJDK's files under src/hotspot. The rest come from Go, in struct hotspot_layout.
 */
#pragma once

#include "probe_args.h"
#include "../pause.h"

#define OPERATION_CALLING_THREAD 8 /* VM_Operation::_calling_thread, in share/runtime/vmOperation.hpp */

/* The address of a variable of the library, which an operand gives as its distance from the site. */
static __always_inline __u64 variable(struct hit *hit, int n)
{
	return read_register((void *)hit->regs, pc_offset) + operand(hit, n);
}

static __always_inline __u32 local_tid(struct hotspot_layout *layout, __u64 thread)
{
	return USER(__u32, USER(__u64, thread + layout->os_thread) + layout->thread_id);
}

static __always_inline void read_symbol(struct hotspot_layout *layout, struct text *text, __u64 symbol)
{
	read_text(text, symbol + layout->symbol_body, USER(__u16, symbol + layout->symbol_length));
}

static __always_inline void note_operation(struct jvm *jvm)
{
	struct hotspot_layout *layout = &jvm->hotspot;
	__u64 op = layout->current_operation ? USER(__u64, layout->current_operation) : 0, caller;

	if (!op)
		return;
	jvm->pause.operation_type = USER(__u64, USER(__u64, op) + layout->operation_type);
	caller = USER(__u64, op + OPERATION_CALLING_THREAD);
	jvm->pause.requester_tid = caller ? local_tid(layout, caller) : 0;
}
