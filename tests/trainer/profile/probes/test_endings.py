"""However the program stops, what was counted so far is kept."""

import pytest

STOPPING = """
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
jmp_buf back;
volatile int a[1000], *volatile nowhere;
static int deep(int n) { volatile char pad[512]; pad[0] = n; return deep(n + 1) + pad[0]; }
int main(void) {
    for (int i = 0; i < 10; i++) /* @before */
        a[i] = i;
    if (!setjmp(back))
        for (int i = 0; i < 1000; i++) { /* @stopped */
            a[i] = i;
            if (i == 500) { STOP; }
        }
    return 0;
}
"""


@pytest.mark.parametrize(
    ("stop", "reason", "status"),
    [
        ("exit(3)", "it called exit inside a loop", 3),
        ("_exit(4)", "it called exit inside a loop", 4),
        ("*nowhere = 1", "it crashed (Segmentation fault)", -11),
        ("deep(0)", "it crashed (Segmentation fault)", -11),
        ("abort()", "it crashed (Aborted)", -6),
        ("longjmp(back, 1)", "it left a loop by longjmp", 0),
        ("pause()", "it hit the time limit", -24),
    ],
)
def test_a_run_that_stops_in_a_loop(probe, stop, reason, status):
    probed = probe(STOPPING.replace("STOP", stop), time_limit_s=1.5 if stop == "pause()" else None)
    assert (probed.counted.partial, probed.counted.ending.status) == ((reason,), status)
    assert (probed["before"].iterations, probed["stopped"].entries, probed["stopped"].iterations) == (
        10,
        1,
        501,
    )


def test_a_killed_program_gives_no_counts_rather_than_zeros(probe):
    counted = probe(STOPPING.replace("STOP", "raise(SIGKILL)")).counted
    assert not counted.counts
    assert counted.partial[0] == "it crashed (Killed)"


def test_a_forked_child_does_not_count_its_parents_work_again(probe):
    probed = probe(STOPPING.replace("STOP", "if (fork()) wait(0); else { for (;;) exit(0); }"))
    assert (probed["before"].iterations, probed["stopped"].iterations) == (10, 1000)
    assert "forked" in probed.counted.partial[0]


def test_threads_are_all_counted(probe):
    probed = probe("""
        #include <pthread.h>
        float data[4][5000];
        static void *work(void *row) {
            for (int i = 0; i < 5000; i++) /* @work */
                ((float *)row)[i] += 1;
            return 0;
        }
        int main(void) {
            pthread_t threads[4];
            for (int round = 0; round < 50; round++) {
                for (int t = 0; t < 4; t++) pthread_create(&threads[t], 0, work, data[t]);
                for (int t = 0; t < 4; t++) pthread_join(threads[t], 0);
            }
        }""")
    loop = probed["work"]
    assert (loop.entries, loop.iterations, loop.features.memory_ops) == (200, 1_000_000, 2_000_000)
    assert (loop.conflicts, probed.counted.partial) == ((), ("it ran threads",))


def test_openmp_loops_are_counted_as_sequential_code(probe):
    probed = probe(
        """
        #include <stdio.h>
        int main(void) {
            long sum = 0;
            #pragma omp parallel for collapse(2) reduction(+: sum)
            for (int i = 0; i < 30; i++) /* @outer */
                for (int j = 0; j < 40; j++) /* @inner */
                    sum += i * j;
            printf("%ld", sum);
        }""",
        flags=("-O2", "-fopenmp"),
        native=True,
    )
    assert (probed["outer"].iterations, probed["inner"].iterations, probed.counted.notes) == (30, 1200, ())


def test_recursion_counts_work_once_and_an_exception_ends_a_loop(probe):
    probed = probe(
        """
        float leaves[1];
        void walk(int depth) {
            if (!depth) { leaves[0] *= 2; return; }
            for (int i = 0; i < 2; i++) walk(depth - 1); /* @walk */
        }
        int main() {
            walk(13);
            try { for (int i = 0; i < 9; i++) if (i == 4) throw i; } catch (int) {} /* @thrown */
        }""",
        compiler="g++",
    )
    assert (probed["walk"].entries, probed["walk"].features.single_precision_ops) == (8191, 8192)
    assert (probed["thrown"].iterations, probed.counted.partial) == (5, ())
