// Reads each chosen tape once, and hands its events to the pieces of timeline.h.
#include "explorer/timeline.h"

#include "analysis/patterns.h"
#include "trace/tape.h"

#include <math.h>
#include <sys/param.h>

// A program may begin regions and never end them.
enum { MOST_OPEN_REGIONS = 64 };
// The critical path takes a second pass over all tapes, which the end of a long job is spared.
enum { MOST_EVENTS_TO_PASS_TWICE = 2000000 };

struct lane {
    uint32_t number; // Within its rank.
    bool is_shown;
};

struct reading {
    struct scene scene;
    VECTOR(struct lane) lanes;
    bool has_regions;
    size_t event_count;
    struct spans spans;
    struct shares shares;
    struct arrows arrows;
    struct glimpses glimpses;
    struct event open[MOST_OPEN_REGIONS];
    size_t open_count;
};

static void close_region(struct reading *reading, uint32_t lane, size_t position, int64_t at_ns)
{
    struct event region = reading->open[position];
    memmove(&reading->open[position], &reading->open[position + 1],
            (--reading->open_count - position) * sizeof region);
    region.leave_ns = MAX(at_ns, region.enter_ns);
    if (at_ns >= reading->scene.from_ns)
        spans_add(&reading->spans, &reading->scene, lane, &region);
}

static void end_region(struct reading *reading, uint32_t lane, const struct event *end)
{
    const struct trace_site *sites = reading->scene.trace.sites.items;
    for (size_t n = reading->open_count; n--;) {
        const struct event *begin = &reading->open[n];
        if (end->type == EVENT_TEAM_END
                ? begin->type == EVENT_TEAM_BEGIN
                : begin->type == EVENT_BEGIN &&
                      sites[begin->site].region == sites[end->site].region) {
            close_region(reading, lane, n, end->enter_ns);
            return;
        }
    }
}

static void take_event(struct reading *reading, uint32_t lane, const struct event *event)
{
    if (event->type == EVENT_BEGIN || event->type == EVENT_TEAM_BEGIN) {
        if (reading->open_count < MOST_OPEN_REGIONS)
            reading->open[reading->open_count++] = *event;
    } else if (event->type == EVENT_END || event->type == EVENT_TEAM_END) {
        end_region(reading, lane, event);
    } else if (event->leave_ns >= reading->scene.from_ns) {
        reading->event_count++;
        spans_add(&reading->spans, &reading->scene, lane, event);
        shares_add(&reading->shares, &reading->scene, event);
        arrows_add(&reading->arrows, lane, event);
    }
}

static void read_calls(struct reading *reading, uint32_t lane)
{
    const struct scene *scene = &reading->scene;
    // A region may have begun at any time before the window.
    AUTO_TAPE_READER struct tape_reader tape =
        tape_reader_at(&scene->trace, scene->trace.store, lane, TRACK_CALLS,
                       reading->has_regions ? 0 : scene->from_ns);
    struct event event;
    while (tape_next(&tape, &event) && event.enter_ns <= scene->to_ns)
        take_event(reading, lane, &event);
    while (reading->open_count) {
        reading->open[reading->open_count - 1].flags = EVENT_UNFINISHED;
        close_region(reading, lane, reading->open_count - 1,
                     MIN(scene->trace.threads.items[lane].to_ns, scene->to_ns));
    }
    shares_end_lane(&reading->shares);
}

static void read_samples(struct reading *reading, uint32_t lane)
{
    const struct scene *scene = &reading->scene;
    AUTO_TAPE_READER struct tape_reader tape =
        tape_reader_at(&scene->trace, scene->trace.store, lane, TRACK_SAMPLES, scene->from_ns);
    for (struct event event; tape_next(&tape, &event) && event.enter_ns <= scene->to_ns;)
        if (event.enter_ns >= scene->from_ns)
            glimpses_add(&reading->glimpses, lane, &event);
}

// Gives how many lanes are shown: those of the chosen ranks that have any event.
static size_t choose_lanes(struct reading *reading, const struct page *page)
{
    const struct trace *trace = &reading->scene.trace;
    size_t count = 0;
    VECTOR_EACH (thread, &trace->threads) {
        uint32_t lane = reading->lanes.count;
        AUTO_QUERY struct query *block = store_query_often(
            trace->store, "SELECT 1 FROM event_block WHERE thread = ? LIMIT 1", &SQL_INTEGER(lane));
        const struct page_threads *threads = &page->threads;
        uint32_t index = page_thread_of_id(threads, thread->id);
        bool is_chosen = index < threads->rank.count, is_shown = is_chosen && query_next(block);
        uint32_t first = trace->processes.items[thread->process].first_thread;
        *VECTOR_ADD(&reading->lanes) =
            (struct lane){is_chosen ? index - threads->rank_start.items[threads->rank.items[index]]
                                    : lane - first,
                          is_shown};
        count += is_shown;
    }
    return count;
}

static json_t *pack_lanes(const struct reading *reading)
{
    const struct scene *scene = &reading->scene;
    const struct trace *trace = &scene->trace;
    json_t *table = json_object(), *cuts = json_object();
    SCENE_COLUMN(scene, table, "rank", uint32_t, &trace->threads,
                 trace->processes.items[item->process].rank);
    SCENE_COLUMN(scene, table, "fromNs", double, &trace->threads, item->from_ns);
    SCENE_COLUMN(scene, table, "toNs", double, &trace->threads, item->to_ns);
    SCENE_COLUMN(scene, table, "number", uint32_t, &reading->lanes, item->number);
    SCENE_COLUMN(scene, table, "isShown", uint8_t, &reading->lanes, item->is_shown);
    AUTO_QUERY struct query *row = store_query(
        trace->store, "SELECT position, cut_by FROM trace_thread WHERE cut_by IS NOT NULL", NULL);
    while (query_next(row))
        json_object_set_new(cuts, query_text(row, 0), pack_text(query_text(row, 1)));
    json_object_set_new(table, "cutBy", cuts);
    return table;
}

static json_t *pack_sites(struct reading *reading, const struct profile *profile)
{
    struct scene *scene = &reading->scene;
    size_t count = scene->trace.sites.count;
    scene->activities = memory_zeroed(count, 1);
    json_t *names = json_pack("[s]", ""), *files = json_pack("[s]", "");
    AUTO_QUERY struct query *row = store_query(
        profile->store,
        "SELECT ifnull(region.name, operation.name), activity, data_file.path FROM trace_site"
        " LEFT JOIN operation ON operation.id = operation LEFT JOIN region ON region.id = region"
        " LEFT JOIN data_file ON data_file.id = file ORDER BY trace_site.id",
        NULL);
    for (size_t n = 1; n < count && query_next(row); n++) {
        scene->activities[n] = activity_of_key(query_text(row, 1));
        reading->has_regions |= query_is_null(row, 1) || scene->trace.sites.items[n].region;
        json_array_append_new(names, pack_text(query_text(row, 0)));
        json_array_append_new(files, pack_text(query_text(row, 2)));
    }
    json_t *table = json_pack("{sososo}", "name", names, "file", files, "activity",
                              PACK_COLUMN(scene->pack, scene->activities, count));
    SCENE_COLUMN(scene, table, "path", uint32_t, &scene->trace.sites,
                 item->path < profile->paths.count ? item->path : 0);
    return table;
}

static json_t *pack_patterns(void)
{
    json_t *list = json_pack("[n]");
    for (int n = PATTERN_NONE + 1; n < PATTERN_COUNT; n++) {
        const struct wait_pattern *words = wait_pattern_of(pattern_keys[n]);
        json_array_append_new(
            list, json_pack("{ssss}", "title", words->title, "meaning", words->meaning));
    }
    return list;
}

// Where the job ran on after its last event, the window goes a little further to show that.
static void choose_window(struct scene *scene, const struct profile *profile)
{
    const struct selection *selection = profile->selection;
    double end_ns = (double)MIN(trace_end_ns(&scene->trace), LATEST_NS);
    end_ns = fmax(end_ns, fmin(profile->wall_s * 1e9, 1.2 * end_ns));
    if (selection->has_window) {
        scene->from_ns = llround(fmax(fmin(selection->from_s * 1e9, end_ns), 0));
        end_ns = fmin(selection->to_s * 1e9, end_ns);
    }
    scene->to_ns = MAX(llround(end_ns), scene->from_ns + 1);
}

static json_t *read_trace(struct reading *reading, const struct page *page)
{
    struct scene *scene = &reading->scene;
    choose_window(scene, page->profile);
    json_t *part = json_pack("{sIsIsoso}", "fromNs", (json_int_t)scene->from_ns, "toNs",
                             (json_int_t)scene->to_ns, "patterns", pack_patterns(), "sites",
                             pack_sites(reading, page->profile));
    shares_init(&reading->shares, scene, choose_lanes(reading, page));
    for (uint32_t lane = 0; lane < reading->lanes.count; lane++)
        if (reading->lanes.items[lane].is_shown) {
            read_calls(reading, lane);
            read_samples(reading, lane);
        }
    json_object_set_new(part, "lanes", pack_lanes(reading));
    json_object_set_new(part, "shares",
                        shares_pack(&reading->shares, scene, reading->spans.least_ns));
    json_object_set_new(part, "spans", spans_pack(&reading->spans, scene));
    json_object_set_new(part, "messages", arrows_pack(&reading->arrows, scene));
    json_object_set_new(part, "samples", glimpses_pack(&reading->glimpses, scene));
    if (reading->event_count <= MOST_EVENTS_TO_PASS_TWICE || page->profile->selection->has_window)
        json_object_set_new(part, "critical", scene_critical_path(scene));
    return part;
}

json_t *page_timeline(struct page *page)
{
    struct reading reading = {.scene.pack = &page->pack};
    struct scene *scene = &reading.scene;
    AUTO_ERROR struct error *error = trace_load(page->profile->store, &scene->trace);
    json_t *part = !error && scene->trace.threads.count ? read_trace(&reading, page) : NULL;
    trace_deinit(&scene->trace);
    free(scene->activities);
    free(reading.lanes.items);
    return part;
}
