// A library for target.c to load. INNER is given to the compiler.
__attribute__((noipa)) void INNER(void (*call)(void)) { call(); __asm__ volatile(""); }
void enter(void (*call)(void)) { INNER(call); __asm__ volatile(""); }
