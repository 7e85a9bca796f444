#include "agent/journal.h"

#include "agent/proc.h"
#include "base/clock.h"
#include "base/file.h"
#include "record/launchers.h"

#include <fcntl.h>
#include <inttypes.h>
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
    *journal = (struct journal){.agent.page_count = 3};
    if (getrandom(&journal->record, sizeof journal->record, 0) < 0)
        return error_errno("cannot get random bytes");
    journal->record |= 1;
    describe_node(&journal->agent);
    journal->polls = page_for(journal, RAW_POLLS, sizeof(struct raw_poll), 1, 0);
    journal->endings = page_for(journal, RAW_ENDINGS, sizeof(struct raw_ending_seen), 2, 0);
    AUTO_FREE char *path = string_format("%s/%s.%" PRIu64 "-%016" PRIx64 RAW_AGENT_SUFFIX, folder,
                                         path_last_part(journal->agent.host),
                                         journal->agent.start_realtime_ns, journal->record);
    TRY(page_file_init(&journal->file, path));
    return journal_flush(journal);
}

void journal_deinit(struct journal *journal)
{
    page_file_deinit(&journal->file);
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

void journal_add_poll(struct journal *journal, struct raw_poll poll)
{
    raw_seal(&poll, RAW_POLL_FIXED);
    add_item(journal, &journal->polls, &poll);
}

void journal_add_ending(struct journal *journal, struct raw_ending_seen ending)
{
    raw_seal(&ending, RAW_ENDING_FIXED);
    add_item(journal, &journal->endings, &ending);
}

void journal_note_failure(struct journal *journal, uint64_t realtime_ns, int wait_status)
{
    struct raw_agent *agent = &journal->agent;
    if (wait_status && (!agent->failure_realtime_ns || realtime_ns < agent->failure_realtime_ns)) {
        agent->failure_realtime_ns = realtime_ns;
        agent->failure_wait_status = wait_status;
    }
}

struct error *journal_flush(struct journal *journal)
{
    struct raw_page head = page_for(journal, RAW_AGENT, sizeof journal->agent, 0, 0);
    add_item(journal, &head, &journal->agent);
    TRY(page_file_put(&journal->file, &head));
    VECTOR_EACH (page, &journal->full_pages)
        TRY(page_file_put(&journal->file, page));
    journal->full_pages.count = 0;
    TRY(page_file_put(&journal->file, &journal->polls));
    return page_file_put(&journal->file, &journal->endings);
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
