#include "runtime/trace/room.h"

#include "record/words.h"
#include "runtime/lane.h"
#include "runtime/lock.h"
#include "runtime/segments.h"
#include "runtime/sys.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    // Events leave this many reserved pages to the profile, for when the disk or a quota is full.
    // A short process begins with fewer, since they take time.
    FEWEST_SPARE_PAGES = 4,
    MOST_SPARE_PAGES = 64,
    // The program may need the disk too, and the merge will.
    LEAST_FREE_BYTES = 16 << 20,
    USUAL_CALL_BYTES = 12,
};

// A page's `first` can count no more words than this.
static const uint64_t largest_share_bytes = (uint64_t)UINT32_MAX * RAW_EVENT_ITEM_BYTES;

static uint64_t job_bytes; // 0 unless the mode is `trace`.
// What all the job's processes on this node have taken, or NULL. Those outside MPI know of no job's
// size, and a script may run any number of them.
static uint64_t *node_bytes;
static uint64_t quick_call_count;

static uint64_t *map_node_bytes(const char *folder)
{
    static char path[SETTINGS_PATH_BYTES + 128];
    struct words words = words_over(path, sizeof path);
    words_add(&words, folder);
    words_add(&words, "/" RAW_ROOM_FILE);
    struct rlimit limit = {0};
    SYS(getrlimit, RLIMIT_FSIZE, &limit); // To pass it would raise SIGXFSZ.
    long descriptor = SYS(openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0)
        return NULL;
    long mapped = -1;
    // A byte past the counter gives it a block, and leaves its value alone.
    if (limit.rlim_cur >= RAW_PAGE_BYTES &&
        SYS(pwrite64, descriptor, "", 1, sizeof *node_bytes) > 0)
        mapped = SYS(mmap, NULL, RAW_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    SYS(close, descriptor);
    return sys_pointer(mapped);
}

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
    if (!job_bytes)
        return;
    recording.process->trace.clock = name_clock();
    quick_call_count = 0;
    if (!node_bytes)
        node_bytes = map_node_bytes(settings->folder);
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

void room_count_quick_calls(uint32_t count)
{
    struct raw_process *process = recording.process;
    uint64_t total = __atomic_add_fetch(&quick_call_count, count, __ATOMIC_RELAXED);
    if (total * USUAL_CALL_BYTES >= share_bytes(process) / 4 && !process->trace.quick_cut_ns)
        process->trace.quick_cut_ns = clock_exact_ns();
}

static struct raw_page *cut(enum raw_cut cause)
{
    recording.process->trace.cut_ns = clock_exact_ns();
    SIGNAL_FENCE();
    recording.process->trace.cut = cause;
    lanes_demand_checkpoints();
    return NULL;
}

static bool take_from_share(const struct raw_process *process)
{
    return process->trace.bytes + RAW_PAGE_BYTES <= share_bytes(process) &&
           (!node_bytes ||
            __atomic_add_fetch(node_bytes, RAW_PAGE_BYTES, __ATOMIC_RELAXED) <= job_bytes);
}

static bool disk_has_room(uint64_t used_bytes)
{
    uint64_t used_pages = used_bytes / RAW_PAGE_BYTES;
    if (used_pages && used_pages % MOST_SPARE_PAGES == 0 &&
        recording_free_bytes() < LEAST_FREE_BYTES + used_bytes)
        return false;
    uint32_t batch_count = used_pages < MOST_SPARE_PAGES ? used_pages : MOST_SPARE_PAGES;
    return recording_reserve(
        1 + (batch_count > FEWEST_SPARE_PAGES ? batch_count : FEWEST_SPARE_PAGES), batch_count / 2);
}

static struct raw_page *next_page(enum raw_table table, uint32_t lane, struct raw_page *full)
{
    struct raw_process *process = recording.process;
    if (!take_from_share(process))
        return cut(RAW_CUT_MAX_SIZE);
    uint32_t first = full ? full->first + full->count : 0;
    struct raw_page *page = disk_has_room(process->trace.bytes)
                                ? recording_add_page(table, lane, first, RAW_EVENT_ITEM_BYTES)
                                : NULL;
    if (!page)
        return cut(RAW_CUT_DISK);
    process->trace.bytes += RAW_PAGE_BYTES;
    if (full)
        segments_let_go(full);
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

void room_charge_page(const struct raw_page *full)
{
    segments_let_go(full);
    if (!room_is_left())
        return;
    if (take_from_share(recording.process))
        recording.process->trace.bytes += RAW_PAGE_BYTES;
    else
        cut(RAW_CUT_MAX_SIZE);
}
