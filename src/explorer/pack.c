#include "explorer/pack.h"

#include "base/unicode.h"

#include <endian.h>
#include <zlib.h>

// Higher levels take several times as long, for a few percent.
enum { ZLIB_LEVEL = 3 };

json_t *pack_column(struct pack *pack, const char *type, const void *items, size_t count,
                    size_t width)
{
    json_t *place = json_pack("{sssIsI}", "column", type, "at", (json_int_t)pack->bytes.length,
                              "count", (json_int_t)count);
    AUTO_FREE uint8_t *plane = memory_resize(NULL, count, 1);
    for (size_t byte = 0; byte < width; byte++) {
        for (size_t n = 0; n < count; n++)
            plane[n] = ((const uint8_t *)items)[n * width + byte];
        text_add_bytes(&pack->bytes, plane, count);
    }
    return place;
}

json_t *pack_text(const char *bytes)
{
    AUTO_FREE char *printable = unicode_printable(bytes ? bytes : "");
    return json_string(printable);
}

static void add_base64(struct text *out, const uint8_t *bytes, size_t length)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t count = (length * 4 + 2) / 3;
    AUTO_FREE char *letters = memory_resize(NULL, count, 1);
    for (size_t n = 0; n < count; n++) {
        size_t at = n * 6 / 8;
        unsigned pair = bytes[at] << 8 | (at + 1 < length ? bytes[at + 1] : 0);
        letters[n] = digits[pair >> (10 - n * 6 % 8) & 63];
    }
    text_add_bytes(out, letters, count);
}

void pack_finish(struct pack *pack, json_t *root, struct text *out)
{
    uint32_t json_at = htole32(pack->bytes.length);
    AUTO_FREE char *json = json_dumps(root, JSON_COMPACT);
    json_decref(root);
    if (!json)
        memory_ran_out();
    text_add(&pack->bytes, json);
    text_add_bytes(&pack->bytes, &json_at, sizeof json_at);
    uLongf length = compressBound(pack->bytes.length);
    AUTO_FREE uint8_t *packed = memory_resize(NULL, length, 1);
    if (compress2(packed, &length, (const uint8_t *)pack->bytes.bytes, pack->bytes.length,
                  ZLIB_LEVEL) != Z_OK)
        memory_ran_out();
    text_deinit(&pack->bytes);
    add_base64(out, packed, length);
}
