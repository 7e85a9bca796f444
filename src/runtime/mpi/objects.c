#include "runtime/mpi/objects.h"

#include <stddef.h>

struct object object_described(const struct dl_phdr_info *info)
{
    struct object object = {.base = info->dlpi_addr};
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            object.dynamic = (const Elf64_Dyn *)(object.base + info->dlpi_phdr[i].p_vaddr);
    return object;
}

uintptr_t object_value(struct object object, int64_t tag)
{
    for (const Elf64_Dyn *entry = object.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

const void *object_table(struct object object, int64_t tag)
{
    // The loader has added the base, unless the section is read-only.
    uintptr_t address = object_value(object, tag);
    return (const void *)(address && address < object.base ? object.base + address : address);
}

struct object_exports object_exports(struct object object)
{
    const uint32_t *header = object_table(object, DT_GNU_HASH);
    if (!header)
        return (struct object_exports){0};
    const uint32_t *buckets = header + 4 + 2 * header[2]; // After a Bloom filter of 64-bit words.
    return (struct object_exports){header[0], buckets, buckets + header[0], header[1]};
}
