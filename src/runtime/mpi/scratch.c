#include "runtime/mpi/scratch.h"

#include "runtime/mpi/notes.h"
#include "runtime/sys.h"
#include "runtime/wrapper.h"

struct scratch {
    void *memory;
    size_t bytes;
};

static struct notes scratches;

void *mpi_scratch(struct call call, size_t bytes)
{
    struct scratch *scratch = notes_get(&scratches, (uintptr_t)call.lane, 0, sizeof *scratch);
    if (!scratch)
        return NULL;
    if (UNLIKELY(bytes > scratch->bytes)) {
        struct scratch old = *scratch;
        size_t room = 2 * bytes + ARCH_PAGE_BYTES;
        void *memory = sys_map(room);
        if (!memory)
            return NULL;
        *scratch = (struct scratch){memory, room};
        if (old.memory)
            sys_unmap(old.memory, old.bytes);
    }
    return scratch->memory;
}
