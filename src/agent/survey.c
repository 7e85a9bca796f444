#include "agent/survey.h"

#include "agent/parts.h"
#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

// Surveys take half a percent of one core, and may be this far ahead of that.
#define ADVANCE_NS (1500 * MILLISECOND_NS)
// A run with --sample is to cost little, and gets a fifth as many until a limit is near.
enum { TIME_PER_COST = 200, SAMPLED_TIME_PER_COST = 1000 };
// Memory within one part in CLOSE of a height counts as that height.
enum { CLOSE = 32 };
enum { MOST_SMAPS_BYTES = 256 << 20, MOST_PAGES = 4 << 20 };

void surveyor_init(struct surveyor *surveyor, struct journal *journal)
{
    *surveyor = (struct surveyor){.journal = journal};
}

void surveyor_deinit(struct surveyor *surveyor)
{
    images_deinit(&surveyor->images);
}

bool surveyor_has_time(const struct surveyor *surveyor)
{
    return surveyor->paid_until_ns[surveyor->is_urgent] < clock_ns(CLOCK_MONOTONIC) + ADVANCE_NS;
}

static uint64_t heap_bytes_of(const struct raw_process *process)
{
    return MAX(0, process->heap.totals[RAW_SPACE_HEAP].live_bytes);
}

static bool differ(uint64_t a, uint64_t b, uint64_t rss_bytes)
{
    return MAX(a, b) - MIN(a, b) > rss_bytes / CLOSE;
}

// A heap may be freed or reserved with no change to resident memory. That is worth a survey if it
// then stays so, which it does not as a program ends.
static bool has_settled_otherwise(const struct survey_subject *subject,
                                  const struct raw_process *process, uint64_t now_ns)
{
    uint64_t rss_bytes = subject->rss_bytes;
    return !process->mpi_ending_ns &&
           rss_bytes + rss_bytes / CLOSE >= subject->surveyed_rss_bytes &&
           differ(subject->steady_heap_bytes, subject->surveyed_heap_bytes, rss_bytes) &&
           now_ns - subject->steady_since_ns >= (now_ns - process->start_ns) / 4;
}

void survey_follow(struct survey_subject *subject, const struct record_head *head,
                   uint64_t rss_bytes, uint64_t now_ns)
{
    const struct raw_process *process = &head->process;
    if (subject->record != head->record)
        *subject = (struct survey_subject){head->record, .steady_since_ns = now_ns};
    subject->rss_bytes = rss_bytes;
    subject->need = 0;
    if (differ(heap_bytes_of(process), subject->steady_heap_bytes, rss_bytes)) {
        subject->steady_heap_bytes = heap_bytes_of(process);
        subject->steady_since_ns = now_ns;
    }
    if (process->heap.state != RAW_HEAP_ON || process->ending || process->stop_ns)
        return;
    uint64_t surveyed_bytes = subject->surveyed_rss_bytes;
    if (rss_bytes > surveyed_bytes + surveyed_bytes / CLOSE)
        subject->need = (double)(rss_bytes - surveyed_bytes);
    else if (has_settled_otherwise(subject, process, now_ns))
        subject->need = (double)rss_bytes / CLOSE;
}

static void claim_ranges_of_page(struct parts *parts, const struct raw_page *page)
{
    for (size_t n = 0; n < page->count; n++) {
        struct raw_heap_range range;
        memcpy(&range, page->items + n * page->item_bytes, sizeof range);
        if (range.start < range.end &&
            (range.kind == RAW_RANGE_MAPPED || range.kind == RAW_RANGE_STACK))
            *VECTOR_ADD(&parts->claims) = (struct claim){
                range.start, range.end,
                .part = range.kind == RAW_RANGE_MAPPED ? RAW_PART_MAPPED : RAW_PART_STACKS};
    }
}

static void claim_ranges(struct parts *parts, int raw_file, const struct record_head *head)
{
    struct raw_page page;
    for (off_t offset = head->offset; offset < record_head_end(head); offset += RAW_PAGE_BYTES) {
        if (pread(raw_file, &page, offsetof(struct raw_page, items), offset) <= 0)
            return;
        if (page.table == RAW_HEAP_RANGES &&
            pread(raw_file, &page, sizeof page, offset) == sizeof page &&
            raw_page_is_whole(&page) && page.item_bytes >= sizeof(struct raw_heap_range))
            claim_ranges_of_page(parts, &page);
    }
}

// False if the process may not be looked into, has ended, or changed too much meanwhile.
static bool look(struct surveyor *surveyor, int raw_file, struct record_head head,
                 uint64_t rss_bytes, struct parts *parts)
{
    AUTO_FREE char *smaps_path = string_format("/proc/%d/smaps", head.process.pid);
    AUTO_FREE char *pagemap_path = string_format("/proc/%d/pagemap", head.process.pid);
    AUTO_CLOSE int pagemap = open(pagemap_path, O_RDONLY | O_CLOEXEC);
    AUTO_TEXT struct text smaps = {0};
    record_head_read(raw_file, head.offset, &head);
    uint64_t heap_bytes = heap_bytes_of(&head.process);
    parts->survey = (struct raw_survey){
        .record = head.record, .at_ns = clock_ns(CLOCK_MONOTONIC), .heap_bytes = heap_bytes};
    AUTO_ERROR struct error *error = file_read(smaps_path, MOST_SMAPS_BYTES, &smaps);
    record_head_read(raw_file, head.offset, &head);
    if (error || !strstr(text_string(&smaps), "[stack]") ||
        differ(heap_bytes, heap_bytes_of(&head.process), 4 * rss_bytes))
        return false;
    parts->survey.heap_bytes = (heap_bytes + heap_bytes_of(&head.process)) / 2;
    AUTO(mappings_deinit) struct mappings mappings = smaps_parse(smaps.bytes);
    claim_ranges(parts, raw_file, &head);
    parts_claim_images(parts, &mappings, &surveyor->images, surveyor->journal);
    parts_count(parts, &mappings, &(struct pagemap){pagemap, sysconf(_SC_PAGESIZE), MOST_PAGES});
    record_head_read(raw_file, head.offset, &head);
    return !head.process.ending;
}

// Unless the height has passed since the poll.
static void keep(struct surveyor *surveyor, struct survey_subject *subject, struct parts *parts)
{
    struct raw_survey *survey = &parts->survey;
    uint64_t rss_bytes = 0;
    for (int part = 0; part < RAW_PART_COUNT; part++)
        rss_bytes += survey->resident_bytes[part];
    if (rss_bytes + rss_bytes / CLOSE < subject->surveyed_rss_bytes)
        return;
    VECTOR_EACH (run, &parts->runs)
        survey->first_run =
            JOURNAL_ADD(surveyor->journal, RAW_STATIC_RUNS, run) - survey->run_count++;
    JOURNAL_ADD(surveyor->journal, RAW_SURVEYS, survey);
    subject->surveyed_rss_bytes = MAX(subject->surveyed_rss_bytes, rss_bytes);
    subject->surveyed_heap_bytes = survey->heap_bytes;
}

void survey_take(struct surveyor *surveyor, struct survey_subject *subject, int raw_file,
                 const struct record_head *head)
{
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    AUTO(parts_deinit) struct parts parts = {0};
    if (look(surveyor, raw_file, *head, subject->rss_bytes, &parts))
        keep(surveyor, subject, &parts);
    subject->need = 0;
    uint64_t time_per_cost = head->process.heap.sample_bytes && !surveyor->is_urgent
                                 ? SAMPLED_TIME_PER_COST
                                 : TIME_PER_COST;
    uint64_t *paid_until_ns = &surveyor->paid_until_ns[surveyor->is_urgent];
    *paid_until_ns = MAX(*paid_until_ns, start_ns) +
                     time_per_cost * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
}
