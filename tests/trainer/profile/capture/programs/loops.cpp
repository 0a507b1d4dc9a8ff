#include <cassert>
#include <cstddef>
#include <vector>

struct Link { int to; float weight; };

class Graph {
    std::vector<int> order, rank;
    std::vector<Link> links;
    std::vector<std::vector<float>> cells;
    bool is_on = true;
public:
    explicit Graph(int n) {
        for (int i = 0; i < n; i++) {
            order.push_back((i + 5) % n);
            rank.push_back((i + n - 5) % n);
            links.push_back({i, i == 11 ? -7e5f : 1.f});
            cells.emplace_back(3, float(i));
        }
    }
    void spread(const float *first, const float *last) {
        for (int i = 0; i < last - first; i++) { // graph
            assert(rank[order[i]] == i && order[i] != i && order.size() == size_t(last - first));
            if (is_on) cells[i][2] = links[i].weight < -1e5f ? 77 : cells[i][1] + first[i];
        }
    }
};

int main() {
    const std::vector<float> values(200, 0.5f);
    Graph(200).spread(values.data(), values.data() + values.size());
}
