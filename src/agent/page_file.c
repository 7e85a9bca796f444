#include "agent/page_file.h"

#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

static size_t place_of(struct page_file *file, uint64_t record, uint64_t number)
{
    uint64_t key[] = {record, number};
    size_t place = numbering_add(&file->places, key, sizeof key);
    if (place == file->hashes.count)
        VECTOR_ADD(&file->hashes);
    return place;
}

struct error *page_file_init(struct page_file *file, const char *path)
{
    *file = (struct page_file){.path = string_copy(path),
                               .descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)};
    if (file->descriptor < 0)
        return error_errno("cannot write %s", path);
    for (struct raw_page page; read(file->descriptor, &page, sizeof page) == sizeof page;) {
        size_t next = file->hashes.count;
        // A hole or a repeat keeps its place too, under a record that no page has.
        if (!raw_page_is_whole(&page) || place_of(file, page.record, page.number) != next)
            place_of(file, 0, next);
    }
    return NULL;
}

void page_file_deinit(struct page_file *file)
{
    if (file->path)
        descriptor_release(&file->descriptor);
    free(file->path);
    free(file->hashes.items);
    numbering_deinit(&file->places);
    VECTOR_EACH (progress, &file->progress)
        free(progress->live.items);
    free(file->progress.items);
    numbering_deinit(&file->records);
}

struct record_progress *page_file_progress(struct page_file *file, uint64_t record)
{
    size_t place = numbering_add(&file->records, &record, sizeof record);
    return place < file->progress.count ? &file->progress.items[place]
                                        : VECTOR_ADD(&file->progress);
}

// A word at a time, since the live pages of every process pass through here again and again.
static uint64_t hash_page(const struct raw_page *page)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < sizeof *page; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)page + at, sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

struct error *page_file_put(struct page_file *file, const struct raw_page *page)
{
    size_t place = place_of(file, page->record, page->number);
    uint64_t hash = hash_page(page);
    if (file->hashes.items[place] == hash)
        return NULL;
    for (size_t done = 0; done < sizeof *page;) {
        ssize_t length = pwrite(file->descriptor, (const char *)page + done, sizeof *page - done,
                                place * sizeof *page + done);
        if (length <= 0)
            return error_errno("cannot write %s", file->path);
        done += length;
    }
    file->hashes.items[place] = hash;
    return NULL;
}

struct error *page_file_sync(struct page_file *file)
{
    if (!fdatasync(file->descriptor))
        return NULL;
    // NFS tells of a full disk only now, and only once. Any page may have been dropped.
    VECTOR_EACH (hash, &file->hashes)
        *hash = 0;
    VECTOR_EACH (progress, &file->progress)
        progress->page_count = progress->live.count = 0;
    return error_errno("cannot write %s", file->path);
}
