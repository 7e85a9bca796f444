// A guard whose name is gone long before its scope is left, by an exception.
#include <assay.h>

#include <stdexcept>
#include <string>

int main()
{
    for (int i = 0; i < 4; i++) {
        try {
            const assay::region guard((std::string(30, 'x') + std::to_string(i % 2)).c_str());
            throw std::runtime_error(std::string(31, 'y'));
        } catch (const std::runtime_error &) {
            const assay::region guard("caught");
        }
    }
}
