/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* One line for each feature. This is included more than once: see kinds.h. */

#include "collections.c"
#include "safepoints.c"
#include "threads.c"
#include "classes.c"
#include "compilations.c"
#include "stalls.c"
#include "shortages.c"
#include "exits.c"
#include "allocations.c"
