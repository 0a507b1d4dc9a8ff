/* Repeats a piece of work for long enough that a slow sensor sees it, and records when, on the sampler's clock. */
#ifndef WATTLENS_WINDOWS_H
#define WATTLENS_WINDOWS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *name; /* One word. */
    void (*run)(void *data); /* It puts its timed parts between timer_start and timer_stop. NULL is an idle board. */
    void *data;
} window_work;

/* Appends to that file. Each window leads in for at least `settle_s`, and then counts for at least `count_s`. */
void windows_open(const char *path, double settle_s, double count_s);

/* A run of more than this, and than five lead-ins, is its own warm-up and lead-in. */
extern double window_least_long_s;

/* Repeats the work until its speed is steady, and records nothing. Gives 0 if it never became so. */
int window_warm_up(const window_work *work);

/* Records one window. Gives the share of it that was timed. */
double window_record(const window_work *work, int round);
/* Above this share, the power that restoring draws makes no difference. */
#define WINDOW_NEARLY_ALL 0.98

double timer_now(void);
void timer_start(void);
void timer_stop(void);

#ifdef __cplusplus
}
#endif

#endif
