// MPI's communicators, and after them OpenMP's teams, which OTF2 treats alike.
#ifdef HAVE_OTF2
#include "formats/otf2/writer.h"

struct definer {
    struct otf2_writer *writer;
    OTF2_GroupRef group_count;
    struct numbering spans;         // Of the trace's members,
    OTF2_GroupRef first_span_group; // whose groups follow one another.
};

static OTF2_GroupRef define_group(struct definer *definer, OTF2_GroupType type,
                                  OTF2_Paradigm paradigm, const uint64_t *members, size_t count)
{
    struct otf2_writer *writer = definer->writer;
    OTF2_GlobalDefWriter_WriteGroup(writer->definitions, definer->group_count,
                                    otf2_string(writer, ""), type, paradigm, OTF2_GROUP_FLAG_NONE,
                                    count, members);
    return definer->group_count++;
}

static OTF2_GroupRef group_of(struct definer *definer, size_t from, size_t to)
{
    const struct excerpt *excerpt = definer->writer->excerpt;
    size_t key[] = {from, to};
    OTF2_GroupRef group =
        definer->first_span_group + numbering_add(&definer->spans, key, sizeof key);
    if (group < definer->group_count)
        return group;
    AUTO_VECTOR VECTOR(uint64_t) members = {0};
    for (size_t n = from; n < to; n++)
        if (excerpt->chosen_before[n + 1] > excerpt->chosen_before[n])
            *VECTOR_ADD(&members) = definer->writer->groups[excerpt->trace.members.items[n]];
    return define_group(definer, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, members.items,
                        members.count);
}

static void define_communicator(struct definer *definer, uint32_t number, const char *made_by)
{
    struct otf2_writer *writer = definer->writer;
    const struct communicator *members = &writer->excerpt->trace.communicators.items[number];
    AUTO_FREE char *label = string_format("Comm %u (%s)", number, made_by);
    OTF2_StringRef name = otf2_string(writer, strncmp(made_by, "MPI_COMM_", 9) ? label : made_by);
    size_t middle = members->first_member + members->first_size;
    size_t end = members->first_member + members->size;
    OTF2_GroupRef first = group_of(definer, members->first_member, middle);
    if (middle == end)
        OTF2_GlobalDefWriter_WriteComm(writer->definitions, number - 1, name, first,
                                       OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    else
        OTF2_GlobalDefWriter_WriteInterComm(writer->definitions, number - 1, name, first,
                                            group_of(definer, middle, end), OTF2_UNDEFINED_COMM,
                                            OTF2_COMM_FLAG_NONE);
}

static void define_mpi(struct definer *definer)
{
    struct otf2_writer *writer = definer->writer;
    // The first thread of a process has the number of its location group.
    AUTO_FREE uint64_t *locations = memory_zeroed(writer->mpi_group_count + 1, sizeof *locations);
    for (uint32_t n = 0; n < writer->mpi_group_count; n++)
        locations[n] = n;
    definer->first_span_group =
        1 + define_group(definer, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, locations,
                         writer->mpi_group_count);
    AUTO_QUERY struct query *row = store_query(
        writer->excerpt->trace.store, "SELECT id, made_by FROM communicator ORDER BY id", NULL);
    while (query_next(row))
        define_communicator(definer, query_integer(row, 0), query_text(row, 1));
}

static void define_teams(struct definer *definer)
{
    struct otf2_writer *writer = definer->writer;
    define_group(definer, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_OPENMP,
                 writer->locations.items, writer->locations.count);
    for (size_t n = 0; n < writer->teams.keys.count; n++) {
        size_t bytes = writer->teams.keys.items[n].length;
        AUTO_FREE uint64_t *places = memory_zeroed(1, bytes);
        memcpy(places, numbering_key(&writer->teams, n), bytes);
        OTF2_GroupRef group = define_group(definer, OTF2_GROUP_TYPE_COMM_GROUP,
                                           OTF2_PARADIGM_OPENMP, places, bytes / sizeof *places);
        AUTO_FREE char *name = string_format("Thread team %zu", n);
        OTF2_GlobalDefWriter_WriteComm(
            writer->definitions, writer->excerpt->trace.communicators.count - 1 + n,
            otf2_string(writer, name), group, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    }
}

void otf2_define_communicators(struct otf2_writer *writer)
{
    struct definer definer = {.writer = writer};
    if (writer->excerpt->trace.communicators.count > 1)
        define_mpi(&definer);
    if (writer->teams.keys.count)
        define_teams(&definer);
    numbering_deinit(&definer.spans);
}

// Each group of an inter-communicator counts from 0.
uint32_t otf2_peer(const struct otf2_writer *writer, const struct part *part)
{
    const struct excerpt *excerpt = writer->excerpt;
    uint32_t first_size = excerpt->trace.communicators.items[part->communicator].first_size;
    uint32_t start = (uint32_t)part->peer < first_size ? 0 : first_size;
    return excerpt_chosen_before(excerpt, part->communicator, part->peer) -
           excerpt_chosen_before(excerpt, part->communicator, start);
}

uint32_t otf2_root(const struct otf2_writer *writer, uint32_t process, const struct part *part)
{
    const struct trace *trace = &writer->excerpt->trace;
    const struct communicator *members = &trace->communicators.items[part->communicator];
    bool is_inter = members->first_size < members->size;
    if (part->shape != SHAPE_FROM_ROOT && part->shape != SHAPE_TO_ROOT)
        return OTF2_COLLECTIVE_ROOT_NONE;
    if (is_inter && part->peer == PART_ANY)
        return OTF2_COLLECTIVE_ROOT_THIS_GROUP;
    uint32_t root = trace_member(trace, part->communicator, part->peer);
    if (root == NO_PROCESS || !writer->excerpt->processes.items[root].is_chosen)
        return OTF2_COLLECTIVE_ROOT_NONE;
    return is_inter && root == process ? OTF2_COLLECTIVE_ROOT_SELF : otf2_peer(writer, part);
}
#endif
