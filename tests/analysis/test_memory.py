"""Aliases, structs, pointer tables and swapped buffers."""

import pytest
from checking import cases, check

CASES = cases(r"""
== local aliases
void f(float *a, float *b, int n, int flag) {
    float *next = a + 1, *half = a + n, *either = flag ? a : b;
    for (int i = 0; i < n; i++) next[i] = a[i]; // dependent carried-array
    for (int i = 0; i < n; i++) half[i] = a[i]; // parallel
    for (int i = 0; i < n; i++) either[i] = a[i + 1]; // unknown overlap
    for (int i = 0; i < n; i++) ((char *)a)[i] = a[i]; // unknown overlap
}
== what needs no assumption
float table[100], other[100];
void f(float *restrict a, const float *b, const int *k, float *c, int n) {
    float *fresh = malloc(n * sizeof(float)), local[100];
    for (int i = 0; i < n; i++) a[i] = b[i]; // parallel
    for (int i = 0; i < n; i++) fresh[i] = b[i]; // parallel
    for (int i = 0; i < n; i++) local[i] = b[i]; // parallel
    for (int i = 0; i < n; i++) table[i] = other[i]; // parallel
    for (int i = 0; i < n; i++) c[i] = k[i]; // parallel
    for (int i = 0; i < n; i++) table[i] = b[i]; // parallel no-overlap
}
== a scalar behind a pointer
void f(float *a, int n, int flag) {
    float x = 0, y = 0, *p = &x, *q = flag ? &x : &y;
    for (int i = 0; i < n; i++) { a[i] = x; *p = i; } // dependent carried-scalar
    for (int i = 0; i < n; i++) a[i] = x + (*q += 1); // dependent carried-array
}
== fields
typedef struct { float x, y; } point;
typedef union { float x; int y; } either;
typedef struct { int n; float *in, *out; } job;
void f(point *p, either *u, job *j, float *buffer, int n) {
    for (int i = 1; i < n; i++) p[i].x = p[i - 1].y; // parallel
    for (int i = 1; i < n; i++) p[i].x = p[i - 1].x; // dependent carried-array
    for (int i = 1; i < n; i++) p[i] = (point){p[i - 1].y, 0}; // dependent carried-array
    for (int i = 1; i < n; i++) u[i].x = u[i - 1].y; // dependent carried-array
    for (int i = 0; i < j->n; i++) j->out[i] = j->in[i + 1]; // parallel no-overlap
    j->out = j->in;
    for (int i = 0; i < j->n; i++) j->out[i] = j->in[i + 1]; // dependent carried-array
}
== tables of rows
void f(float **a, float **b, float *one, int n) {
    for (int i = 0; i < n; i++) // parallel no-overlap
        for (int j = 0; j < n; j++) a[i][j] *= 2; // parallel
    for (int i = 1; i < n; i++) // dependent carried-array
        for (int j = 0; j < n; j++) a[i][j] = a[i - 1][j]; // parallel no-overlap
    for (int i = 0; i < n; i++) b[i] = one; // parallel
    for (int i = 0; i < n; i++) // unknown moving-pointer
        for (int j = 0; j < n; j++) b[i][j] = i; // parallel
}
== rows by a pitch in bytes
void f(char *base, size_t pitch, int w, int h) {
    for (int y = 0; y < h; y++) { // parallel row-in-bounds
        float *row = (float *)(base + y * pitch);
        for (int x = 0; x < w; x++) row[x] = 0; // parallel
    }
    for (int y = 0; y < h; y++) *(int *)(base + y) = y; // unknown moving-pointer
}
== swapped buffers
void f(float *a, float *b, int n) {
    for (int run = 0; run < n; run++) // dependent carried-scalar
        for (int t = 0; t < n; t++) { // dependent carried-scalar
            for (int i = 1; i < n; i++) b[i] = a[i - 1]; // parallel no-overlap
            float *spare = a; a = b; b = spare;
        }
    for (int t = 0; t < n; t++) { // dependent carried-scalar
        for (int i = 1; i < n; i++) b[i] = a[i - 1]; // unknown overlap
        a = b;
    }
}
== buffers that alternate
void f(float *a, float *b, int n) {
    for (int t = 0; t < n; t++) { // unknown moving-pointer
        float *from = t % 2 ? a : b, *to = t % 2 ? b : a;
        for (int i = 1; i < n; i++) to[i] = from[i - 1]; // parallel no-overlap
    }
}
== a linked list
struct node { struct node *next; float value; };
void f(struct node *head) {
    for (struct node *p = head; p; p = p->next) p->value = 0; // dependent carried-scalar
}
== links within one array
struct node { int depth; struct node *parent; };
void f(struct node *a, int n) {
    for (int i = 0; i < n; i++) a[i].depth = a[i].parent->depth + 1; // unknown overlap
}
== a call that breaks what types or restrict promise
void widen(const short *from, float *to, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i]; // unknown overlap
}
void copy(float *restrict to, const float *restrict from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i]; // dependent carried-array
}
void g(void *p, float *a) { widen(p, p, 1000); copy(a + 1, a, 9); }
== a condition that a missing header may decide
#include "config.h"
void f(float *a, int n) {
    for (int i = 1; i < n; i++) { // unknown missing-header
        a[i] *= 2;
#if USE_FILTER
        a[i] += a[i - 1];
#endif
    }
}
== call sites
static void apart(float *to, const float *from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i]; // parallel
}
void in_place(float *to, const float *from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i]; // parallel no-overlap
}
void shifted(float *to, const float *from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i]; // dependent carried-array
}
void wrapper(float *x, float *y, int n) { shifted(x, y, n); }
void short_rows(float *a, int n, int ld) {
    for (int i = 0; i < n; i++) // dependent carried-array
        for (int j = 0; j < n; j++) a[i * ld + j] = i; // parallel
}
void no_stride(float *a, int n, int inc) {
    for (int i = 0; i < n; i++) a[i * inc] = i; // dependent carried-array
}
void summed(float *a, int n, int inc) {
    for (int i = 0; i < n; i++) a[i * inc] += 1; // unknown overlap
}
int main(void) {
    float a[100], b[100];
    apart(a, b, 100);
    in_place(a, a, 100);
    wrapper(a + 1, a, 99);
    short_rows(a, 8, 4);
    no_stride(a, 8, 0);
    summed(a, 8, 0);
}
""")


@pytest.mark.parametrize("name", CASES)
def test_verdicts(name):
    check(CASES[name], ".c")
