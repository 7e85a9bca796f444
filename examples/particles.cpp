// Moves particles about, and has three faults in its use of memory.
//
//     c++ -O2 -g particles.cpp -o particles
//     assay heap ./particles
//
// It keeps a copy of every step though it needs only the last, builds a new list of neighbours for
// each particle, and loses the name of each step. With the argument "mended" it does none of that:
// run that under assay too, and compare.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr size_t PARTICLES = 20000, STEPS = 100, NEIGHBOURS = 8;

using Positions = std::vector<double>;

static double pull_on(const Positions &positions, size_t particle, std::vector<size_t> &near)
{
    near.resize(NEIGHBOURS);
    for (size_t i = 0; i < NEIGHBOURS; i++)
        near[i] = (particle + i + 1) % PARTICLES;
    double pull = 0;
    for (size_t other : near)
        pull += std::sin(positions[other] - positions[particle]);
    return pull;
}

static void advance(Positions &positions, bool is_mended)
{
    std::vector<size_t> kept;
    for (size_t particle = 0; particle < PARTICLES; particle++) {
        std::vector<size_t> fresh;
        positions[particle] += 0.01 * pull_on(positions, particle, is_mended ? kept : fresh);
    }
}

static char *name_of(size_t step)
{
    char name[32];
    std::snprintf(name, sizeof name, "step %zu", step);
    return strdup(name);
}

int main(int argc, char **argv)
{
    bool is_mended = argc > 1 && std::strcmp(argv[1], "mended") == 0;
    Positions positions(PARTICLES);
    for (size_t particle = 0; particle < PARTICLES; particle++)
        positions[particle] = 0.1 * particle;
    std::vector<Positions> history;
    for (size_t step = 1; step <= STEPS; step++) {
        advance(positions, is_mended);
        if (is_mended)
            history.clear();
        history.push_back(positions);
        char *name = name_of(step);
        if (step == STEPS)
            std::printf("%s: the first particle is at %.3f\n", name, history.back()[0]);
        if (is_mended)
            std::free(name);
    }
}
