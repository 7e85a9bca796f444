// Allocates by way of libraries. A line that ends in "holds N" keeps one block of N bytes.
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

#ifdef OWN_NEW
void *operator new(std::size_t bytes)
{
    return std::malloc(bytes);
}
#endif

struct block {
    char bytes[7000];
};

void *volatile kept;

int main()
{
    static std::vector<double> numbers;
    static std::string text;
    static std::map<long, block> blocks;
    numbers.resize(1000);                       // holds 8000
    text.assign(4999, 'x');                     // holds 5000
    kept = &blocks[1];                          // holds 7040
    kept = std::make_unique<block>().release(); // holds 7000
    kept = new char[3000];                      // holds 3000
    kept = strdup(text.c_str());                // holds 5000
    kept = numbers.data();
    std::_Exit(0);
}
