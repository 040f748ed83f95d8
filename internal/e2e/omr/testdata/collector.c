/*
 * A stand-in for testing our probes. It is neither OMR nor OpenJ9 and collects
 * nothing: it calls empty functions that have the names of theirs, with data in
 * their layouts, as each line of its input says. It answers each with a number.
 *
 * -DLISTENERS_ONLY leaves out the functions around the listeners.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef uint64_t word;

#define PROBED(name, symbol, ...)                         \
	static void name(__VA_ARGS__) __asm__(symbol);    \
	__attribute__((noipa)) static void name(__VA_ARGS__) { __asm__ volatile("" ::: "memory"); }
#define LISTENER(name, symbol) PROBED(name, symbol, void *interface, word number, void *data)

LISTENER(failure_start, "_ZL24globalGCHookAFCycleStartPP15J9HookInterfacemPvS2_")
LISTENER(failure_end, "_ZL22globalGCHookAFCycleEndPP15J9HookInterfacemPvS2_")
LISTENER(system_start, "_ZL20globalGCHookSysStartPP15J9HookInterfacemPvS2_")
LISTENER(system_end, "_ZL18globalGCHookSysEndPP15J9HookInterfacemPvS2_")
LISTENER(concurrent_start, "_ZL19globalGCHookCCStartPP15J9HookInterfacemPvS2_")
LISTENER(concurrent_end, "_ZL17globalGCHookCCEndPP15J9HookInterfacemPvS2_")
LISTENER(increment_start, "_ZN28MM_IncrementalGenerationalGC26globalGCHookIncrementStartEPP15J9HookInterfacemPvS3_")
LISTENER(increment_end, "_ZN28MM_IncrementalGenerationalGC24globalGCHookIncrementEndEPP15J9HookInterfacemPvS3_")
LISTENER(class_load, "_ZN14GC_ObjectModel21internalClassLoadHookEPP15J9HookInterfacemPvS3_")

#ifdef LISTENERS_ONLY
#define acquire()
#define release()
#define collect(...)
#else
PROBED(acquire, "_ZN22MM_EnvironmentDelegate24acquireExclusiveVMAccessEv", void)
PROBED(release, "_ZN22MM_EnvironmentDelegate24releaseExclusiveVMAccessEv", void)
PROBED(collect, "_ZN12MM_Collector14garbageCollectEP18MM_EnvironmentBase", void *self, void *env, void *space, void *request, uint32_t code)
#endif

struct os_thread {
	word unused[133], tid;
};

struct vm_thread {
	word unused[3];
	struct os_thread *os_thread;
};

static struct os_thread own_os_thread, last_os_thread;
static struct vm_thread own = { .os_thread = &own_os_thread }, last = { .os_thread = &last_os_thread };

static word nanoseconds(clockid_t clock)
{
	struct timespec t;

	clock_gettime(clock, &t);
	return t.tv_sec * 1000000000ULL + t.tv_nsec;
}

/*
 * args: the listener's event number, the number to put in its event, where the
 * event points to the data (0: nowhere), one more offset and the word to put
 * there, whether the clock is the old one, then the 20 words of the data.
 */
static void call_listener(word *args)
{
	static void (*const listeners[41])(void *, word, void *) = {
		[6] = increment_start, [7] = increment_end, [22] = concurrent_start, [23] = concurrent_end,
		[35] = failure_start, [36] = failure_end, [39] = system_start, [40] = system_end,
	};
	word event[8] = { (word)&own, args[5] ? nanoseconds(CLOCK_REALTIME) / 1000 : nanoseconds(CLOCK_MONOTONIC), args[1] };
	word *data = args + 6;

	data[13] = (word)&last;
	if (args[3])
		event[args[3] / 8] = args[4];
	if (args[2])
		event[args[2] / 8] = (word)data;
	listeners[args[0]](NULL, args[0], event);
}

/* With evict, the name is on a page of a file that this process has not touched. */
static void load_class(const char *name, word eyecatcher, int evict)
{
	char image[4096] = { 0 }, *rom;
	uint16_t length = strlen(name);
	int32_t distance = 64 - 8;
	int file = memfd_create("rom", 0);

	memcpy(image + 8, &distance, 4);
	memcpy(image + 64, &length, 2);
	memcpy(image + 66, name, length);
	if (write(file, image, sizeof(image)) < 0)
		abort();
	rom = mmap(NULL, sizeof(image), PROT_READ, MAP_SHARED | (evict ? 0 : MAP_POPULATE), file, 0);
	close(file);

	word class[2] = { eyecatcher, (word)rom }, event[3] = { 0, (word)class };

	class_load(NULL, 1, event);
}

static pthread_barrier_t started;

/* Works for 20 ms, becomes the last responder, and stays. */
static void *worker(void *name)
{
	prctl(PR_SET_NAME, name);
	last_os_thread.tid = syscall(SYS_gettid);
	while (nanoseconds(CLOCK_THREAD_CPUTIME_ID) < 20000000)
		;
	pthread_barrier_wait(&started);
	for (;;)
		pause();
	return NULL;
}

__attribute__((noipa)) static void spin(word millis)
{
	word end = nanoseconds(CLOCK_THREAD_CPUTIME_ID) + millis * 1000000;

	while (nanoseconds(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static word obey(char *verb, char *rest)
{
	word args[26] = { 0 };
	char *next = rest;
	pthread_t thread;

	for (int i = 0; i < 26; i++)
		args[i] = strtoull(next, &next, 10);
	if (!strcmp(verb, "acquire")) {
		acquire();
	} else if (!strcmp(verb, "release")) {
		release();
	} else if (!strcmp(verb, "collect")) {
		collect(NULL, NULL, NULL, NULL, args[0]);
	} else if (!strcmp(verb, "listener")) {
		call_listener(args);
	} else if (!strcmp(verb, "work")) {
		usleep(args[0]);
	} else if (!strcmp(verb, "spin")) {
		spin(args[0]);
	} else if (!strcmp(verb, "class") || !strcmp(verb, "cold-class")) {
		load_class(rest, 0x99669966, verb[1] == 'o');
	} else if (!strcmp(verb, "bad-class")) {
		load_class(rest, 0, 0);
	} else if (!strcmp(verb, "thread")) {
		pthread_create(&thread, NULL, worker, rest);
		pthread_barrier_wait(&started);
		return last_os_thread.tid;
	} else if (strcmp(verb, "pid")) {
		abort();
	}
	return getpid();
}

int serve(void)
{
	char line[2048];

	own_os_thread.tid = syscall(SYS_gettid);
	pthread_barrier_init(&started, NULL, 2);
	while (fgets(line, sizeof(line), stdin)) {
		char *verb = strtok(line, " \n"), *rest = strtok(NULL, "\n");

		printf("%lu\n", obey(verb, rest ?: ""));
		fflush(stdout);
	}
	return 0;
}
