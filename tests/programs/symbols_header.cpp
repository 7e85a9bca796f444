// Spends its time in a system header, on behalf of one line of its own.
#include <ctime>
#include <numeric>
#include <vector>

int main()
{
    std::vector<double> values(1000000, 1);
    while (std::clock() < CLOCKS_PER_SEC / 6)
        values[0] = std::accumulate(values.begin(), values.end(), 0.0);
    return values[0] < 0;
}
