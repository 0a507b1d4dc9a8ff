/* What the code for each loop knows of the recorder. */
#include <setjmp.h>
#include <stdio.h>

/* The loops that one port replaces. */
typedef struct {
    const char *counter_path, *report_path, *capture_path;
    const char *key;
    long signature, entry, limit_bytes;
    long *volatile counter;
} capture_site;

/* Captured elements that lie side by side in the program's memory. */
typedef struct {
    const char *host;
    long first, count;
} capture_piece;

typedef struct {
    long element_bytes, gap;
    int is_null;
    long piece_count;
    const capture_piece *pieces; /* In rising order. What lies between them is stored as zeros. */
} capture_input;

/* Only one thread at a time is between `begin` and `end`, and only that one uses these. */
extern FILE *wattlens_capture_report;
extern sigjmp_buf wattlens_capture_escape;

/* Gives NULL if the scratch folder is not there, as when the build runs the program. */
long *wattlens_capture_counter(capture_site *site);

/* Counts an entry. If it gives 1, this is the wanted one, and until `end` a fault leads to the escape. */
int wattlens_capture_begin(capture_site *site);
void wattlens_capture_write(const capture_site *site, const capture_input *inputs, int count);
void wattlens_capture_end(void);
