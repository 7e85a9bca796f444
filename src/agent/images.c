#include "agent/images.h"

#include "base/clock.h"
#include "base/file.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_SEGMENTS = 64 };

static struct image read_extent(int file)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return (struct image){0};
    ssize_t length = pread(file, segments, MIN(header.e_phnum, MOST_SEGMENTS) * sizeof *segments,
                           (off_t)header.e_phoff);
    uint64_t mask = ~(sysconf(_SC_PAGESIZE) - 1);
    struct image image = {.start = UINT64_MAX, .data_start = UINT64_MAX};
    for (size_t n = 0; n < MAX(length, 0) / sizeof *segments; n++) {
        const Elf64_Phdr *segment = &segments[n];
        if (segment->p_type != PT_LOAD)
            continue;
        image.start = MIN(image.start, segment->p_vaddr & mask);
        if (segment->p_flags & PF_W)
            image.data_start = MIN(image.data_start, segment->p_vaddr & mask);
        image.end = MAX(image.end, (segment->p_vaddr + segment->p_memsz + ~mask) & mask);
    }
    image.data_start = MIN(image.data_start, image.end);
    return image.start < image.end ? image : (struct image){0};
}

static struct image read_image(const char *path, struct journal *journal)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return (struct image){0};
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct image image = read_extent(file);
    struct raw_image raw = {.file_bytes = status.st_size,
                            .modified_ns = timespec_ns(status.st_mtim)};
    if (image.end - image.data_start >= RAW_LEAST_ARRAY_BYTES &&
        snprintf(raw.path, sizeof raw.path, "%s", path) < (int)sizeof raw.path)
        image.id = JOURNAL_ADD(journal, RAW_IMAGES, &raw);
    return image;
}

struct image images_find(struct images *images, const char *path, struct journal *journal)
{
    size_t n = numbering_add_string(&images->paths, path);
    if (n == images->all.count)
        *VECTOR_ADD(&images->all) = read_image(path, journal);
    return images->all.items[n];
}

void images_deinit(struct images *images)
{
    numbering_deinit(&images->paths);
    free(images->all.items);
}
