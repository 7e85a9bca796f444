#include "symbols/debug_file.h"

#include "base/file.h"

#include <elfutils/libdwelf.h>

#define DEBUG_ROOT "/usr/lib/debug"

// The checksum that .gnu_debuglink holds: the CRC-32 of IEEE 802.3.
static uint32_t checksum_of(const struct elf_file *file)
{
    uint32_t table[256], sum = UINT32_MAX;
    for (uint32_t byte = 0; byte < COUNT_OF(table); byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    size_t length = 0;
    const char *bytes = elf_rawfile(file->elf, &length);
    for (size_t i = 0; i < length; i++)
        sum = table[(sum ^ bytes[i]) & 0xff] ^ sum >> 8;
    return ~sum;
}

// Takes the path over.
static bool open_if_matching(char *path, const struct binary_identity *identity, uint32_t checksum,
                             struct elf_file *out)
{
    AUTO_FREE char *owned = path;
    if (!elf_file_open(out, owned))
        return false;
    if ((elf_file_has_dwarf(out) || elf_file_has_section(out, ".symtab")) &&
        (identity->build_id_bytes
             ? elf_file_has_build_id(out, identity->build_id, identity->build_id_bytes)
             : checksum_of(out) == checksum))
        return true;
    elf_file_close(out);
    return false;
}

static bool open_by_build_id(const struct binary_identity *identity, struct elf_file *out)
{
    AUTO_FREE char *id = build_id_format(identity->build_id, identity->build_id_bytes);
    return *id && open_if_matching(string_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2),
                                   identity, 0, out);
}

static bool open_by_name(const struct binary_identity *identity, const char *name,
                         uint32_t checksum, struct elf_file *out)
{
    static const struct {
        const char *root, *subfolder;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    AUTO_FREE char *real = realpath(identity->path, NULL);
    const char *binary = real ? real : identity->path;
    int folder_length = path_last_part(binary) - binary;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *path = string_format("%s%.*s%s%s", places[i].root, folder_length, binary,
                                   places[i].subfolder, name);
        if (strcmp(path, binary) == 0)
            free(path);
        else if (open_if_matching(path, identity, checksum, out))
            return true;
    }
    return false;
}

bool debug_file_open(const struct binary_identity *identity, const struct elf_file *binary,
                     struct elf_file *out)
{
    if (open_by_build_id(identity, out))
        return true;
    if (*identity->path != '/')
        return false;
    GElf_Word checksum = 0;
    const char *link = binary->elf ? dwelf_elf_gnu_debuglink(binary->elf, &checksum) : NULL;
    if (link && open_by_name(identity, link, checksum, out))
        return true;
    // The link is lost with a binary that was rebuilt or removed, so try the customary name.
    AUTO_FREE char *name = string_format("%s.debug", path_last_part(identity->path));
    return identity->build_id_bytes && open_by_name(identity, name, 0, out);
}
