#include "runtime/mpi/files.h"

#include "record/words.h"
#include "runtime/io/files.h"
#include "runtime/mpi/traffic.h"
#include "runtime/notes.h"
#include "runtime/recording.h"
#include "runtime/sys.h"

#include <fcntl.h>
#include <string.h>

struct open_file {
    uint32_t name;           // A text.
    struct raw_cost *reader; // The split collective read that is under way; a file has one at most.
};

// By handle and record: a forked child has a record and texts of its own.
static struct notes open_files;

// MPICH's ROMIO reads "lustre:/a/b" as the file /a/b, to be reached by its driver for Lustre.
static const char *without_driver(const char *name)
{
    char start[16];
    if (mpi.abi.id == RAW_MPI_OPEN_MPI || !sys_peek_string(start, (uintptr_t)name, sizeof start))
        return name;
    static const char drivers[][9] = {"ufs:",   "nfs:",   "xfs:",  "lustre:", "gpfs:",
                                      "panfs:", "pvfs2:", "daos:", "ime:",    "quobyte:"};
    for (size_t i = 0; i < sizeof drivers / sizeof *drivers; i++)
        if (words_begin(start, drivers[i]))
            return name + strlen(drivers[i]);
    return name;
}

static uint32_t file_named(word name)
{
    return files_named(AT_FDCWD, without_driver((const char *)name));
}

static struct open_file *find_open(word handle)
{
    return notes_find(&open_files, handle, recording.id);
}

static uint32_t file_behind(word handle)
{
    const struct open_file *file = find_open(handle);
    return file ? file->name : 0;
}

uint32_t mpi_file_of(const struct mpi_visit *visit)
{
    word first = visit->arguments[0];
    if (visit->row->handler == mpi_file_open)
        return file_named(visit->arguments[1]);
    if (visit->row->handler == mpi_file_delete)
        return file_named(first);
    if (visit->row->handler == mpi_file_close)
        return first ? file_behind(*(const word *)first) : 0;
    return file_behind(first);
}

int mpi_file_open(struct mpi_visit *visit)
{
    int result = mpi_forward(visit);
    if (result != 0)
        return result;
    word handle = *(const word *)mpi_last_argument(visit);
    struct open_file *file = notes_get(&open_files, handle, recording.id, sizeof *file);
    if (file)
        *file = (struct open_file){.name = visit->file};
    return result;
}

int mpi_file_read_begin(struct mpi_visit *visit)
{
    int result = mpi_forward(visit);
    struct open_file *file = find_open(visit->arguments[0]);
    if (result == 0 && file)
        file->reader = visit->call.cost;
    return result;
}

int mpi_file_read_end(struct mpi_visit *visit)
{
    union mpi_status own = {0};
    const void *status = mpi_require_status(visit, &own);
    int result = mpi_forward(visit);
    struct open_file *file = find_open(visit->arguments[0]);
    if (result == 0 && status && file && file->reader) {
        mpi_traffic_credit(visit->call, file->reader, mpi_status_bytes(status));
        file->reader = NULL;
    }
    return result;
}

// These two differ from other calls only in where their file is.

int mpi_file_close(struct mpi_visit *visit)
{
    return mpi_forward(visit);
}

int mpi_file_delete(struct mpi_visit *visit)
{
    return mpi_forward(visit);
}
