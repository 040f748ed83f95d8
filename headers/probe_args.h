/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* Reading a probe's operands and the target's memory. */
#pragma once

#include "shared.h"

#define TEXT_SIZE 256

/* A failed read gives 0. No caller takes 0 for a figure: it is "unknown". */
#define USER(type, address)                                              \
	({                                                               \
		type value_ = 0;                                         \
		bpf_probe_read_user(&value_, sizeof(type), (void *)(address)); \
		value_;                                                  \
	})

static __always_inline __u64 read_register(void *regs, __s16 offset)
{
	__u64 value = 0;

	if (offset >= 0)
		bpf_probe_read_kernel(&value, sizeof(value), regs + offset);
	return value;
}

/*
 * A global function is verified once rather than at each call. On 5.10 it can
 * take only scalars, so the registers come as an address and the operand as two words.
 */
__noinline __u64 read_operand(__u64 regs, __u64 constant, __u64 form)
{
	union {
		struct operand op;
		__u64 words[2];
	} u = { .words = { constant, form } };
	__u32 unused_bits = (64 - u.op.size * 8) & 63;
	__u64 value;

	if (u.op.kind == OPERAND_CONSTANT)
		return constant;
	value = read_register((void *)regs, u.op.reg);
	if (u.op.kind == OPERAND_INDIRECT) {
		__u64 address = value + constant + read_register((void *)regs, u.op.index) * u.op.scale;
		__u64 size = u.op.size;

		value = 0;
		barrier_var(size);
		if (size <= sizeof(value))
			bpf_probe_read_user(&value, size, (void *)address);
	}
	value <<= unused_bits;
	return u.op.is_signed ? (__u64)((__s64)value >> unused_bits) : value >> unused_bits;
}

/* One hit of a probe in a watched JVM. */
struct hit {
	__u64 regs;
	struct site *site;
	struct jvm *jvm;
};

static __always_inline __u64 operand(struct hit *hit, int n)
{
	__u64 *words = (__u64 *)&hit->site->operands[n];

	return read_operand(hit->regs, words[0], words[1]);
}

/* Text from the target. Go reads what was not resident, or did not fit, by address. */
EXPORTED(struct, text) {
	__u64 address;
	__u32 length;
	__u32 copied;
	__u8 bytes[TEXT_SIZE];
};

static __always_inline void read_text(struct text *text, __u64 address, __u64 length)
{
	text->address = address;
	text->length = length;
	if (length > TEXT_SIZE)
		length = TEXT_SIZE;
	barrier_var(length);
	text->copied = bpf_probe_read_user(text->bytes, length, (void *)address) ? 0 : length;
}
