// An array whose items are given back and used again. Indices start at 1, so that 0 can mean none.
// A zeroed one is empty.
#pragma once

#include "base/vector.h"

#include <stdint.h>

#define RECYCLER(type)          \
    struct {                    \
        VECTOR(type) all;       \
        VECTOR(uint32_t) spare; \
    }

// Yields the index of an item for the caller to fill in. Pointers to the others may go stale.
#define RECYCLER_TAKE(recycler)                                                  \
    ({                                                                           \
        __auto_type recycler_ = (recycler);                                      \
        if (!recycler_->all.count)                                               \
            VECTOR_ADD(&recycler_->all);                                         \
        recycler_->spare.count                                                   \
            ? recycler_->spare.items[--recycler_->spare.count]                   \
            : (VECTOR_ADD(&recycler_->all), (uint32_t)recycler_->all.count - 1); \
    })

#define RECYCLER_GIVE_BACK(recycler, index) (*VECTOR_ADD(&(recycler)->spare) = (index))
#define RECYCLER_DEINIT(recycler) (free((recycler)->all.items), free((recycler)->spare.items))
