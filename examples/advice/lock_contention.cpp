// Each thread follows a neutron while it holds the tally's lock, so only one works at a time.
//
// slow build: c++ -O2 -g -pthread lock_contention.cpp -o lock_contention
// slow run: ./lock_contention
// cured build: c++ -O2 -g -pthread -DCURED lock_contention.cpp -o lock_contention
// cured run: ./lock_contention
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <thread>
#include <vector>

namespace
{

constexpr int thread_count = 2, neutron_count = 6000, collision_count = 25000, shell_count = 16;

std::mutex tally_lock;
long tally[shell_count];

int final_shell(std::uint64_t state)
{
    long depth = 0;
    for (int collision = 0; collision < collision_count; collision++) {
        state = state * 48271 % 2147483647;
        depth += state & 1024 ? 1 : -1;
    }
    return static_cast<int>(depth * depth / collision_count % shell_count);
}

void follow_neutrons(int first)
{
    for (int neutron = first; neutron < neutron_count; neutron += thread_count) {
#ifdef CURED
        int shell = final_shell(neutron + 1);
        std::lock_guard<std::mutex> guard(tally_lock);
        tally[shell]++;
#else
        std::lock_guard<std::mutex> guard(tally_lock); // Here.
        tally[final_shell(neutron + 1)]++;
#endif
    }
}

} // namespace

int main()
{
    std::vector<std::thread> threads;
    threads.reserve(thread_count);
    for (int first = 0; first < thread_count; first++)
        threads.emplace_back(follow_neutrons, first);
    for (auto &thread : threads)
        thread.join();
    std::printf("%ld of %d neutrons stay in the core\n", tally[0], neutron_count);
}
