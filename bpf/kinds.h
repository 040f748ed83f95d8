/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * The kinds of events and of probe sites. Each feature lists its own at the top of its file:
 * EVENT(name), and SITE(name, what a hit does) with a comment on the operands that Go gives.
 * While SITE is defined, including a feature yields that list; otherwise it yields the code.
 */
#pragma once

#include "shared.h"

#define EVENT(name) EVENT_##name,
#define SITE(name, action)
EXPORTED(enum, event_kind) {
	EVENT_CANDIDATE,
	EVENT_PAUSE,
#include "hotspot/features.h"
#include "omr.c"
};
#undef EVENT
#undef SITE

#define EVENT(name)
#define SITE(name, action) SITE_##name,
EXPORTED(enum, site_kind) {
#include "hotspot/features.h"
#include "omr.c"
};
#undef SITE
