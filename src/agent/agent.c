#include "agent/agent.h"

#include "agent/cpus.h"
#include "agent/energy.h"
#include "agent/node_folder.h"
#include "agent/proc.h"
#include "agent/watch.h"
#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>

#define SHORTEST_POLL_NS (20 * MILLISECOND_NS)
#define LONGEST_POLL_NS SECOND_NS
// Searching and writing cost more than the polls themselves, so they are done less often.
#define CHORE_NS (200 * MILLISECOND_NS)
#define FIRST_SAVE_NS (500 * MILLISECOND_NS)
#define LAST_ENDINGS_NS (250 * MILLISECOND_NS)

// However many processes there are, the agent takes about 1% of one core at most: a poll costs some
// 20 us for each running process, and a search under 1 us for each file.
#define REST_PER_PROCESS_NS (2 * MILLISECOND_NS)
#define REST_PER_FILE_NS (MILLISECOND_NS / 5)

struct agent {
    struct journal journal;
    struct watch watch;
    struct energy_meter meter;
    struct cpus cpus;
    char *folder;
    bool copies_out;
    bool has_warned;
    void (*warn)(const char *message);
    uint64_t next_poll_ns;
    uint64_t next_search_ns;
    uint64_t next_flush_ns;
    uint64_t next_energy_ns;
    uint64_t next_save_ns;
};

// The file of this node's latest agent.
static char *find_own_file(const char *run_folder)
{
    AUTO_DIR DIR *folder = opendir(run_folder);
    char *latest = NULL;
    uint64_t latest_ns = 0;
    for (const char *name; (name = folder_next(folder, RAW_AGENT_SUFFIX));) {
        AUTO_FREE char *path = string_format("%s/%s", run_folder, name);
        struct raw_agent head;
        if (journal_read_agent(path, &head) && host_is_this(head.host) &&
            head.start_ns >= latest_ns) {
            free(latest);
            latest = TAKE(path);
            latest_ns = head.start_ns;
        }
    }
    return latest;
}

// A folder on the node that has no agent was left by one that was killed.
static void take_over(const struct agent_options *options)
{
    AUTO_FREE char *node_folder = node_folder_find(options->secret);
    AUTO_FREE char *path = node_folder ? find_own_file(options->run_folder) : NULL;
    if (path)
        journal_mark_finished(path);
}

struct error *agent_create(const struct agent_options *options, struct agent **out)
{
    AUTO_AGENT struct agent *agent = memory_zeroed(1, sizeof *agent);
    struct file_system system;
    TRY(file_system_of(options->run_folder, &system));
    take_over(options);
    TRY(journal_init(&agent->journal, options->run_folder));
    cpus_init(&agent->cpus, &agent->journal, "");
    agent->warn = options->warn;
    agent->copies_out = options->records_on_node || !system.suits_mappings;
    if (agent->copies_out)
        TRY(node_folder_create(options->secret, &agent->folder));
    else
        agent->folder = string_copy(options->run_folder);
    TRY(watch_init(&agent->watch, agent->folder, &agent->journal));
    energy_meter_init(&agent->meter, "/sys", clock_ns(CLOCK_MONOTONIC));
    agent->journal.agent.energy = agent->meter.used;
    agent->next_poll_ns = agent->journal.agent.start_ns + SHORTEST_POLL_NS / 2;
    agent->next_save_ns = agent->journal.agent.start_ns + FIRST_SAVE_NS;
    *out = TAKE(agent);
    return NULL;
}

void agent_release(struct agent **agent)
{
    if (!*agent)
        return;
    watch_deinit(&(*agent)->watch);
    energy_meter_deinit(&(*agent)->meter);
    cpus_deinit(&(*agent)->cpus);
    journal_deinit(&(*agent)->journal);
    free((*agent)->folder);
    free(TAKE(*agent));
}

const char *agent_folder(const struct agent *agent)
{
    return agent->folder;
}

struct raw_agent *agent_head(struct agent *agent)
{
    return &agent->journal.agent;
}

void agent_note_status(struct agent *agent, int wait_status)
{
    journal_note_failure(&agent->journal, clock_ns(CLOCK_REALTIME), wait_status);
}

void agent_note_signal(struct agent *agent, int signal)
{
    if (agent->journal.agent.signal)
        return;
    agent->journal.agent.signal = signal;
    error_destroy(journal_flush(&agent->journal)); // The kill may come before the copy is done.
    agent_save(agent);
}

int agent_descriptor(const struct agent *agent)
{
    return agent->watch.endings;
}

int agent_timeout_ms(const struct agent *agent)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t next_ns = MIN(agent->next_poll_ns, agent->next_save_ns);
    return next_ns > now_ns ? (int)((next_ns - now_ns - 1) / MILLISECOND_NS + 1) : 0;
}

// One full disk makes many things fail, and the first of them says it all.
static void warn_once(struct agent *agent, struct error *error)
{
    if (error && !agent->has_warned) {
        agent->warn(error->message);
        agent->has_warned = true;
    }
    error_destroy(error);
}

static void warn_if_stopped(struct agent *agent)
{
    errno = agent->watch.stop_errno;
    if (errno && !agent->has_warned)
        warn_once(agent,
                  error_remedy(error_errno("recording has stopped in %s", agent->folder),
                               "The job goes on, and the profile covers the time until now"));
}

static void warn_if_unsaved(struct agent *agent, struct error *error)
{
    warn_once(agent, error_remedy(error, "The job goes on, but its profile may be incomplete"));
}

static uint64_t age_ns(const struct agent *agent)
{
    return clock_ns(CLOCK_MONOTONIC) - agent->journal.agent.start_ns;
}

void agent_search(struct agent *agent)
{
    size_t file_count = watch_find_new(&agent->watch);
    uint64_t pause_ns = MIN(age_ns(agent) / 8, CHORE_NS);
    agent->next_search_ns =
        clock_ns(CLOCK_MONOTONIC) + MAX(pause_ns, file_count * REST_PER_FILE_NS);
}

static void poll_processes(struct agent *agent, uint64_t spacing_ns)
{
    agent->journal.agent.seen_ns = clock_ns(CLOCK_MONOTONIC);
    watch_poll(&agent->watch, spacing_ns);
    uint64_t pause_ns = MAX(MIN(spacing_ns, agent->watch.pools.longest_pause_ns),
                            agent->watch.running.count * REST_PER_PROCESS_NS);
    agent->next_poll_ns =
        agent->journal.agent.seen_ns + MIN(MAX(pause_ns, SHORTEST_POLL_NS), LONGEST_POLL_NS);
}

static void read_energy(struct agent *agent)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    energy_meter_read(&agent->meter, now_ns);
    agent->journal.agent.energy = agent->meter.used;
    agent->next_energy_ns = now_ns + SECOND_NS;
}

static struct error *save(struct agent *agent)
{
    uint64_t pause_ns = MAX(age_ns(agent), FIRST_SAVE_NS);
    agent->next_save_ns = clock_ns(CLOCK_MONOTONIC) + MIN(pause_ns, AGENT_COPY_OUT_S * SECOND_NS);
    if (!agent->copies_out)
        return journal_flush(&agent->journal);
    agent->watch.has_sudden_end = false;
    AUTO(ended_files_deinit) struct ended_files ended = {0};
    struct error *error = node_folder_copy_out(agent->folder, &agent->journal.file, &ended);
    agent->journal.agent.lost_processes += ended.lost_count;
    TRY(error);
    TRY(journal_flush(&agent->journal));
    TRY(page_file_sync(&agent->journal.file));
    node_folder_drop(agent->folder, &ended);
    return NULL;
}

// The kill may take the agent too, so what it knows goes out ahead of that.
static void prepare_for_kill(struct agent *agent, uint64_t now_ns)
{
    if (!agent->watch.pools.is_closing_in)
        return;
    warn_if_unsaved(agent, journal_flush(&agent->journal));
    if (agent->copies_out)
        agent->next_save_ns = MIN(agent->next_save_ns, now_ns + CHORE_NS);
}

void agent_step(struct agent *agent)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    bool has_endings = watch_note_endings(&agent->watch);
    // When one rank dies, a scheduler may kill all that is on the node. How it died goes out first.
    if (agent->copies_out && agent->watch.has_sudden_end) {
        warn_if_unsaved(agent, journal_flush(&agent->journal));
        warn_if_unsaved(agent, save(agent));
    }
    if (now_ns >= agent->next_poll_ns) {
        if (now_ns >= agent->next_search_ns)
            agent_search(agent);
        poll_processes(agent, age_ns(agent) / 256);
        prepare_for_kill(agent, now_ns);
        watch_survey(&agent->watch);
        if (now_ns >= agent->cpus.due_ns)
            cpus_record(&agent->cpus, &agent->journal, watch_some_pid(&agent->watch));
    }
    if (now_ns >= agent->next_energy_ns)
        read_energy(agent);
    if (!agent->copies_out && (has_endings || now_ns >= agent->next_flush_ns)) {
        warn_if_unsaved(agent, journal_flush(&agent->journal));
        agent->next_flush_ns = now_ns + CHORE_NS;
    }
    warn_if_stopped(agent);
    if (now_ns >= agent->next_save_ns)
        warn_if_unsaved(agent, save(agent));
}

bool agent_sees_running(struct agent *agent, pid_t pid)
{
    return watch_sees_running(&agent->watch, pid);
}

void agent_look(struct agent *agent)
{
    agent_search(agent);
    poll_processes(agent, 0);
    pools_count_kills(&agent->watch.pools);
    read_energy(agent);
    warn_if_stopped(agent);
}

void agent_save(struct agent *agent)
{
    agent_look(agent);
    warn_if_unsaved(agent, save(agent));
}

static void await_endings(struct agent *agent)
{
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + LAST_ENDINGS_NS;
    while (agent->watch.running.count && clock_ns(CLOCK_MONOTONIC) < deadline_ns) {
        poll(&(struct pollfd){.fd = agent->watch.endings, .events = POLLIN}, 1, 20);
        poll_processes(agent, SHORTEST_POLL_NS);
    }
}

struct error *agent_finish(struct agent *agent, bool job_failed)
{
    agent_look(agent);
    if (job_failed)
        await_endings(agent);
    cpus_record(&agent->cpus, &agent->journal, 0);
    // Other nodes may merge as soon as they see the mark, so it follows all else.
    struct error *error = save(agent);
    agent->journal.agent.is_finished = true;
    warn_if_unsaved(agent, journal_flush(&agent->journal));
    if (!agent->copies_out) {
        warn_if_unsaved(agent, error);
        return NULL;
    }
    warn_if_unsaved(agent, page_file_sync(&agent->journal.file));
    // With the node's folder wiped there is nothing more to be had.
    if (error && path_exists(agent->folder))
        return error_remedy(error, "The last records are still in %s on %s", agent->folder,
                            agent->journal.agent.host);
    warn_if_unsaved(agent, error);
    warn_if_unsaved(agent, folder_remove(agent->folder));
    return NULL;
}

struct error *agent_rescue(const char *run_folder, uint64_t secret)
{
    AUTO_FREE char *node_folder = node_folder_find(secret);
    AUTO_FREE char *path = node_folder ? find_own_file(run_folder) : NULL;
    if (!path)
        return NULL;
    AUTO_PAGE_FILE struct page_file file;
    TRY(page_file_init(&file, path));
    AUTO(ended_files_deinit) struct ended_files ended = {0};
    TRY(node_folder_copy_out(node_folder, &file, &ended));
    TRY(page_file_sync(&file));
    return folder_remove(node_folder);
}
