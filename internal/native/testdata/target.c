// Runs the scene that each line of input names. A scene ends in snapshot, which
// prints "PC SP FP LR END" and waits for a line, so that its stack stays still.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define FUNCTION __attribute__((noipa))
// Keeps the call before it from becoming a jump.
#define AFTER __asm__ volatile("" ::: "memory")

static char line[4096];

FUNCTION void snapshot(void) {
	ucontext_t context;
	pthread_attr_t attributes;
	void *low;
	size_t size;
	getcontext(&context);
	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, &low, &size);
	mcontext_t *m = &context.uc_mcontext;
#ifdef __x86_64__
	printf("%llu %llu %llu", m->gregs[REG_RIP], m->gregs[REG_RSP], m->gregs[REG_RBP]);
#else
	printf("%llu %llu %llu", m->pc, m->sp, m->regs[29]);
#endif
	printf(" 0 %zu\n", (size_t)low + size);
	fflush(stdout);
	if (!fgets(line, sizeof line, stdin))
		exit(0);
}

FUNCTION static void hidden(void) { snapshot(); AFTER; }

FUNCTION void realigned(int size) {
	_Alignas(64) volatile char fixed[64];
	volatile char variable[size];
	fixed[0] = variable[0] = 1;
	hidden();
	fixed[1] = variable[0];
}

FUNCTION void mangled(int depth) __asm__("_ZN4shop4Cart5totalEi");
FUNCTION void mangled(int depth) {
	if (depth > 0)
		mangled(depth - 1);
	else
		realigned(100);
	AFTER;
}

FUNCTION void *worker(void *unused) { mangled(2); return unused; }

// The call is the last instruction, so the return address is outside the function.
FUNCTION __attribute__((noreturn)) void leave(void) { snapshot(); pthread_exit(NULL); }
FUNCTION void *doomed(void *unused) { leave(); }

FUNCTION void handler(int number) { leave(); }
// The signal comes at the first instruction, so the address before it is outside the function.
FUNCTION void faulting(volatile int *nowhere) { *nowhere = 1; }
FUNCTION void *signalled(void *null) { faulting(null); AFTER; return null; }

FUNCTION void *plugged(void *path) {
	void *library = dlopen(path, RTLD_NOW);
	((void (*)(void (*)(void)))dlsym(library, "enter"))(snapshot);
	dlclose(library);
	return NULL;
}

FUNCTION int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

// Is stepped through, an instruction at a time, from the first stop to the second.
FUNCTION void stepped(void) {
	struct timespec now;
	int numbers[] = {3, 1, 2};
	raise(SIGSTOP);
	clock_gettime(CLOCK_MONOTONIC, &now);
	qsort(numbers, 3, sizeof *numbers, compare);
	raise(SIGSTOP);
	AFTER;
}

int main(int argc, char **argv) {
	if (argc > 1)
		stepped();
	signal(SIGSEGV, handler);
	while (fgets(line, sizeof line, stdin)) {
		line[strcspn(line, "\n")] = 0;
		pthread_t thread;
		if (!strcmp(line, "calls"))
			pthread_create(&thread, NULL, worker, NULL);
		else if (!strcmp(line, "noreturn"))
			pthread_create(&thread, NULL, doomed, NULL);
		else if (!strcmp(line, "signal"))
			pthread_create(&thread, NULL, signalled, NULL);
		else
			pthread_create(&thread, NULL, plugged, line);
		pthread_join(thread, NULL);
	}
}
