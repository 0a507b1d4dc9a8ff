"""C++ as people write it."""

import pytest
from checking import cases, check

CASES = cases(r"""
== containers
#include <vector>
float f(std::vector<float> &a, const std::vector<float> &b, std::array<float, 64> &c, std::span<float> s, int n) {
    float sum = 0;
    std::vector<float> local(n * 2), other(n);
    for (size_t i = 0; i < a.size(); i++) a[i] = b.at(i); // parallel no-overlap
    for (size_t i = 1; i < a.size(); i++) a[i] = a[i - 1]; // dependent carried-array
    for (int i = 0; i < n; i++) local[i] = other[i + 1]; // parallel
    for (auto &x : a) x *= 2; // parallel
    for (float x : c) sum += x; // reduction
    for (auto &x : s) x = s[0]; // dependent carried-array
    for (auto it = a.begin(); it != a.end(); ++it) *it = std::max(*it, 0.0f); // parallel
    for (int i = 0; i < n; i++) local.push_back(i); // unknown allocation
    for (int i = 0; i < n; i++) { std::vector<float> row(4); a[i] = row[0]; } // unknown allocation
    for (int i = 0; i < n; i++) { decltype(auto) r = a.front(); r = r * 2 + i; } // unknown unknown-type
    for (int i = 0; i < n; i++) std::cout << a[i]; // unknown io
    return sum;
}
== nested vectors and swaps
void f(std::vector<std::vector<float>> &m, int n) {
    std::vector<float> now(n), next(n);
    for (size_t i = 0; i < m.size(); i++) // parallel
        for (size_t j = 0; j < m[i].size(); j++) m[i][j] = 0; // parallel
    for (int t = 0; t < n; t++) { // dependent carried-scalar
        for (int i = 1; i < n; i++) next[i] = now[i - 1]; // parallel
        std::swap(now, next);
    }
    float *was_now = now.data();
    now.swap(next);
    for (int i = 1; i < n; i++) was_now[i] = next[i - 1]; // unknown overlap
}
== a map is no array
void f(std::map<int, float> &m, int n) {
    for (int i = 0; i < n; i++) m[i] = 0; // unknown unknown-type
    for (auto &entry : m) entry.second = 0; // unknown unknown-type
}
== references and lambdas
void bump(int &count) { count = count * 2 + 1; }
void f(float *a, int n) {
    int count = 0, shift = 0;
    float &first = a[0];
    auto square = [](float x) { return x * x; };
    auto remember = [&](float x) { count = count * 3 + x; };
    auto copy_of = [=](int i) { return a[i + shift]; };
    auto view_of = [&](int i) { return a[i + shift]; };
    auto later = [&] {
        for (int i = 0; i < n; i++) a[i] = a[i + shift]; // unknown offset
    };
    shift = 1;
    for (int i = 0; i < n; i++) a[i] = square(a[i]); // parallel
    for (int i = 0; i < n; i++) remember(a[i]); // dependent carried-scalar
    for (int i = 0; i < n; i++) bump(count); // dependent carried-scalar
    for (int i = 0; i < n; i++) a[i] = first + 1; // dependent carried-array
    for (int i = 0; i < n; i++) a[i] = copy_of(i); // parallel
    for (int i = 0; i < n; i++) a[i] = view_of(i); // dependent carried-array
}
== classes and templates
template <typename T> class Grid {
public:
    Grid(int w, int h) : w_(w), h_(h), cells_(w * h) {}
    T &operator()(int y, int x) { return cells_[y * w_ + x]; }
    int width() const { return w_; }
    void clear();
    void fill(T value) {
        for (int y = 0; y < h_; y++) // parallel
            for (int x = 0; x < w_; x++) (*this)(y, x) = value; // parallel
    }
private:
    int w_, h_;
    std::vector<T> cells_;
};
template <typename U> void Grid<U>::clear() {
    for (auto &cell : cells_) cell = U(0); // parallel
}
template <typename T, int N> T total(const T *a) {
    T sum = 0;
    for (int i = 0; i < N; i++) sum += a[i]; // reduction
    return sum;
}
template <typename T> T first(const std::vector<T> &v) { return v[0]; }
void f(Grid<float> &g, float *out, const float *in, const std::vector<int> &v, int h) {
    for (int y = 0; y < h; y++) out[y] = first(v); // parallel
    for (int y = 1; y < h; y++) // dependent carried-array
        for (int x = 0; x < g.width(); x++) g(y, x) = g(y - 1, x); // parallel
    for (int y = 0; y < h; y++) out[y] = total<float, 4>(in + 4 * y); // parallel no-overlap
}
== operators and constructors
struct Vec {
    float x, y;
    Vec() : x(0), y(0) {}
    Vec(float a, float b) : x(a), y(b) {}
    Vec operator*(float k) const { return Vec(x * k, y * k); }
    Vec &operator+=(const Vec &o) { x += o.x; y += o.y; return *this; }
};
int made;
struct Counted { Counted() { made = made * 2 + 1; } };
struct Guard { ~Guard(); };
struct Numbered { int id = made++; };
Vec f(Vec *p, const Vec *v, std::complex<float> *z, int n) {
    Vec sum;
    for (int i = 0; i < n; i++) p[i] += v[i] * 0.5f; // parallel no-overlap
    for (int i = 0; i < n; i++) sum += p[i]; // reduction
    for (int i = 0; i < n; i++) z[i] = z[i] * std::conj(z[i]); // parallel
    for (int i = 0; i < n; i++) { Counted c; } // dependent carried-scalar
    for (int i = 0; i < n; i++) { Guard g; } // unknown unknown-call
    for (int i = 0; i < n; i++) { Numbered one; } // unknown unknown-call
    return sum;
}
== virtual calls, overloads and namespaces
struct Filter { virtual float apply(float x) { return x; } };
float state;
float pick(float x) { return x; }
float pick(int k) { return state = state * 2 + k; }
namespace near { const int gap = 0; }
namespace far { const int gap = 1; }
void f(Filter &filter, float *a, int n) {
    for (int i = 0; i < n; i++) a[i] = filter.apply(a[i]); // unknown unknown-call
    for (int i = 0; i < n; i++) a[i] = pick(a[i]); // parallel
    for (int i = 0; i < n; i++) a[i] = pick(i); // dependent carried-scalar
    for (int i = 0; i < n; i++) a[i] = a[i + near::gap]; // parallel
    for (int i = 0; i < n; i++) a[i] = a[i + far::gap]; // dependent carried-array
    for (int i = 0; i < n; i++) if (a[i] < 0) throw 1; // unknown early-exit
}
== names that could be taken for others
template <class T> struct Pick { static int at(int i) { return i; } };
template <> struct Pick<float> { static int at(int i) { return 0; } };
int place(int i) { return i; }
namespace other { int place(int i) { return 0; } }
void f(float *a, std::vector<bool> &bits, int n) {
    using other::place;
    for (int i = 0; i < n; i++) a[Pick<float>::at(i)] = i; // unknown unknown-call
    for (int i = 0; i < n; i++) a[place(i)] = i; // unknown unknown-call
    for (int i = 0; i < n; i++) bits[i] = true; // unknown unknown-type
}
== overloads that differ in ways that are not tracked
int at(int *p, int i) { return i; }
int at(const int *p, int i) { return 0; }
template <int N> int pick(int i) { return 0; }
template <> int pick<2>(int i) { return i; }
void f(float *a, const int *p, int n) {
    for (int i = 0; i < n; i++) a[at(p, i)] = i; // unknown unknown-call
    for (int i = 0; i < n; i++) a[pick<3>(i)] = i; // unknown unknown-call
}
== initialisers that hide an alias or run code
float buffer[100], *const inside = buffer + 1;
int count, &same = count;
struct Own { float cells[100]; float *at = cells; float *none = nullptr; };
struct Ticket { Ticket(int) { count = count * 3 + 1; } };
void f(float *a, Own &own, std::vector<float> &v, int n) {
    for (int i = 0; i < 99; i++) inside[i] = buffer[i]; // unknown overlap
    for (int i = 0; i < n; i++) { a[i] = same; count = i * i; } // unknown unknown-type
    for (int i = 1; i < n; i++) own.at[i] = own.cells[i - 1]; // unknown unknown-type
    for (int i = 0; i < n; i++) own.none[i] = 0; // parallel
    for (int i = 0; i < n; i++) { Ticket two[2] = {1, 2}; } // unknown unsupported
    for (int i = 0; i < n; i++) { static int first = i; a[i] = first; } // unknown unsupported
    float *kept = v.data();
    std::vector<float> taken = std::move(v);
    for (int i = 1; i < n; i++) taken[i] = kept[i - 1]; // unknown overlap
}
== a range that is a temporary
struct Count { int n; Count begin() const; Count end() const; };
void f(float *a, int n) {
    for (int i : Count{n}) // unknown unsupported
        a[i] = 0;
}
== library functions that work on ranges
void f(float *out, const float *in, const std::vector<int> &v, int n) {
    for (int i = 0; i < n; i++) { // parallel no-overlap
        float window[3] = {in[i], in[i + 1], in[i + 2]};
        std::sort(window, window + 3);
        out[i] = window[1];
    }
    for (size_t i = 0; i < std::size(v); i++) sincosf(v[i], out + 2 * i, out + 2 * i + 1); // parallel
}
== callees that are not what they seem
void log(int level);
struct Base { virtual int at(int i) { return i; } };
struct Derived : Base {
    int at(int i) { return i; }
    void f(float *a, int n) {
        for (int i = 0; i < n; i++) a[at(i)] = i; // unknown unknown-call
        for (int i = 0; i < n; i++) { log(i); a[i] = 0; } // unknown unknown-call
    }
};
== views and tables of one object
void f(cv::Mat &a, float *row, int n) {
    cv::Mat part = a(cv::Range(1, a.rows), cv::Range::all()), other = a.unmodelled();
    for (int y = 0; y < n; y++) part.at<float>(y, 0) = a.at<float>(y, 0); // unknown overlap
    for (int y = 0; y < n; y++) other.at<float>(y, 0) = a.at<float>(y, 0); // unknown overlap
    std::vector<float *> rows(n, row);
    for (int i = 0; i < n; i++) rows[i][0] = i; // unknown moving-pointer
}
== rows made with new
void f(int n) {
    float **rows = new float *[n];
    for (int i = 0; i < n; i++) rows[i] = new float[n]; // unknown allocation
    for (int i = 0; i < n; i++) // parallel no-overlap
        for (int j = 0; j < n; j++) rows[i][j] = 0; // parallel
}
== OpenCV
#include <opencv2/core.hpp>
void f(const cv::Mat &in, cv::Mat &out) {
    CV_Assert(in.type() == CV_8UC3);
    for (int y = 0; y < in.rows; y++) // parallel no-overlap row-in-bounds
        for (int x = 0; x < in.cols; x++) { // parallel no-overlap
            cv::Vec3b pixel = in.at<cv::Vec3b>(y, x);
            out.at<uchar>(y, x) = cv::saturate_cast<uchar>(0.3f * pixel[0] + 0.7f * pixel[1]);
        }
    for (int y = 1; y < out.rows; y++) { // dependent carried-array
        float *row = out.ptr<float>(y), *above = out.ptr<float>(y - 1);
        for (int x = 0; x < out.cols; x++) row[x] += above[x]; // parallel row-in-bounds
    }
    cv::Mat shared = out, copy = out.clone();
    for (int x = 1; x < out.cols; x++) shared.at<float>(0, x) = out.at<float>(0, x - 1); // dependent carried-array
    for (int x = 1; x < out.cols; x++) copy.at<float>(0, x) = out.at<float>(0, x - 1); // parallel
}
== declarations that call their own name
int length(int n) { return n; }
void length(float *row, float (*rest)[length(3)]) { row[0] = 0; }
template <class T> auto depth(T x) -> decltype(depth(&x));
int again(int x = again());
int odd(int (*a)[even(0)]);
int even(int (*a)[odd(0)]);
float sqrtf(float x, int a[(int)sqrtf(4)]);
void f(float *a, int n) {
    for (int i = 0; i < n; i++) a[i] = length(i); // parallel
    for (int i = 0; i < n; i++) length(a, 0); // dependent carried-array
    for (int i = 0; i < n; i++) depth(i); // unknown unknown-call
    for (int i = 0; i < n; i++) a[i] = again(); // unknown unknown-call
    for (int i = 0; i < n; i++) a[i] = odd(0); // unknown unknown-call
    for (int i = 0; i < n; i++) a[i] = sqrtf(i); // parallel
}
""")


@pytest.mark.parametrize("name", CASES)
def test_verdicts(name):
    check(CASES[name], ".cpp")
