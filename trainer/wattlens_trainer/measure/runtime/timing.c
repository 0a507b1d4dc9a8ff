/* Compares a loop with its port, and times both. It reads and writes in the current folder.
 *
 *   timing compare           finds a trial on which both give the same, and prints its number
 *   timing all-cores TRIAL   whether the version for all cores gives the same too
 *   timing time TRIAL HAS_ALL_CORES SETTLE_S COUNT_S [no-sensor]
 *
 * A brief plan has no window for the idle board, and takes only the time of the kernel alone.
 */
#include <unistd.h>

#include "plan.h"
#include "resident.h"
#include "trial.h"
#include "windows.h"

#include "index_window.h"

#define LEAST_ROUNDS (PLAN_IS_BRIEF ? 2 : 3)
/* Enough for a time, though not for a sensor. */
#define BRIEF_COUNT_S 0.1

enum { MATCHES, DIFFERS = 3, NO_INPUTS };
enum { IDLE, ONE_CORE, GPU, ALL_CORES, KERNEL, RESTORE, RESTORE_GPU, WAYS };

typedef struct {
    check_version *version;
    resident_mode mode;
} way;

check_version check_all_cores, check_nothing;
resident_mode resident = RESIDENT_OFF;
int resident_uploads, resident_downloads;

static way ways[WAYS] = {
    [ONE_CORE] = {check_original}, [GPU] = {check_port}, [ALL_CORES] = {check_all_cores},
    [KERNEL] = {check_port, RESIDENT_TIMED}, [RESTORE] = {check_nothing}, [RESTORE_GPU] = {check_port, RESIDENT_SKIPPED},
};
static const char *const NAMES[WAYS] = {"idle", "one-core", "gpu", "all-cores", "kernel", "restore", "restore-gpu"};

void timing_start_port(void)
{
    if (resident == RESIDENT_OFF)
        timer_start();
}

void timing_stop_port(void)
{
    if (resident == RESIDENT_OFF)
        timer_stop();
}

static void run_once(void *data)
{
    const way *how = data;
    for (int slot = 0; slot < check_slot_count; slot++)
        if (PLAN_RESTORED[slot] == '1')
            check_restore(slot);
    resident = how->mode;
    resident_uploads = resident_downloads = 0;
    if (!check_call_in_time(how->version) && how->mode != RESIDENT_SKIPPED)
        exit(DIFFERS);
}

static int takes_place(int round, double elapsed_s)
{
    return round < PLAN_ROUNDS && (round < LEAST_ROUNDS || elapsed_s < PLAN_BUDGET_S);
}

/* The rounds so far tell how many there will be, and how long those take. */
static void announce(int round, double elapsed_s)
{
    if (round) {
        const double round_s = elapsed_s / round;
        int rounds = round + 1;
        while (takes_place(rounds, rounds * round_s))
            rounds++;
        printf("wattlens-step %.2f Measuring, round %d of %d, with about %.0f s left\n", 0.5 + 0.4 * round / rounds,
               round + 1, rounds, ceil((rounds - round) * round_s));
    } else {
        puts("wattlens-step 0.50 Measuring, round 1");
    }
    fflush(stdout);
}

static int measure(int has_all_cores, double settle_s, double count_s, int has_sensor)
{
    window_work works[WAYS];
    int is_wanted[WAYS] = {[IDLE] = !PLAN_IS_BRIEF, [ONE_CORE] = 1, [GPU] = 1, [ALL_CORES] = has_all_cores};
    for (int i = 0; i < WAYS; i++)
        works[i] = (window_work){NAMES[i], i == IDLE ? NULL : run_once, &ways[i]};
    windows_open("results/windows.txt", settle_s, count_s);
    if (PLAN_IS_BRIEF)
        window_least_long_s = 0;
    puts("wattlens-step 0.45 Warming up");
    fflush(stdout);
    /* The first call also starts the GPU and allocates. */
    run_once(&ways[GPU]);
    const int has_kernel = resident_uploads == 1 && resident_downloads == 1;
    is_wanted[KERNEL] = has_kernel && !PLAN_IS_BRIEF;
    for (int i = ONE_CORE; i <= GPU; i++)
        if (!window_warm_up(&works[i]))
            fclose(fopen("results/unsteady", "w"));
    const double started = timer_now();
    for (int round = 0; takes_place(round, timer_now() - started); round++) {
        announce(round, timer_now() - started);
        /* Back and forth, so that a board which heats up favours neither side. */
        for (int turn = 0; turn < WAYS; turn++) {
            const int i = round % 2 ? WAYS - 1 - turn : turn;
            if (is_wanted[i] && window_record(&works[i], round) < WINDOW_NEARLY_ALL && i > IDLE && i < RESTORE && !round && has_sensor)
                is_wanted[i == KERNEL ? RESTORE_GPU : RESTORE] = 1;
        }
    }
    if (has_kernel && PLAN_IS_BRIEF) {
        windows_open("results/kernel.txt", settle_s, fmin(count_s, BRIEF_COUNT_S));
        window_record(&works[KERNEL], 0);
    }
    return 0;
}

/* Only later calls are timed, and a port that keeps something from its first may get them wrong. */
static int matches_again(long trial, FILE *results)
{
    const long end = ftell(results);
    fprintf(results, "{\"trial\": %ld, \"outcome\": \"started\"}\n", trial);
    fflush(results);
    if (check_agrees(check_port))
        return !ftruncate(fileno(results), end);
    fprintf(results, "{\"trial\": %ld, \"outcome\": \"differs-later\"}\n", trial);
    return 0;
}

static int compare(FILE *trials, FILE *results)
{
    int runs_left = CHECK_RUNS_FOR_A_CASE;
    for (check_trial trial; runs_left && check_next_trial(trials, &trial);) {
        const check_outcome outcome = try_widening(results);
        if (outcome >= CHECK_MATCHES) {
            const int matches = outcome == CHECK_MATCHES && (PLAN_IS_BRIEF || matches_again(trial.number, results));
            /* On a line of its own, as the port may have printed digits. */
            return printf("\n%ld\n", trial.number), matches ? MATCHES : DIFFERS;
        }
        runs_left = check_has_timed_out ? 0 : runs_left - (outcome != CHECK_UNSUITED);
    }
    return NO_INPUTS;
}

static int prepare(FILE *trials, long number)
{
    for (check_trial trial; check_next_trial(trials, &trial);)
        if (trial.number == number)
            return prepare_widening(stderr);
    return 0;
}

int main(int argc, char **argv)
{
    FILE *trials = fopen("trials.txt", "r");
    if (!trials || argc < 2 || check_slot_count > CHECK_MOST_SLOTS || !read_index_window(trials))
        return 2;
    check_capture = "inputs.capture";
    check_limit = (check_limits){PLAN_REACH_BYTES, LEAST_INDEX_WINDOW, PLAN_ORIGINAL_S, PLAN_ORIGINAL_S, PLAN_PORT_S, PLAN_PORT_TIMES};
    if (!strcmp(argv[1], "compare")) {
        FILE *results = fopen("results/comparison.jsonl", "w");
        return results ? compare(trials, results) : 2;
    }
    if (argc < 3 || !prepare(trials, atol(argv[2])))
        return NO_INPUTS;
    if (!strcmp(argv[1], "all-cores"))
        return check_agrees(check_all_cores) ? MATCHES : DIFFERS;
    if (argc < 6)
        return 2;
    return measure(atoi(argv[3]), atof(argv[4]), atof(argv[5]), argc < 7);
}
