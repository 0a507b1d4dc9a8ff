// A small neural network, on a matrix template over std::vector.
#include "common.h"

#include <algorithm>
#include <cmath>
#include <vector>

template <typename T> class Matrix {
  public:
    Matrix(int rows, int columns) : rows_(rows), columns_(columns), cells_(size_t(rows) * columns) {}
    T &operator()(int row, int column) { return cells_[size_t(row) * columns_ + column]; }
    const T &operator()(int row, int column) const { return cells_[size_t(row) * columns_ + column]; }
    int rows() const { return rows_; }
    int columns() const { return columns_; }
    void randomise() {
        for (T &cell : cells_)
            cell = random_unit() - T(0.5);
    }

  private:
    int rows_, columns_;
    std::vector<T> cells_;
};

template <typename T, typename Activation>
Matrix<T> layer(const Matrix<T> &in, const Matrix<T> &weights, Activation activate) {
    Matrix<T> out(in.rows(), weights.rows());
    for (int sample = 0; sample < in.rows(); sample++)
        for (int unit = 0; unit < weights.rows(); unit++) {
            T sum = 0;
            for (int k = 0; k < in.columns(); k++)
                sum += in(sample, k) * weights(unit, k);
            out(sample, unit) = activate(sum);
        }
    return out;
}

int main(int argc, char **argv) {
    Matrix<float> samples(int(20000 * read_scale(argc, argv)), 64), first(96, 64), second(10, 96);
    samples.randomise();
    double total = 0;
    for (int model = 0; model < 9; model++) {
        first.randomise();
        second.randomise();
        auto hidden = layer(samples, first, [](float x) { return std::max(x, 0.0f); });
        auto scores = layer(hidden, second, [](float x) { return 1 / (1 + std::exp(-x)); });
        for (int sample = 0; sample < scores.rows(); sample++)
            total += scores(sample, model % 10);
    }
    printf("checksum %.5g\n", total);
    return 0;
}
