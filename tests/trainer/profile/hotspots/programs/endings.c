#include <signal.h>
#include <unistd.h>
#include "timing.h"

static int overflow(int depth) {
    volatile char room[1000];
    room[0] = (char)depth;
    return overflow(depth + 1) + room[0];
}

int main(int argc, char **argv) {
    const char *how = argv[1];
    for (long round = 0; round < 3 || !strcmp(how, "hang"); round++) { // rounds
        work(atol(argv[2]));
        if (round < 2)
            continue;
        if (!strcmp(how, "crash"))
            *(volatile int *)(long)(argc - 3) = 1;
        if (!strcmp(how, "overflow"))
            sink = overflow(0);
        if (!strcmp(how, "kill"))
            raise(SIGKILL);
        if (!strcmp(how, "exit"))
            exit(3);
        if (!strcmp(how, "_exit"))
            _exit(3);
    }
    printf("read %d\n", getchar());
    exit(7);
}
