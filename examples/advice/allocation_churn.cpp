// Smooths a field on a mesh, and makes a new list of neighbours on the heap for each cell.
//
// slow build: c++ -O2 -g allocation_churn.cpp -o allocation_churn
// slow run: ./allocation_churn
// cured build: c++ -O2 -g -DCURED allocation_churn.cpp -o allocation_churn
// cured run: ./allocation_churn
#include <cstdio>
#include <vector>

namespace
{

constexpr int side = 128;
constexpr int steps = 500;

void find_neighbours(int cell, std::vector<int> &found)
{
    for (int offset : {-side, -1, 0, 1, side})
        if (cell + offset >= 0 && cell + offset < side * side)
            found.push_back(cell + offset); // Here.
}

void smooth(const std::vector<float> &field, std::vector<float> &next)
{
#ifdef CURED
    std::vector<int> neighbours;
#endif
    for (int cell = 0; cell < side * side; cell++) {
#ifdef CURED
        neighbours.clear();
#else
        std::vector<int> neighbours;
#endif
        find_neighbours(cell, neighbours);
        float sum = 0;
        for (int neighbour : neighbours)
            sum += field[neighbour];
        next[cell] = sum / static_cast<float>(neighbours.size());
    }
}

} // namespace

int main()
{
    std::vector<float> field(size_t{side} * side);
    std::vector<float> next(field.size());
    for (size_t cell = 0; cell < field.size(); cell++)
        field[cell] = static_cast<float>(1 + cell % 1000);
    for (int step = 0; step < steps; step++) {
        smooth(field, next);
        field.swap(next);
    }
    std::printf("The middle of the field is %.3f\n", field[field.size() / 2]);
}
