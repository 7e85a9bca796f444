// Rewrites a traced process's raw file as if it had run on another host, whose time of day is ahead
// by so many seconds and whose clock runs fast by so many parts in a million.
// usage: move_clock FILE HOST OFFSET_S DRIFT_PPM
#include "base/file.h"
#include "support/raw_events.h"

#include <stdio.h>
#include <unistd.h>

enum { MOST_LANES = 16 };

struct table_copy {
    struct raw_event_reader *reader;
    struct event_draft writer;
};

static struct table_copy copies[MOST_LANES][2];
static double drift;

static int64_t drifted_ns(const struct draft *draft, int64_t at_ns)
{
    return at_ns + (int64_t)(drift * (double)(at_ns - (int64_t)draft->process->start_ns));
}

static void copy_events(struct draft *draft, const struct raw_page *page)
{
    assert_in_range(page->lane, 0, MOST_LANES - 1);
    struct table_copy *copy = &copies[page->lane][page->table == RAW_EVENTS];
    if (!copy->reader)
        *copy = (struct table_copy){memory_zeroed(1, raw_event_reader_bytes),
                                    EVENTS_OF(draft, page->table, page->lane)};
    raw_events_turn(copy->reader, page);
    struct event event = {0};
    struct part part;
    for (enum raw_found found; (found = raw_events_next(copy->reader, &event, &part));) {
        assert_int_not_equal(found, RAW_FOUND_DAMAGE);
        if (found == RAW_FOUND_PART) {
            draft_part(&copy->writer, &part);
            continue;
        }
        event.enter_ns = drifted_ns(draft, event.enter_ns);
        event.leave_ns = drifted_ns(draft, event.leave_ns);
        draft_event(&copy->writer, &event);
    }
}

static void copy_page(struct draft *draft, const struct raw_page *page)
{
    draft->id = page->record;
    struct raw_page *copy =
        draft_page(draft, page->table, page->lane, page->first, page->item_bytes);
    memcpy(copy->items, page->items, sizeof copy->items);
    copy->count = page->count;
    if (page->table == RAW_PROCESS)
        draft->process = (struct raw_process *)copy->items;
}

int main(int argc, char **argv)
{
    assert_int_equal(argc, 5);
    drift = strtod(argv[4], NULL) / 1e6;
    AUTO_TEXT struct text file = {0};
    assert_succeeds(file_read(argv[1], SIZE_MAX, &file));
    static struct draft draft;
    const struct raw_page *pages = (const void *)file.bytes;
    assert_int_equal(pages->table, RAW_PROCESS);
    copy_page(&draft, pages);
    for (size_t n = 1; n < file.length / sizeof *pages && raw_page_is_whole(&pages[n]); n++) {
        bool is_of_events = pages[n].table == RAW_EVENTS || pages[n].table == RAW_SAMPLE_EVENTS;
        (is_of_events ? copy_events : copy_page)(&draft, &pages[n]);
    }
    snprintf(draft.process->host, sizeof draft.process->host, "%s", argv[2]);
    draft.process->start_realtime_ns += (int64_t)(strtod(argv[3], NULL) * 1e9);
    assert_int_equal(unlink(argv[1]), 0);
    draft_write(&draft, argv[1]);
    return 0;
}
