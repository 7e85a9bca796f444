#include "runtime/trace/room.h"

#include "runtime/lane.h"
#include "runtime/lock.h"
#include "runtime/sys.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

// A page's `first` can count no more words than this.
static const uint64_t largest_share_bytes = (uint64_t)UINT32_MAX * RAW_EVENT_ITEM_BYTES;

static uint64_t job_bytes; // 0 unless the mode is `trace`.

static uint64_t name_clock(void)
{
    char boot[64] = "";
    struct stat namespace = {0};
    sys_read_file("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    SYS(newfstatat, AT_FDCWD, "/proc/self/ns/time", &namespace, 0);
    return (uint64_t)raw_checksum(boot, strlen(boot)) << 32 | (uint32_t) namespace.st_ino;
}

void room_start(const struct settings *settings)
{
    job_bytes = settings->trace_bytes;
    if (job_bytes)
        recording.process->trace.clock = name_clock();
}

bool room_is_left(void)
{
    return job_bytes && !recording.process->trace.cut;
}

static uint64_t share_bytes(const struct raw_process *process)
{
    int32_t size =
        process->mpi_size > process->launcher_size ? process->mpi_size : process->launcher_size;
    uint64_t bytes = size > 1 ? job_bytes / size : job_bytes;
    return bytes < largest_share_bytes ? bytes : largest_share_bytes;
}

static struct raw_page *cut(enum raw_cut cause)
{
    recording.process->trace.cut_ns = clock_exact_ns();
    SIGNAL_FENCE();
    recording.process->trace.cut = cause;
    lanes_demand_checkpoints();
    return NULL;
}

static struct raw_page *next_page(enum raw_table table, uint32_t lane, struct raw_page *full)
{
    struct raw_process *process = recording.process;
    if (process->trace.bytes + RAW_PAGE_BYTES > share_bytes(process))
        return cut(RAW_CUT_MAX_SIZE);
    struct raw_page *page =
        recording_add_page(table, lane, full ? full->first + full->count : 0, RAW_EVENT_ITEM_BYTES);
    if (!page)
        return cut(RAW_CUT_DISK);
    process->trace.bytes += RAW_PAGE_BYTES;
    return page;
}

struct raw_page *room_next_page(enum raw_table table, uint32_t lane, struct raw_page *full)
{
    if (!lock_take())
        return NULL;
    struct raw_page *page = room_is_left() ? next_page(table, lane, full) : NULL;
    lock_release();
    return page;
}
