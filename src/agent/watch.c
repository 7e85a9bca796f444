#include "agent/watch.h"

#include "agent/proc.h"
#include "agent/process_file.h"
#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

// The first version of struct pidfd_info in <linux/pidfd.h>. It has the status since Linux 6.15.
struct pidfd_facts {
    uint64_t mask;
    uint64_t cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};
#define PIDFD_GET_FACTS _IOWR(0xff, 11, struct pidfd_facts)
enum { PIDFD_FACT_EXIT = 1 << 3 };

struct watched {
    pid_t pid;
    size_t number; // Among the watch's pids.
    int raw_file;
    int status_file;
    int pidfd;        // Or -1, before Linux 5.3: the next poll then finds the ending.
    bool is_offshoot; // Another recorded process started it.
    struct record_head head;
    struct raw_poll last_poll; // If it has a record, it is not yet in the journal.
    uint64_t journaled_ns;
    uint32_t pool;
    uint64_t next_placing_ns;
    struct survey_subject subject;
};

static void watched_release(struct watched **process)
{
    if (!*process)
        return;
    descriptor_release(&(*process)->raw_file);
    descriptor_release(&(*process)->status_file);
    descriptor_release(&(*process)->pidfd);
    free(*process);
}

struct error *watch_init(struct watch *watch, const char *folder, struct journal *journal)
{
    *watch = (struct watch){.journal = journal,
                            .endings = epoll_create1(EPOLL_CLOEXEC),
                            .pid_namespace = proc_pid_namespace()};
    pools_init(&watch->pools, journal, "");
    surveyor_init(&watch->surveyor, journal);
    watch->folder = watch->endings < 0 ? NULL : opendir(folder);
    return watch->folder ? NULL : error_errno("cannot watch %s", folder);
}

void watch_deinit(struct watch *watch)
{
    VECTOR_EACH (process, &watch->running)
        watched_release(process);
    if (watch->journal)
        descriptor_release(&watch->endings);
    folder_release(&watch->folder);
    free(watch->running.items);
    free(watch->ended_records.items);
    numbering_deinit(&watch->pids);
    pools_deinit(&watch->pools);
    surveyor_deinit(&watch->surveyor);
}

static bool follow_records(struct watch *watch, struct watched *process)
{
    bool is_whole = record_head_follow(process->raw_file, &process->head);
    if (!watch->stop_errno)
        watch->stop_errno = process->head.process.stop_errno;
    return is_whole;
}

// A process that began after the record did has merely been given the same pid.
static bool is_writer_of_record(const struct watched *process)
{
    struct proc_stat stat;
    return host_is_this(process->head.process.host) && proc_stat_read(process->pid, &stat) &&
           proc_start_ns(&stat) <= process->head.process.start_ns + 20 * MILLISECOND_NS;
}

static bool is_offshoot(const struct watch *watch, const struct watched *process)
{
    struct record_head first;
    if (!record_head_read(process->raw_file, 0, &first))
        return false;
    AUTO_FREE char *parents =
        string_format("%.*s.%" PRIx64 ".%d" RAW_SUFFIX, RAW_HOST_BYTES, first.process.host,
                      watch->pid_namespace, first.process.parent_pid);
    return first.process.is_fork || faccessat(dirfd(watch->folder), parents, F_OK, 0) == 0;
}

// Gives up quietly on a process that is not ready or is already gone: the next search tries again.
static void start_watching(struct watch *watch, const char *name, pid_t pid)
{
    size_t number = numbering_find(&watch->pids, &pid, sizeof pid);
    if (number != NUMBERING_NONE && !watch->ended_records.items[number])
        return;
    AUTO_FREE char *status_path = string_format("/proc/%d/status", pid);
    AUTO(watched_release) struct watched *process = memory_zeroed(1, sizeof *process);
    process->pid = pid;
    process->raw_file = openat(dirfd(watch->folder), name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    process->status_file = open(status_path, O_RDONLY | O_CLOEXEC);
    process->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (!follow_records(watch, process) || process->status_file < 0 ||
        (number != NUMBERING_NONE && watch->ended_records.items[number] == process->head.record) ||
        !is_writer_of_record(process))
        return;
    process->is_offshoot = is_offshoot(watch, process);
    watch->has_seen_rank |= !process->is_offshoot;
    process->number = numbering_add(&watch->pids, &pid, sizeof pid);
    if (number == NUMBERING_NONE)
        VECTOR_ADD(&watch->ended_records);
    watch->ended_records.items[process->number] = 0;
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = process};
    epoll_ctl(watch->endings, EPOLL_CTL_ADD, process->pidfd, &event);
    *VECTOR_ADD(&watch->running) = TAKE(process);
}

size_t watch_find_new(struct watch *watch)
{
    size_t count = 0;
    rewinddir(watch->folder);
    for (const char *name; (name = folder_next(watch->folder, RAW_SUFFIX)); count++) {
        struct process_name process;
        if (process_name_parse(name, &process) && process.pid_namespace == watch->pid_namespace &&
            !process_is_gone(process, watch->pid_namespace))
            start_watching(watch, name, process.pid);
    }
    return count;
}

static void journal_last_poll(struct watch *watch, struct watched *process)
{
    if (!process->last_poll.record)
        return;
    JOURNAL_ADD(watch->journal, RAW_POLLS, &process->last_poll);
    process->journaled_ns = process->last_poll.at_ns;
    process->last_poll.record = 0;
}

// /proc knows until the parent has collected the status, and the pidfd from then on.
static int wait_status_of(const struct watched *process)
{
    struct proc_stat stat;
    if (proc_stat_read(process->pid, &stat) && stat.is_zombie)
        return stat.wait_status;
    struct pidfd_facts facts = {.mask = PIDFD_FACT_EXIT};
    if (!ioctl(process->pidfd, PIDFD_GET_FACTS, &facts) && facts.mask & PIDFD_FACT_EXIT)
        return facts.wait_status;
    return RAW_STATUS_UNKNOWN;
}

// A launcher may kill the rank that called MPI_Abort, and others before it.
static void note_abort(struct watch *watch, const struct raw_process *process)
{
    if (process->ending == RAW_ENDING_MPI_ABORT)
        journal_note_failure(watch->journal,
                             process->start_realtime_ns + (process->ending_ns - process->start_ns),
                             W_EXITCODE(process->ending_code & 0xff, 0));
}

static void note_ending(struct watch *watch, struct watched *process)
{
    struct raw_ending_seen ending = {.at_ns = clock_ns(CLOCK_MONOTONIC),
                                     .wait_status = wait_status_of(process)};
    follow_records(watch, process);
    journal_last_poll(watch, process);
    ending.record = watch->ended_records.items[process->number] = process->head.record;
    JOURNAL_ADD(watch->journal, RAW_ENDINGS, &ending);
    watch->pools.has_sudden_end |= process->head.process.ending == RAW_ENDING_NONE;
    note_abort(watch, &process->head.process);
    watch->has_sudden_end |=
        !process->is_offshoot && process->head.process.ending == RAW_ENDING_NONE;
    epoll_ctl(watch->endings, EPOLL_CTL_DEL, process->pidfd, NULL);
    VECTOR_EACH (place, &watch->running)
        if (*place == process) {
            *place = watch->running.items[--watch->running.count];
            break;
        }
    watched_release(&process);
}

static struct proc_status status_of(const struct watched *process)
{
    // The list of groups comes before the lines that we want, and can be long.
    char text[1 << 16];
    ssize_t length = pread(process->status_file, text, sizeof text - 1, 0);
    if (length < 0)
        return (struct proc_status){.has_ended = errno == ESRCH};
    text[length] = '\0';
    return proc_status_parse(text);
}

// A scheduler or a script may move a process to another cgroup or change its limit, mostly early
// on.
static void place_in_pool(struct watch *watch, struct watched *process, uint64_t now_ns)
{
    static const uint64_t longest_pause_ns = 10 * SECOND_NS;
    if (process->subject.record == process->head.record && now_ns < process->next_placing_ns)
        return;
    uint32_t pool = pools_place(&watch->pools, process->pid);
    process->pool = pool ? pool : process->pool;
    process->next_placing_ns =
        now_ns + MIN(now_ns - process->head.process.start_ns, longest_pause_ns);
}

static void poll_process(struct watch *watch, struct watched *process, uint64_t spacing_ns)
{
    struct proc_status status = status_of(process);
    if (status.has_ended) {
        note_ending(watch, process);
        return;
    }
    follow_records(watch, process);
    if (process->last_poll.record != process->head.record)
        journal_last_poll(watch, process);
    // After exec the memory is that of a program that has no record, or none yet.
    if (!status.peak_rss_bytes || process->head.process.ending == RAW_ENDING_EXEC)
        return;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    place_in_pool(watch, process, now_ns);
    pools_note_member(&watch->pools, process->pool, status.rss_bytes);
    survey_follow(&process->subject, &process->head, status.rss_bytes, now_ns);
    process->last_poll = (struct raw_poll){.pool = process->pool,
                                           .record = process->head.record,
                                           .at_ns = now_ns,
                                           .rss_bytes = status.rss_bytes,
                                           .peak_rss_bytes = status.peak_rss_bytes,
                                           .mapped_bytes = status.mapped_bytes};
    if (process->last_poll.at_ns - process->journaled_ns >= spacing_ns)
        journal_last_poll(watch, process);
    else
        journal_add_recent_poll(watch->journal, process->last_poll);
}

void watch_poll(struct watch *watch, uint64_t spacing_ns)
{
    // Backwards, since the last process takes the place of one that has ended.
    for (size_t i = watch->running.count; i--;)
        poll_process(watch, watch->running.items[i], spacing_ns);
    pools_poll(&watch->pools, spacing_ns);
}

void watch_survey(struct watch *watch)
{
    watch->surveyor.is_urgent = pools_are_nearly_full(&watch->pools);
    while (surveyor_has_time(&watch->surveyor)) {
        struct watched *neediest = NULL;
        VECTOR_EACH (process, &watch->running)
            if ((*process)->subject.need > (neediest ? neediest->subject.need : 0))
                neediest = *process;
        if (!neediest)
            return;
        survey_take(&watch->surveyor, &neediest->subject, neediest->raw_file, &neediest->head);
    }
}

pid_t watch_some_pid(const struct watch *watch)
{
    return watch->running.count ? watch->running.items[watch->running.count - 1]->pid : 0;
}

bool watch_note_endings(struct watch *watch)
{
    size_t before = watch->running.count;
    for (struct epoll_event event; epoll_wait(watch->endings, &event, 1, 0) == 1;)
        note_ending(watch, event.data.ptr);
    if (watch->pools.has_sudden_end)
        pools_count_kills(&watch->pools);
    return watch->running.count < before;
}

// A script may have left an MPI program to run in the background.
static bool is_rank(const struct watch *watch, const struct watched *process)
{
    const struct raw_process *raw = &process->head.process;
    return !process->is_offshoot || !watch->has_seen_rank || raw->mpi_started_ns;
}

bool watch_sees_running(struct watch *watch, pid_t pid)
{
    VECTOR_EACH (process, &watch->running)
        if ((!pid || (*process)->pid == pid) && follow_records(watch, *process) &&
            (*process)->head.process.ending != RAW_ENDING_EXIT && (pid || is_rank(watch, *process)))
            return true;
    return false;
}
