/* What the driver knows of a loop. `layout.c` and the subject are written for each one. */
#include <stddef.h>

#include "types.h"

/* One number in an element. */
typedef struct {
    long offset;
    char kind; /* 'f' real, 'i' signed, 'u' unsigned, 'b' bool */
    int bytes;
} check_field;

/* An array, or a variable as an array of one. */
typedef struct {
    const char *name;
    long element_bytes;
    const check_field *fields;
    int field_count;
    int is_array;
    int is_index;   /* The ranges of the arrays depend on its contents. */
    int is_assumed; /* Its range is what the code declares, which random inputs may not respect. */
    long length;    /* As declared; 0 if open; -1 if open, but starting at element 0. */
    int follows;    /* For the end of a pair of pointers, the slot of their start; else -1. */
    char *base;
    wattlens_range used;
} check_slot;

extern check_slot check_slots[];
extern const int check_slot_count;

/* Sets each array's range from the sizes and indices. Gives 0 if they break one of the loop's assumptions. */
int check_layout(check_slot *slots);

/* Runs the original or the port on the slots. Gives 0 if the port left the work to the CPU. */
int check_run(void **bases, const long *lengths, int is_port);

/* Leaves the original, whose input has failed an assert. */
void check_reject(void);
