/* What a nest's generated driver calls. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { TRIAL_KEEPS_ASSUMPTIONS, TRIAL_OVERLAPS, TRIAL_HAS_SHORT_ROWS, TRIAL_IS_NEGATIVE } trial_kind;
typedef struct {
    int n, m, p, steps;
    trial_kind kind;
} trial_inputs;
typedef struct {
    int seed;
    void (*drive)(trial_inputs);
} trial_driver;

/* Ends with a null driver. */
extern const trial_driver trial_drivers[];

/* During the port's call, an exact array is accessible only where the original touched it. */
void *trial_allocate(long count, long element_bytes, int is_exact, int is_const);
/* `kind` is 'i', 'u' or 'f'. Reals get quarters, whose sums are exact in any order. */
void trial_fill(void *first, long count, long stride, char kind, int bytes, long low, long high);
void trial_show(const char *name, const void *first, long count, long stride, char kind, int bytes);
void trial_begin_call(void);
void trial_end_call(void);
int trial_note_port(int did_the_work);

#ifdef __cplusplus
}
#endif
