#include "record/page.h"

// FNV-1a.
uint32_t raw_checksum(const void *bytes, size_t length)
{
    uint32_t sum = 0x811c9dc5;
    for (size_t i = 0; i < length; i++)
        sum = (sum ^ ((const uint8_t *)bytes)[i]) * 0x01000193;
    return sum ? sum : 1;
}

static uint32_t check_of(const void *item, size_t fixed_bytes)
{
    return raw_checksum((const char *)item + sizeof(uint32_t), fixed_bytes - sizeof(uint32_t));
}

void raw_seal(void *item, size_t fixed_bytes)
{
    *(uint32_t *)item = check_of(item, fixed_bytes);
}

bool raw_is_sealed(const void *item, size_t fixed_bytes)
{
    return *(const uint32_t *)item == check_of(item, fixed_bytes);
}

bool raw_page_is_whole(const struct raw_page *page)
{
    return page->magic == RAW_MAGIC && raw_is_sealed(page, RAW_PAGE_FIXED) && page->item_bytes &&
           page->count <= RAW_PAGE_CAPACITY / page->item_bytes;
}
