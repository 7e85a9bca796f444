// Relies on every form of new calling the new_handler and then throwing, and on going on as usual afterwards.
// build: c++ -std=c++17 -O2 -g -Wall -Wextra -pthread -fno-builtin "$SRC" -o "$OUT"
// run: sh -c 'for library in "" libjemalloc.so.2 libtcmalloc_minimal.so.4; do [ "$(LD_PRELOAD="$library $LD_PRELOAD" "$OUT")" = ok ] || exit; done; echo ok'
#include <cstdint>
#include <new>

#include "guest.h"

struct Refusal : std::bad_alloc {
};
static volatile size_t too_much = SIZE_MAX / 4;
static int calls;

static void give_up_at_the_third_call()
{
    ::operator delete(::operator new(100));
    if (++calls == 3)
        std::set_new_handler(nullptr);
}

static void refuse()
{
    throw Refusal();
}

template <class Exception> static bool throws(void *(*allocate)())
{
    try {
        allocate();
    } catch (const Exception &) {
        return true;
    }
    return false;
}

int main()
{
    static constexpr std::align_val_t wide{256};
    void *(*const throwing[])() = {
        [] { return ::operator new(too_much); },
        [] { return ::operator new[](too_much); },
        [] { return ::operator new(too_much, wide); },
        [] { return ::operator new[](too_much, wide); },
    };
    void *(*const quiet[])() = {
        [] { return ::operator new(too_much, std::nothrow); },
        [] { return ::operator new[](too_much, std::nothrow); },
        [] { return ::operator new(too_much, wide, std::nothrow); },
        [] { return ::operator new[](too_much, wide, std::nothrow); },
    };
    for (int form = 0; form < 4; form++) {
        calls = 0;
        std::set_new_handler(give_up_at_the_third_call);
        check(throws<std::bad_alloc>(throwing[form]) && calls == 3, "the handler was passed over");
        check(!quiet[form](), "nothrow new gave a block that cannot exist");
        std::set_new_handler(refuse);
        check(throws<std::bad_alloc>(throwing[form]), "the handler's exception was lost");
        check(!quiet[form](), "nothrow new mistook the handler's exception");
    }
    burn(30);
    puts("ok");
}
