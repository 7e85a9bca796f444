#include "agent/smaps.h"

#include "agent/proc.h"

#include <sys/param.h>
#include <unistd.h>

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_EXCLUSIVE (UINT64_C(1) << 56)

// "START-END PERMISSIONS OFFSET DEVICE INODE NAME"
static bool parse_heading(char *line, struct mapping *out)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    if (*rest != '-')
        return false;
    uint64_t end = strtoull(rest + 1, &rest, 16);
    if (*rest != ' ' || strnlen(rest, 5) < 5 || end <= start)
        return false;
    *out = (struct mapping){start, end, .is_writable = rest[2] == 'w',
                            .is_executable = rest[3] == 'x', .is_shared = rest[4] == 's'};
    out->offset = strtoull(rest + 5, &rest, 16);
    for (int field = 0; field < 2; field++) {
        rest += strspn(rest, " ");
        rest += strcspn(rest, " ");
    }
    out->name = rest + strspn(rest, " ");
    return true;
}

static void parse_detail(const char *line, struct mapping *mapping)
{
    uint64_t kib, size = mapping->end - mapping->start;
    if (*line == 'R' && proc_keyed_number(line, "Rss:", &kib))
        mapping->resident_bytes = MIN(1024 * kib, size - mapping->swapped_bytes);
    else if (*line == 'S' && proc_keyed_number(line, "Swap:", &kib))
        mapping->swapped_bytes = MIN(1024 * kib, size - mapping->resident_bytes);
    else if (*line == 'S' && (proc_keyed_number(line, "Shared_Clean:", &kib) ||
                              proc_keyed_number(line, "Shared_Dirty:", &kib)))
        mapping->has_shared_pages |= kib != 0;
    else if (*line == 'V')
        mapping->is_assays = strstr(line, " nr") && strstr(line, " dd");
}

// Mappings that change while the file is read may be listed twice.
struct mappings smaps_parse(char *text)
{
    struct mappings mappings = {0};
    struct mapping *last = NULL, heading;
    uint64_t reached = 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (*line >= 'A' && *line <= 'Z') {
            if (last)
                parse_detail(line, last);
        } else if (parse_heading(line, &heading) && heading.start >= reached) {
            last = VECTOR_ADD(&mappings.all);
            *last = heading;
            reached = heading.end;
        } else {
            last = NULL;
        }
    }
    return mappings;
}

void mappings_deinit(struct mappings *mappings)
{
    free(mappings->all.items);
}

// Returns how far it came. A page that was only read is present, but it is the kernel's page of
// zeros, which is neither resident nor exclusive.
static uint64_t visit_block(struct pagemap *pagemap, const struct mapping *mapping, uint64_t start,
                            uint64_t end, stretch_visitor *visit, void *context)
{
    uint64_t entries[2048], page_bytes = pagemap->page_bytes;
    uint64_t wanted = PAGE_IS_PRESENT | (mapping->has_shared_pages ? 0 : PAGE_IS_EXCLUSIVE);
    size_t count = MIN(MIN(COUNT_OF(entries), pagemap->pages_left), (end - start) / page_bytes);
    ssize_t length = pread(pagemap->file, entries, count * sizeof *entries,
                           (off_t)(start / page_bytes * sizeof *entries));
    count = MAX(length, 0) / sizeof *entries;
    pagemap->pages_left -= count;
    for (size_t first = 0, next = 0; first < count; first = next) {
        bool is_resident = (entries[first] & wanted) == wanted;
        while (next < count && ((entries[next] & wanted) == wanted) == is_resident)
            next++;
        visit(context, start + first * page_bytes, start + next * page_bytes,
              is_resident ? (next - first) * page_bytes : 0);
    }
    return start + count * page_bytes;
}

void pagemap_visit(struct pagemap *pagemap, const struct mapping *mapping, uint64_t start,
                   uint64_t end, stretch_visitor *visit, void *context)
{
    uint64_t size = mapping->end - mapping->start;
    bool is_mixed = mapping->resident_bytes && mapping->resident_bytes < size;
    while (is_mixed && start < end) {
        uint64_t reached = visit_block(pagemap, mapping, start, end, visit, context);
        if (reached == start)
            break;
        start = reached;
    }
    if (start < end)
        visit(context, start, end,
              (uint64_t)((double)mapping->resident_bytes / (double)size * (double)(end - start)));
}
