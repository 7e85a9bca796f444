#include "agent/journal.h"

#include "agent/proc.h"
#include "base/clock.h"
#include "base/file.h"
#include "record/launchers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

static struct raw_page page_for(const struct journal *journal, enum raw_table table,
                                size_t item_bytes, uint32_t number, uint32_t first)
{
    struct raw_page page = {.magic = RAW_MAGIC,
                            .record = journal->record,
                            .number = number,
                            .first = first,
                            .table = table,
                            .item_bytes = item_bytes,
                            .version = RAW_VERSION};
    raw_seal(&page, RAW_PAGE_FIXED);
    return page;
}

static void describe_node(struct raw_agent *agent)
{
    agent->cpu_count = sysconf(_SC_NPROCESSORS_ONLN);
    agent->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    agent->start_ns = agent->seen_ns = clock_ns(CLOCK_MONOTONIC);
    agent->start_realtime_ns = clock_ns(CLOCK_REALTIME);
    const char *slurm_job = getenv(SLURM_JOB_VARIABLE);
    agent->slurm_job = slurm_job ? strtoull(slurm_job, NULL, 10) : 0;
    owner_init(&agent->owner, agent->host);
    raw_seal(agent, RAW_AGENT_FIXED);
}

struct error *journal_init(struct journal *journal, const char *folder)
{
    *journal = (struct journal){.agent.page_count = 1};
    if (getrandom(&journal->record, sizeof journal->record, 0) < 0)
        return error_errno("cannot get random bytes");
    journal->record |= 1;
    describe_node(&journal->agent);
    AUTO_FREE char *path = string_format("%s/%s.%" PRIu64 "-%016" PRIx64 RAW_AGENT_SUFFIX, folder,
                                         path_last_part(journal->agent.host),
                                         journal->agent.start_realtime_ns, journal->record);
    TRY(page_file_init(&journal->file, path));
    return journal_flush(journal);
}

void journal_deinit(struct journal *journal)
{
    page_file_deinit(&journal->file);
    free(journal->last_pages.items);
    free(journal->recent_polls.pages.items);
    free(journal->recent_usages.pages.items);
    free(journal->full_pages.items);
}

static void add_item(struct journal *journal, struct raw_page *page, const void *item)
{
    if (page->count == RAW_PAGE_CAPACITY / page->item_bytes) {
        *VECTOR_ADD(&journal->full_pages) = *page;
        *page = page_for(journal, page->table, page->item_bytes, journal->agent.page_count++,
                         page->first + page->count);
    }
    memcpy(page->items + page->count++ * page->item_bytes, item, page->item_bytes);
}

static struct raw_page *last_page_of(struct journal *journal, enum raw_table table, size_t bytes)
{
    VECTOR_EACH (page, &journal->last_pages)
        if (page->table == table)
            return page;
    struct raw_page *page = VECTOR_ADD(&journal->last_pages);
    *page = page_for(journal, table, bytes, journal->agent.page_count++, 0);
    return page;
}

uint32_t journal_add(struct journal *journal, enum raw_table table, void *item, size_t bytes)
{
    struct raw_page *page = last_page_of(journal, table, bytes);
    raw_seal(item, bytes);
    add_item(journal, page, item);
    return page->first + page->count;
}

// Goes on to the oldest page if all its items have had their time, or else to a new one.
static void turn_page(struct journal *journal, struct ring *ring, enum raw_table table,
                      size_t bytes, uint64_t now_ns)
{
    size_t count = ring->pages.count, oldest = 0;
    for (size_t n = 1; n < count; n++)
        if (ring->pages.items[n].newest_ns < ring->pages.items[oldest].newest_ns)
            oldest = n;
    if (count)
        *VECTOR_ADD(&journal->full_pages) = ring->pages.items[ring->current].page;
    bool is_spent =
        count && ring->pages.items[oldest].newest_ns + RAW_RECENT_S * SECOND_NS < now_ns;
    if (!is_spent)
        VECTOR_ADD(&ring->pages)->page =
            page_for(journal, table, bytes, journal->agent.page_count++,
                     count * (RAW_PAGE_CAPACITY / bytes));
    ring->current = is_spent ? oldest : count;
    ring->place = 0;
}

static void add_recent(struct journal *journal, struct ring *ring, enum raw_table table, void *item,
                       size_t bytes, uint64_t at_ns)
{
    if (!ring->pages.count || ring->place == RAW_PAGE_CAPACITY / bytes)
        turn_page(journal, ring, table, bytes, at_ns);
    struct ring_page *current = &ring->pages.items[ring->current];
    raw_seal(item, bytes);
    memcpy(current->page.items + ring->place++ * bytes, item, bytes);
    current->page.count = MAX(current->page.count, ring->place);
    current->newest_ns = at_ns;
}

void journal_add_recent_poll(struct journal *journal, struct raw_poll poll)
{
    add_recent(journal, &journal->recent_polls, RAW_RECENT_POLLS, &poll, sizeof poll, poll.at_ns);
}

void journal_add_recent_usage(struct journal *journal, struct raw_usage usage)
{
    add_recent(journal, &journal->recent_usages, RAW_RECENT_USAGES, &usage, sizeof usage,
               usage.at_ns);
}

void journal_note_failure(struct journal *journal, uint64_t realtime_ns, int wait_status)
{
    struct raw_agent *agent = &journal->agent;
    if (wait_status && (!agent->failure_realtime_ns || realtime_ns < agent->failure_realtime_ns)) {
        agent->failure_realtime_ns = realtime_ns;
        agent->failure_wait_status = wait_status;
    }
}

static struct error *flush_ring(struct journal *journal, const struct ring *ring)
{
    return ring->pages.count ? page_file_put(&journal->file, &ring->pages.items[ring->current].page)
                             : NULL;
}

struct error *journal_flush(struct journal *journal)
{
    struct raw_page head = page_for(journal, RAW_AGENT, sizeof journal->agent, 0, 0);
    add_item(journal, &head, &journal->agent);
    TRY(page_file_put(&journal->file, &head));
    VECTOR_EACH (page, &journal->full_pages)
        TRY(page_file_put(&journal->file, page));
    journal->full_pages.count = 0;
    VECTOR_EACH (page, &journal->last_pages)
        TRY(page_file_put(&journal->file, page));
    TRY(flush_ring(journal, &journal->recent_polls));
    return flush_ring(journal, &journal->recent_usages);
}

void journal_mark_finished(const char *path)
{
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    off_t place = offsetof(struct raw_page, items) + offsetof(struct raw_agent, is_finished);
    if (pwrite(file, &(uint32_t){true}, sizeof(uint32_t), place) > 0)
        fdatasync(file);
}

bool journal_read_agent(const char *path, struct raw_agent *out)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct raw_page page;
    if (file < 0 || read(file, &page, sizeof page) != sizeof page || !raw_page_is_whole(&page) ||
        page.table != RAW_AGENT || page.version != RAW_VERSION)
        return false;
    memcpy(out, page.items, sizeof *out);
    return raw_is_sealed(out, RAW_AGENT_FIXED);
}
