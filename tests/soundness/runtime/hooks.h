// What an instrumented nest and its driver may call.
#pragma once
#include <algorithm>
#include <array>
#include <cassert>
#include <cstdlib>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#define restrict __restrict

extern "C" {
void trace_enter(int line);
void trace_iteration(int line);
void trace_abandon(int line);
void trace_leave(int line);
void trace_variable(const char* name, const void* address, size_t size, bool can_be_induction);
void trace_alias(const char* name, const void* address);
// Ends the driver's setup. What exists by now belongs to the caller, who may read all of it afterwards.
void trace_start();

int input_size(int which);
int input_pitch();
int input_stride();
int* input_ints(const char* name);
int* input_ints_apart(const char* name);
int** input_rows(const char* name);
int* input_indices(const char* name);
float* input_halves(const char* name);
void input_fill(void* ints, size_t bytes);

void run_nest(int number, void (*drive)());
}

// Taking a local's address is also what makes the compiler report its reads and writes.
#define WATCH(x) \
    trace_variable(#x, &x, sizeof(x), \
                   !std::is_array_v<decltype(x)> && !std::is_floating_point_v<decltype(x)>);

namespace cv {
struct Mat {
    int rows, cols;
    unsigned char* data;
    size_t step;
    template <class T> T* ptr(int y = 0) const { return (T*)(data + y * step); }
    template <class T> T& at(int y, int x) const { return ptr<T>(y)[x]; }
};
}
#define CV_Assert assert

inline std::vector<int> input_vector(size_t size) {
    std::vector<int> made(512);
    input_fill(made.data(), 512 * sizeof(int));
    made.resize(size);
    return made;
}

inline std::vector<std::vector<int>> input_table() {
    std::vector<std::vector<int>> made(16);
    for (auto& row : made) row = input_vector(16);
    return made;
}
