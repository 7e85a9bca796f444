// Who held the memory when the job ran out of it, and how did the last minute go?
#include "analysis/heap.h"
#include "analysis/holders.h"
#include "analysis/questions.h"
#include "base/units.h"

enum { LAST_S = 60, MOST_ROWS_FOR_PEOPLE = 12 };

static const double least_share = 0.001;
static const char chapter[] = "Out of memory";

static const struct form kill_form = {
    .key = "memory.kill",
    .layout = LAYOUT_RECORD,
    .columns = COLUMNS({"at_s", NULL, UNIT_SECONDS, 0}, {"host", NULL, UNIT_TEXT, 0},
                       {"rank", NULL, UNIT_INDEX, 0}, {"limit_bytes", NULL, UNIT_BYTES, 0},
                       {"is_certain", NULL, UNIT_FLAG, 0}),
};

static const struct form holders_form = {
    .key = "memory.kill.holders",
    .chapter = chapter,
    .title = "Who held the memory",
    .caption = "What each line held as the ranks that shared the limit were killed.",
    .columns = COLUMNS({NULL, "Line", UNIT_TEXT, 0}, {"ranks", "Ranks", UNIT_TEXT, 0},
                       {NULL, "Share", UNIT_SHARE, 0}, {"held_bytes", "Held", UNIT_BYTES, 0},
                       {"top_rank", "Most on rank", UNIT_INDEX, 0}, {"stack", NULL, UNIT_STACK, 0}),
};

static const struct form minute_form = {
    .chapter = chapter,
    .layout = LAYOUT_OUTLINE,
    .columns = COLUMNS({"at_s", "At", UNIT_SECONDS, 0}, {NULL, "Of the limit", UNIT_SHARE, 0},
                       {"used_bytes", "In use", UNIT_BYTES, IS_EXACT},
                       {"resident_bytes", "Resident", UNIT_BYTES, IS_EXACT},
                       {"heap_bytes", "Heap", UNIT_BYTES, 0},
                       {"top_line_bytes", "Top line", UNIT_BYTES, 0}),
};

// The ranks that shared the victim's limit, or else its node, or else all.
#define SHARERS                                                                          \
    "(SELECT limit_rank.rank FROM limit_rank JOIN memory_kill USING(memory_limit) UNION" \
    " SELECT process.rank FROM process, memory_kill WHERE memory_limit IS NULL"          \
    " AND ifnull(memory_kill.host, process.host) = process.host)"

struct kill {
    double at_s;
    double limit_bytes;
    double own_bytes; // What the job had: its cgroup's peak, or else the victim's.
};

static bool add_kill(const struct profile *profile, struct kill *kill, struct document *document)
{
    AUTO_QUERY struct query *query =
        store_query(profile->store,
                    "SELECT at_s, name, rank, limit_bytes, is_certain, CASE WHEN source <> 'node' "
                    "THEN peak_bytes ELSE (SELECT max(peak_rss_bytes) FROM process WHERE rank = "
                    "memory_kill.rank) END FROM memory_kill"
                    " LEFT JOIN host ON host.id = memory_kill.host"
                    " LEFT JOIN memory_limit ON memory_limit.id = memory_limit",
                    NULL);
    if (!query_next(query))
        return false;
    *kill = (struct kill){query_amount(query, 0), query_measure(query, 3), query_amount(query, 5)};
    SECTION_ADD_ROW(
        document_add_section(document, &kill_form), NUMBER(kill->at_s),
        TEXT(query_is_null(query, 1) ? NULL
                                     : document_format(document, "%s", query_text(query, 1))),
        NUMBER(query_measure(query, 2)), NUMBER(kill->limit_bytes), NUMBER(query_amount(query, 4)));
    return true;
}

// A process that went on to exit has since freed what it held, and is left out.
static struct holders read_holders(const struct profile *profile, const struct kill *kill)
{
    struct holders holders = {0};
    AUTO_QUERY struct query *query =
        store_query(profile->store,
                    "SELECT rank, path, unfreed_bytes FROM process JOIN heap_site ON process = id"
                    " WHERE rank IN " SHARERS " AND unfreed_bytes > 0 AND start_s <= ?1"
                    " AND end_s >= ?1 - 10 AND ending NOT IN ('exit', 'exec') ORDER BY rank",
                    &SQL_REAL(kill->at_s));
    while (query_next(query))
        holders_add(&holders, profile, query_integer(query, 1), (int)query_integer(query, 0),
                    query_amount(query, 2));
    holders_sort(&holders);
    return holders;
}

// Gives what they held in all.
static double add_holders(const struct profile *profile, const struct holders *holders,
                          struct document *document)
{
    double total = 0;
    VECTOR_EACH (holder, &holders->all)
        total += holder->amount;
    struct section *section = heap_add_section(&profile->heap->allocated, &holders_form, document);
    VECTOR_EACH (holder, &holders->all)
        if (holder == holders->all.items || holder->amount >= least_share * total)
            SECTION_ADD_ROW(section, TEXT(holder_place(holder, document)),
                            TEXT(holder_ranks(holder, document)),
                            NUMBER(share_of(holder->amount, total)), NUMBER(holder->amount),
                            NUMBER(number_set_count(&holder->ranks) > 1 ? holder->top_rank : NAN),
                            STACK(holder->stack));
    return total;
}

static const char *holder_words(const struct profile *profile, const struct holder *top,
                                struct document *document)
{
    const char *where = "";
    if (number_set_count(&top->ranks) > 1)
        where = document_format(document, ", %s of it on rank %d",
                                format_bytes(top->top_amount).text, top->top_rank);
    else if (profile->ranks.count > 1)
        where = document_format(document, " on rank %d", top->top_rank);
    return document_format(document, "%s held the most: %s%s%s.", holder_place(top, document),
                           profile->heap->allocated.is_estimate ? "about " : "",
                           format_bytes(top->amount).text, where);
}

// The merge has told of the kill. The line goes in after its first sentence, where a summary that
// is cut short still has it.
static void name_holder(const struct profile *profile, const struct holder *top, bool is_the_cause,
                        double total_bytes, struct document *document)
{
    const char *words =
        is_the_cause
            ? holder_words(profile, top, document)
            : document_format(document,
                              "The heap held only %s, so look to static arrays, shared memory, "
                              "files in memory and other programs.",
                              format_bytes(total_bytes).text);
    VECTOR_EACH (finding, &document->findings) {
        if (strcmp(finding->kind, "out_of_memory") != 0)
            continue;
        const char *message = finding->message, *rest = strstr(message, ". ");
        rest = rest ? rest + 1 : message + strlen(message);
        finding->message =
            document_format(document, "%.*s %s%s", (int)(rest - message), message, words, rest);
        finding->stack = is_the_cause ? top->stack : NULL;
    }
}

struct moment {
    int64_t instant;
    double at_s;
    double used_bytes;
    double resident_bytes;
    double heap_bytes;
    double top_line_bytes;
};

struct minute {
    VECTOR(struct moment) all;
};

// Up to the first instant at or after the kill, at which the victim still counts.
static struct minute read_minute(const struct profile *profile, const struct kill *kill)
{
    struct minute minute = {0};
    AUTO_QUERY struct query *query = store_query(
        profile->store,
        "WITH sharers AS " SHARERS " SELECT id, min(at_s, ?1),"
        " (SELECT bytes FROM limit_level JOIN memory_kill USING(memory_limit) WHERE instant = id),"
        " (SELECT sum(bytes) FROM resident_level WHERE rank IN sharers AND instant = id),"
        " (SELECT sum(bytes) FROM heap_level WHERE rank IN sharers AND instant = id"
        "  AND space IN ('heap', 'mapped'))"
        " FROM instant WHERE at_s >= ?1 - ?2"
        " AND id <= (SELECT count(*) FROM instant WHERE at_s < ?1) ORDER BY id",
        (const struct value[]){SQL_REAL(kill->at_s), SQL_INTEGER(LAST_S)});
    while (query_next(query))
        if (!query_is_null(query, 3))
            *VECTOR_ADD(&minute.all) = (struct moment){
                query_integer(query, 0), query_amount(query, 1),  query_measure(query, 2),
                query_measure(query, 3), query_measure(query, 4), NAN};
    // By the time that the victim is seen to have ended, it has given its memory back.
    VECTOR_EACH (moment, &minute.all) {
        struct moment *last = &minute.all.items[minute.all.count - 1];
        if (moment->at_s >= kill->at_s - 1)
            last->used_bytes = fmax(last->used_bytes, moment->used_bytes);
    }
    return minute;
}

static void follow_line(const struct profile *profile, const struct holder *top,
                        struct minute *minute)
{
    AUTO_QUERY struct query *query = store_query(
        profile->store, "SELECT path, instant, bytes FROM heap_line_level WHERE rank IN " SHARERS,
        NULL);
    while (query_next(query)) {
        if (!holder_has_path(top, profile, query_integer(query, 0)))
            continue;
        VECTOR_EACH (moment, &minute->all)
            if (moment->instant == query_integer(query, 1))
                moment->top_line_bytes = fmax(moment->top_line_bytes, 0) + query_amount(query, 2);
    }
}

static struct section *add_minute(const struct profile *profile, const struct minute *minute,
                                  size_t stride, const struct kill *kill, struct document *document)
{
    struct section *section =
        profile->heap ? heap_add_section(&profile->heap->allocated, &minute_form, document)
                      : document_add_section(document, &minute_form);
    for (size_t n = (minute->all.count - 1) % stride; n < minute->all.count; n += stride) {
        const struct moment *moment = &minute->all.items[n];
        SECTION_ADD_ROW(section, NUMBER(moment->at_s),
                        NUMBER(share_of(moment->used_bytes, kill->limit_bytes)),
                        NUMBER(moment->used_bytes), NUMBER(moment->resident_bytes),
                        NUMBER(moment->heap_bytes), NUMBER(moment->top_line_bytes));
    }
    return section;
}

static void add_last_minute(const struct profile *profile, const struct kill *kill,
                            const struct holder *top, struct document *document)
{
    AUTO_VECTOR struct minute minute = read_minute(profile, kill);
    if (!minute.all.count)
        return;
    if (top)
        follow_line(profile, top, &minute);
    add_minute(profile, &minute, 1, kill, document)->form.key = "memory.kill.last_minute";
    size_t stride = (minute.all.count - 1) / MOST_ROWS_FOR_PEOPLE + 1;
    struct section *section = add_minute(profile, &minute, stride, kill, document);
    section->form.title = "The last minute";
    section->form.caption = document_format(
        document,
        "What was in use is the most just before each moment. The rest is summed over the ranks "
        "that shared the limit.%s%s%s",
        top ? " The top line is " : "", top ? holder_place(top, document) : "", top ? "." : "");
}

void answer_kill(const struct profile *profile, struct document *document)
{
    struct kill kill;
    if (!add_kill(profile, &kill, document))
        return;
    AUTO_HOLDERS struct holders holders = read_holders(profile, &kill);
    if (holders.all.count) {
        double total_bytes = add_holders(profile, &holders, document);
        name_holder(profile, holders.all.items, total_bytes >= kill.own_bytes / 4, total_bytes,
                    document);
    }
    add_last_minute(profile, &kill, holders.all.items, document);
}
