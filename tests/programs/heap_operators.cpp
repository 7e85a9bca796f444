// Every form of new and delete, a hundred times.
#include <cstdint>
#include <new>

static void *volatile kept;
static volatile std::size_t too_much = SIZE_MAX / 2;

__attribute__((noipa)) static void every_form()
{
    const std::align_val_t wide{64};
    operator delete(kept = operator new(64));
    operator delete[](kept = operator new[](64));
    operator delete(kept = operator new(64), 64);
    operator delete[](kept = operator new[](64), 64);
    operator delete(kept = operator new(64, std::nothrow), std::nothrow);
    operator delete[](kept = operator new[](64, std::nothrow), std::nothrow);
    operator delete(kept = operator new(64, wide), wide);
    operator delete[](kept = operator new[](64, wide), wide);
    operator delete(kept = operator new(64, wide), 64, wide);
    operator delete[](kept = operator new[](64, wide), 64, wide);
    operator delete(kept = operator new(64, wide, std::nothrow), wide, std::nothrow);
    operator delete[](kept = operator new[](64, wide, std::nothrow), wide, std::nothrow);
    kept = operator new(64);
}

int main()
{
    try { // What follows an exception out of the allocator counts like all else.
        kept = operator new(too_much);
        return 1;
    } catch (const std::bad_alloc &) {
        for (int i = 0; i < 100; i++)
            every_form();
    }
    return 0;
}
