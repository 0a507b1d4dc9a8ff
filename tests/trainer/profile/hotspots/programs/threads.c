#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include "timing.h"

static long n;
static volatile int is_done;

static void *worker(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (int i = 0; i < 3; i++) // worker
        work(n);
    is_done = 1;
    return unused;
}

int main(int argc, char **argv) {
    const char *how = argv[1];
    pthread_t thread;
    n = atol(argv[2]);
    if (!strcmp(how, "fork")) {
        work(n);
        for (int i = 0; i < 2; i++)
            if (fork() == 0) {
                worker(NULL);
                _exit(0);
            }
        while (wait(NULL) > 0)
            ;
        return 0;
    }
    pthread_create(&thread, NULL, worker, NULL);
    if (!strcmp(how, "both"))
        work(3 * n);
    while (!is_done)
        if (usleep(20000) != 0 && errno == EINTR)
            return 1;
    return pthread_join(thread, NULL);
}
