// Nodes whose records are cut short or incomplete.
#include "merge/job.h"

#include "base/units.h"

enum { MOST_NAMES = 8 };

struct loss {
    size_t host_count;
    struct text names;
    struct number_set ranks;
    double silent_s;
};

static void loss_deinit(struct loss *loss)
{
    text_deinit(&loss->names);
    number_set_deinit(&loss->ranks);
}

static void add_host(struct loss *loss, const struct job *job, size_t host)
{
    if (loss->host_count < MOST_NAMES)
        text_addf(&loss->names, "%s%s", loss->host_count ? ", " : "",
                  numbering_key(&job->host_names, host));
    else if (loss->host_count == MOST_NAMES)
        text_add(&loss->names, " and others");
    loss->host_count++;
    loss->silent_s = MAX(loss->silent_s, job->hosts.items[host].silent_s);
}

// An agent that is killed after the last of its processes has handed over costs nothing.
static void find_silent_hosts(const struct job *job, struct loss *loss)
{
    enum { EMPTY, WHOLE, CUT_SHORT };
    AUTO_FREE char *states = memory_zeroed(job->hosts.count + 1, 1);
    VECTOR_EACH (process, &job->processes) {
        bool is_cut = process_is_cut_off(job, process) && process->rank != NO_RANK;
        states[process->host] = (char)MAX(states[process->host], is_cut ? CUT_SHORT : WHOLE);
        if (is_cut)
            number_set_add(&loss->ranks, process->rank);
    }
    for (size_t host = 0; host < job->hosts.count; host++) {
        bool is_home = strcmp(numbering_key(&job->host_names, host), job->raw.host) == 0;
        if (states[host] == CUT_SHORT ||
            (states[host] == EMPTY && !is_home && job->hosts.items[host].is_cut_off))
            add_host(loss, job, host);
    }
}

static bool note_silent_hosts(struct job *job)
{
    AUTO(loss_deinit) struct loss loss = {0};
    bool is_explained = job->cause && job->cause != RAW_CAUSE_NODE_FAILURE;
    if (job->has_witness && job->hosts.count > 1 && !is_explained)
        find_silent_hosts(job, &loss);
    if (!loss.host_count)
        return false;
    size_t rank_count = number_set_count(&loss.ranks);
    AUTO_FREE char *ranks = number_set_format(&loss.ranks);
    AUTO_FREE char *cost =
        rank_count ? string_format("The profile of rank%s %s ends there, up to 5 s early.",
                                   rank_count > 1 ? "s" : "", ranks)
                   : string_copy("Nothing had been copied from there yet.");
    struct note *note = notes_add(
        &job->notes, NOTE_KILLED, NO_RANK,
        "The node%s %s fell silent after %s, as when a node is lost or "
        "a scheduler kills all on it at once; the launcher's output may say why. %s",
        loss.host_count > 1 ? "s" : "", loss.names.bytes, format_seconds(loss.silent_s).text, cost);
    VECTOR_EACH (range, &loss.ranks.ranges)
        number_set_add_range(&note->ranks, range->first, range->last);
    return true;
}

static void note_full_hosts(struct job *job)
{
    AUTO(loss_deinit) struct loss loss = {0};
    size_t count = 0;
    for (size_t host = 0; host < job->hosts.count; host++) {
        count += job->hosts.items[host].lost_processes;
        if (job->hosts.items[host].lost_processes)
            add_host(&loss, job, host);
    }
    if (count)
        notes_add(&job->notes, NOTE_NOT_MEASURED, NO_RANK,
                  "%zu process%s on %s could not start a record, as when the node's temporary "
                  "folder is full. Make room there, or set TMPDIR to another.",
                  count, count > 1 ? "es" : "", loss.names.bytes);
}

bool job_note_losses(struct job *job)
{
    note_full_hosts(job);
    return note_silent_hosts(job);
}
