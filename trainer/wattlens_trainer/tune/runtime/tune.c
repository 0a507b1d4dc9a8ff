/* Checks and times one variant, which is linked as check_port. It reads and writes in the current folder.
 *
 *   variant check RESULTS LIMIT_S                          compares it with the original on checks.txt
 *   variant original|time TRIALS WINDOWS SETTLE_S COUNT_S LIMIT_S    times one of the two
 *   variant confirm TRIALS WINDOWS SETTLE_S COUNT_S BUDGET_S         compares them, and times both by turns
 *   variant exact TRIALS WINDOWS SETTLE_S COUNT_S 0                  only compares them
 */
#define _DEFAULT_SOURCE
#include <sys/time.h>

#include "plan.h"
#include "trial.h"
#include "windows.h"

#define LEAST_ROUNDS 2
#define MOST_ROUNDS 12
#define RUNS_BEFORE_GIVING_UP 2

enum { DIFFERS = 3, NO_INPUTS, DECLINED };

typedef struct {
    double start, end;
} stretch;

static stretch last_run;
static double limit_s;

static void set_alarm(double seconds)
{
    const struct itimerval when = {{0, 0}, {(time_t)seconds, (suseconds_t)((seconds - (time_t)seconds) * 1e6)}};
    setitimer(ITIMER_REAL, &when, NULL);
}

void tune_start(void)
{
    last_run.start = timer_now();
    timer_start();
}

void tune_stop(void)
{
    timer_stop();
    last_run.end = timer_now();
}

/* SIGALRM ends the program once a run has taken longer than the limit. */
static void run_once(void *version)
{
    for (int slot = 0; slot < check_slot_count; slot++)
        if (PLAN_RESTORED[slot] == '1')
            check_restore(slot);
    if (limit_s)
        set_alarm(limit_s);
    if (!check_call(*(check_version **)version))
        exit(DECLINED);
    if (limit_s)
        set_alarm(0);
}

static int check(FILE *trials, FILE *results, double most_s)
{
    const double end = timer_now() + most_s;
    int current = -1, runs_left = 0;
    for (check_trial trial; check_next_trial(trials, &trial);) {
        if (trial.case_number != current)
            current = trial.case_number, runs_left = RUNS_BEFORE_GIVING_UP;
        if (runs_left > 0) {
            if (most_s) {
                if (timer_now() > end)
                    return 1;
                check_limit.port_s = 1 + end - timer_now(), check_limit.port_times = 0;
            }
            const check_outcome outcome = check_try(results);
            runs_left = outcome >= CHECK_MATCHES ? 0 : runs_left - (outcome != CHECK_UNSUITED);
        }
    }
    return fclose(results) != 0;
}

static void record(const char *path, const char *name, stretch run)
{
    FILE *file = fopen(path, "a");
    const double seconds = run.end - run.start;
    if (!file || fprintf(file, "%s 0 %.6f %.6f %.6f 1 %.9g %.9g 0\n", name, run.start, run.start, run.end, seconds, seconds) < 0 || fclose(file))
        exit(1);
}

/* Of the logarithms of the rounds' speed-ups. */
typedef struct {
    int count;
    double least, most;
} gains;

static void add_gain(gains *seen, const stretch *runs)
{
    const double gain = log((runs[0].end - runs[0].start) / (runs[1].end - runs[1].start));
    *seen = (gains){seen->count + 1, fmin(seen->least, gain), fmax(seen->most, gain)};
}

/* Each round shows a gain, but so few leave an interval that is wider than it: about this many times their spread. */
static int is_undecided(gains seen)
{
    return seen.count < 4 && seen.least > 0.05 && seen.least < (seen.count < 3 ? 6 : 1.5) * (seen.most - seen.least);
}

static int confirm(const window_work *works, const char *path, double count_s, double budget_s)
{
    const double end = last_run.start + budget_s;
    stretch runs[] = {last_run, {0, 0}};
    gains seen = {0, INFINITY, -INFINITY};
    const int agrees = check_agrees(check_port);
    runs[1] = last_run;
    /* The runs that were compared count as a round, if repeating them would be dear. */
    if (runs[0].end - runs[0].start > fmax(1, budget_s / 4) && runs[1].end - runs[1].start > count_s) {
        record(path, works[0].name, runs[0]);
        record(path, works[1].name, runs[1]);
        add_gain(&seen, runs);
    }
    double round_s = 0;
    while (seen.count < LEAST_ROUNDS || is_undecided(seen) || (seen.count < MOST_ROUNDS && timer_now() + round_s < end)) {
        round_s = -timer_now();
        for (int turn = 0; turn < 2; turn++) {
            const int side = (seen.count + turn) % 2;
            window_record(&works[side], seen.count);
            runs[side] = last_run;
        }
        add_gain(&seen, runs);
        round_s += timer_now();
    }
    return agrees ? 0 : DIFFERS;
}

int main(int argc, char **argv)
{
    static check_version *versions[] = {check_original, check_port};
    const window_work works[] = {{"original", run_once, &versions[0]}, {"variant", run_once, &versions[1]}};
    const int is_check = argc == 4, is_confirming = argc == 7 && !strcmp(argv[1], "confirm");
    const int is_exact = argc == 7 && !strcmp(argv[1], "exact");
    FILE *trials = fopen(is_check ? "checks.txt" : argc == 7 ? argv[2] : "", "r");
    if (!trials || check_slot_count > CHECK_MOST_SLOTS)
        return 2;
    check_limit.port_s = 5, check_limit.port_times = 100;
    if (is_check) {
        FILE *results = fopen(argv[2], "w");
        return results ? check(trials, results, atof(argv[3])) : 2;
    }
    check_limit.reach_bytes = 1L << 32, check_limit.original_s = 3600;
    for (check_trial trial; check_next_trial(trials, &trial);) {
        if (!(is_confirming || is_exact ? check_prepare : check_fill)(stderr))
            continue;
        if (is_exact)
            return check_agrees(check_port) ? 0 : DIFFERS;
        windows_open(argv[3], atof(argv[4]), atof(argv[5]));
        window_least_long_s = atof(argv[5]);
        if (is_confirming)
            return confirm(works, argv[3], atof(argv[5]), atof(argv[6]));
        limit_s = atof(argv[6]);
        window_record(&works[!strcmp(argv[1], "time")], 0);
        return 0;
    }
    return NO_INPUTS;
}
