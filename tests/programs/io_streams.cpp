// Writes 700000 bytes through a C++ stream and reads them back.
#include <fstream>
#include <iostream>
#include <string>

int main()
{
    {
        std::ofstream out("data");
        for (int i = 100000; i < 200000; i++)
            out << i << '\n';
    }
    std::ifstream in("data");
    int lines = 0;
    for (std::string line; std::getline(in, line);)
        lines++;
    std::cout << lines << '\n';
}
