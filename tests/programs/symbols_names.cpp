// Spends its time in the kinds of C++ function whose names are hard to get right.
#include <ctime>

#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

static volatile double sink;

static INLINED void spin()
{
    for (int i = 0; i < 100000; i++)
        sink = sink * 0.999 + 1;
}

namespace md
{
struct Pair {
    APART void compute(int);
    INLINED void tally()
    {
        spin();
    }
};

void Pair::compute(int)
{
    tally();
}

template <typename T> APART void scale(T)
{
    spin();
}

namespace
{
APART void hidden()
{
    spin();
}
} // namespace

static APART void local()
{
    spin();
}
} // namespace md

int main(int argc, char **)
{
    auto closure = []() APART { spin(); };
    while (std::clock() < CLOCKS_PER_SEC / 3) {
        md::Pair().compute(argc);
        md::scale(1.0 * argc);
        md::hidden();
        md::local();
        closure();
    }
}
