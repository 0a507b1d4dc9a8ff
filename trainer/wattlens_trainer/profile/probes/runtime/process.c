/* The runtime's start and end: source files, threads, and every way in which the program can stop. */
#include "runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SIGNAL_STACK_BYTES (1 << 17)
#define THREADS_WITH_ROOM 16

enum { RUNNING, FINISHED, FORKED };

__thread struct wattlens_running wattlens_now;
__thread thread *wattlens_thread;
thread *wattlens_threads;
struct wattlens_unit *wattlens_units;
volatile int wattlens_is_stopped;
int wattlens_is_exact, wattlens_faults;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_key;
static char folder[PATH_MAX], report_path[PATH_MAX + 64];
static unsigned loop_count = 1, access_count = 1, thread_count;

void *wattlens_reserve(size_t bytes)
{
    static const char message[] = "wattlens: the probes are out of memory\n";
    void *found = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (found == MAP_FAILED)
        _exit(write(2, message, sizeof message - 1) < 0 ? 126 : 125);
    return found;
}

/* It stays empty if the process is killed, which tells the reader that counts are missing. */
static void create_report(void)
{
    snprintf(report_path, sizeof report_path, "%s/counts-XXXXXX", folder);
    close(mkstemp(report_path));
}

static void finish(int is_exit)
{
    int was = RUNNING;
    if (!wattlens_units || !__atomic_compare_exchange_n(&wattlens_is_stopped, &was, FINISHED, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        return;
    /* Other threads may be in the middle of the runtime. */
    if (thread_count > 1)
        nanosleep(&(struct timespec){0, 20000000}, NULL);
    if (is_exit && wattlens_thread && wattlens_thread->depth)
        wattlens_faults |= EXITED_IN_A_LOOP;
    for (thread *one = wattlens_threads; one; one = one->next)
        if (one->running)
            wattlens_close_frames(one);
    const int file = open(report_path, O_WRONLY);
    wattlens_report(file);
    close(file);
}

void wattlens_finish(void) { finish(1); }
static __attribute__((destructor(101))) void finish_at_exit(void) { finish(1); }

static void finish_and_die(int number)
{
    finish(0);
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_signals(void)
{
    static const int FATAL[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGTERM, SIGINT, SIGPIPE, SIGALRM, SIGXCPU};
    struct sigaction catching = {.sa_handler = finish_and_die, .sa_flags = SA_ONSTACK}, old;
    stack_t stack;
    sigfillset(&catching.sa_mask);
    if (!sigaltstack(NULL, &stack) && (stack.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = wattlens_reserve(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES}, NULL);
    for (size_t i = 0; i < sizeof FATAL / sizeof *FATAL; i++)
        if (!sigaction(FATAL[i], NULL, &old) && old.sa_handler == SIG_DFL)
            sigaction(FATAL[i], &catching, NULL);
}

static void stop_in_child(void)
{
    wattlens_is_stopped = FORKED;
    wattlens_now.loops = NULL;
}

static void end_thread(void *state)
{
    thread *self = state;
    self->work_of_ended_threads += work_in(&wattlens_now.done);
    while (self->depth)
        self->loops[self->frames[--self->depth].number].is_open = 0;
    wattlens_thread = NULL;
    wattlens_now.loops = NULL;
    __atomic_store_n(&self->running, NULL, __ATOMIC_RELEASE);
}

void wattlens_register(struct wattlens_unit *unit)
{
    const char *wanted = getenv("WATTLENS_COUNTS");
    /* A build may run a program that it has just made. */
    if (!wanted && !wattlens_units)
        wattlens_is_stopped = FINISHED;
    if (wattlens_is_stopped || unit->first_loop)
        return;
    if (loop_count + unit->loop_count > MOST_LOOPS || access_count + unit->access_count > MOST_ACCESSES)
        return;
    if (!wattlens_units) {
        snprintf(folder, sizeof folder, "%s", wanted);
        wattlens_is_exact = getenv("WATTLENS_EXACT") != NULL;
        create_report();
        catch_signals();
        pthread_key_create(&thread_key, end_thread);
        pthread_atfork(NULL, NULL, stop_in_child);
    }
    unit->first_loop = loop_count;
    unit->first_access = access_count;
    loop_count += unit->loop_count;
    access_count += unit->access_count;
    unit->next = wattlens_units;
    wattlens_units = unit;
}

thread *wattlens_start_thread(void)
{
    const int saved_errno = errno;
    if (wattlens_is_stopped == FORKED) {
        wattlens_is_stopped = FINISHED;
        create_report();
        errno = saved_errno;
    }
    if (wattlens_is_stopped || !wattlens_units)
        return NULL;
    pthread_mutex_lock(&lock);
    thread *self = wattlens_threads;
    while (self && __atomic_load_n(&self->running, __ATOMIC_ACQUIRE))
        self = self->next;
    wattlens_faults |= thread_count ? RAN_THREADS : 0;
    if (!self) {
        self = wattlens_reserve(sizeof *self);
        self->trips = wattlens_reserve(MOST_LOOPS * sizeof *self->trips);
        self->loops = wattlens_reserve(MOST_LOOPS * sizeof(loop_totals));
        self->accesses = wattlens_reserve(MOST_ACCESSES * sizeof(access_state));
        self->next = wattlens_threads;
        wattlens_threads = self;
        thread_count++;
    }
    self->running = &wattlens_now;
    wattlens_start_sampling(self, thread_count == 1 ? 1 : thread_count <= THREADS_WITH_ROOM ? 64 : 1024);
    pthread_mutex_unlock(&lock);
    pthread_setspecific(thread_key, self);
    errno = saved_errno;
    return wattlens_thread = self;
}

void wattlens_look_up(struct wattlens_unit *unit, unsigned callee, int takes_memory)
{
    if (!unit->callees[callee]) {
        unit->callees[callee] = 2;
        for (const struct wattlens_unit *other = wattlens_units; other; other = other->next)
            for (unsigned i = 0; i < other->defined_count; i++)
                if (other->defined[i] == unit->called[callee])
                    unit->callees[callee] = 1;
    }
    if (unit->callees[callee] == 2)
        wattlens_unseen_call(takes_memory);
}
