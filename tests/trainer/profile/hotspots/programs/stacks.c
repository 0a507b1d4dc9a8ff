#include "timing.h"

__attribute__((noinline)) static void descend(int depth, long n) {
    if (depth > 0)
        descend(depth - 1, n);
    else
        work(n);
    sink++;
}

#ifdef __x86_64__
/* Spins under unwind tables that point at no memory. */
void spin(long n);
__asm__(".text; spin: .cfi_startproc; .cfi_def_cfa %rdx, 8; mov $64, %edx; 1: dec %rdi; jnz 1b; ret; .cfi_endproc");
#else
#define spin work
#endif

int main(int argc, char **argv) {
    for (int i = 0; i < 3; i++) { // above
        descend(atoi(argv[1]), atol(argv[2]));
        spin(atol(argv[3]) + 1);
    }
}
