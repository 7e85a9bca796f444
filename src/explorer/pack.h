// The container of a page's data, which viewer/src/model/unpack.ts reads: columns of numbers, then
// JSON that refers to them, then where that begins (4 bytes); all in zlib's format. A column has
// the first byte of every number, then the second, and so on, since it packs far better that way.
#pragma once

#include "base/text.h"
#include "base/vector.h"

#include <jansson.h>
#include <stdint.h>

// A zeroed one is empty.
struct pack {
    struct text bytes;
};

// PACK_COLUMN(pack, items, count) copies an array of uint8_t, uint32_t, float or double, and yields
// what stands for it in the JSON.
#define PACK_COLUMN(pack, items, count)    \
    pack_column(pack,                      \
                _Generic(*(items), uint8_t \
                         : "u8", uint32_t  \
                         : "u32", float    \
                         : "f32", double   \
                         : "f64"),         \
                items, count, sizeof *(items))
#define PACK_VECTOR(pack, vector) PACK_COLUMN(pack, (vector)->items, (vector)->count)
// Packs an expression of each item of a vector, to which `item` points.
#define PACK_EACH(pack, type, item, vector, expression) \
    ({                                                  \
        AUTO_VECTOR VECTOR(type) column = {0};          \
        VECTOR_EACH (item, vector)                      \
            *VECTOR_ADD(&column) = (expression);        \
        PACK_VECTOR(pack, &column);                     \
    })
json_t *pack_column(struct pack *pack, const char *type, const void *items, size_t count,
                    size_t width);

// Users' bytes as a JSON string. NULL gives an empty one.
json_t *pack_text(const char *bytes);

// Appends it all in base 64, and frees the pack and the JSON.
void pack_finish(struct pack *pack, json_t *root, struct text *out);
