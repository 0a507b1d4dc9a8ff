/* Checks or times one version of a port. It takes the place of the measuring program, and works in the current folder.
 *
 *   port edges RESULTS     compares it with the loop on checks.txt
 *   port full RESULTS      the same on the first of trials.txt that tells, which it names in chosen.txt
 *   port time WINDOWS SETTLE_S COUNT_S LIMIT_S HAS_SENSOR [call]    times its kernels on that trial, and its whole call
 */
#include <sys/time.h>

#include "plan.h"
#include "resident.h"
#include "trial.h"
#include "windows.h"

#include "index_window.h"

/* An OpenCL port compiles its kernels in its first call. */
#define FIRST_CALL_S 120

enum { MATCHES, DIFFERS = 3, NO_INPUTS, DECLINED };

resident_mode resident = RESIDENT_OFF;
int resident_uploads, resident_downloads;
static double limit_s;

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

static void set_alarm(double seconds)
{
    const struct itimerval when = {{0, 0}, {(time_t)seconds, (suseconds_t)((seconds - (time_t)seconds) * 1e6)}};
    setitimer(ITIMER_REAL, &when, NULL);
}

/* SIGALRM ends the program once a run has taken longer than the limit. */
static void run_once(void *mode)
{
    resident = *(resident_mode *)mode;
    for (int slot = 0; slot < check_slot_count; slot++)
        if (PLAN_RESTORED[slot] == '1')
            check_restore(slot);
    set_alarm(limit_s);
    if (!check_call(check_port) && resident != RESIDENT_SKIPPED)
        exit(DECLINED);
    set_alarm(0);
}

static int check_edges(FILE *trials, FILE *results)
{
    int current = -1, runs_left = 0, has_told = 0;
    for (check_trial trial; check_next_trial(trials, &trial);) {
        if (trial.case_number != current)
            current = trial.case_number, runs_left = CHECK_RUNS_FOR_A_CASE;
        if (runs_left > 0) {
            const check_outcome outcome = check_try(results);
            if (outcome == CHECK_FAULT)
                return DIFFERS;
            has_told |= outcome == CHECK_MATCHES && !trial.may_be_idle;
            const int is_settled = outcome >= (trial.may_be_idle ? CHECK_NO_EFFECT : CHECK_MATCHES);
            runs_left = is_settled || check_has_timed_out ? 0 : runs_left - (outcome != CHECK_UNSUITED);
        }
    }
    return has_told ? MATCHES : NO_INPUTS;
}

static int check_full(FILE *trials, FILE *results)
{
    int runs_left = CHECK_RUNS_FOR_A_CASE;
    for (check_trial trial; runs_left && check_next_trial(trials, &trial);) {
        const check_outcome outcome = try_widening(results);
        if (outcome == CHECK_FAULT)
            return DIFFERS;
        if (outcome == CHECK_MATCHES) {
            FILE *chosen = fopen("chosen.txt", "w");
            return !chosen || fprintf(chosen, "%ld %ld\n", trial.number, check_limit.index_window) < 0 || fclose(chosen);
        }
        runs_left = check_has_timed_out ? 0 : runs_left - (outcome != CHECK_UNSUITED);
    }
    return NO_INPUTS;
}

static int fill_chosen(FILE *trials)
{
    FILE *chosen = fopen("chosen.txt", "r");
    long number;
    if (!chosen || fscanf(chosen, "%ld %ld", &number, &check_limit.index_window) != 2)
        return 0;
    for (check_trial trial; check_next_trial(trials, &trial);)
        if (trial.number == number)
            return check_fill(stderr);
    return 0;
}

int main(int argc, char **argv)
{
    static resident_mode modes[] = {RESIDENT_TIMED, RESIDENT_OFF, RESIDENT_SKIPPED};
    const window_work kernels = {"kernels", run_once, &modes[0]}, call = {"call", run_once, &modes[1]};
    const window_work restoring = {"restore-gpu", run_once, &modes[2]};
    const int is_edges = argc == 3 && !strcmp(argv[1], "edges");
    FILE *trials = fopen(is_edges ? "checks.txt" : "trials.txt", "r");
    if (!trials || argc < 3 || check_slot_count > CHECK_MOST_SLOTS || !(is_edges || read_index_window(trials)))
        return 2;
    check_capture = "inputs.capture";
    if (!is_edges)
        check_limit = (check_limits){PLAN_REACH_BYTES, LEAST_INDEX_WINDOW, PLAN_ORIGINAL_S, PLAN_ORIGINAL_S};
    check_limit.port_s = FIRST_CALL_S, check_limit.port_times = PLAN_PORT_TIMES;
    if (argc == 3) {
        FILE *results = fopen(argv[2], "w");
        return !results ? 2 : is_edges ? check_edges(trials, results) : check_full(trials, results);
    }
    if (argc < 7 || !fill_chosen(trials))
        return NO_INPUTS;
    const double wanted_s = atof(argv[5]);
    /* This also starts the GPU, and leaves the inputs there. */
    limit_s = wanted_s ? FIRST_CALL_S + wanted_s : 0;
    run_once(call.data);
    limit_s = wanted_s;
    windows_open(argv[2], atof(argv[3]), atof(argv[4]));
    window_least_long_s = atof(argv[4]);
    const double timed_share = window_record(&kernels, 0);
    if (argc > 7)
        window_record(&call, 0);
    if (atoi(argv[6]) && timed_share < WINDOW_NEARLY_ALL)
        window_record(&restoring, 0);
    return 0;
}
