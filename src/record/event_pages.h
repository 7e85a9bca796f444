// A lane's events in raw pages: RAW_EVENTS, and RAW_SAMPLE_EVENTS for what the signal handler adds.
//
// Times are on the node's CLOCK_MONOTONIC. A `site` is the id of a raw_cost of the lane; for a
// named region that of a text; and for a team that of its RAW_MARK_TEAM node. A `communicator` is
// an id in RAW_COMMUNICATORS, and a `peer` is a rank as the call had it. An event's parts come
// before it.
#pragma once

#include "record/event.h"
#include "record/page.h"

enum raw_found { RAW_FOUND_END, RAW_FOUND_PART, RAW_FOUND_EVENT, RAW_FOUND_DAMAGE };

struct raw_event_reader;

// The size of a reader. A zeroed one is at the start of a table.
extern const size_t raw_event_reader_bytes;

// Goes on to the table's next page, which must outlive its reading.
void raw_events_turn(struct raw_event_reader *reader, const struct raw_page *page);
// Fills in one of the two, but for the event's parts. Nothing after damage in a table can be read.
enum raw_found raw_events_next(struct raw_event_reader *reader, struct event *event,
                               struct part *part);
