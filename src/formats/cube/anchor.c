#include "formats/cube/cube.h"

static void add_escaped(struct text *xml, const char *text)
{
    for (; *text; text++) {
        const char *entity = *text == '&'   ? "&amp;"
                             : *text == '<' ? "&lt;"
                             : *text == '>' ? "&gt;"
                             : *text == '"' ? "&quot;"
                                            : NULL;
        text_add_bytes(xml, entity ? entity : text, entity ? strlen(entity) : 1);
    }
}

static void add_element(struct text *xml, const char *tag, const char *text)
{
    text_addf(xml, "<%s>", tag);
    add_escaped(xml, text);
    text_addf(xml, "</%s>\n", tag);
}

static void add_metrics(const struct cube *cube, struct text *xml)
{
    static const char *const units[] = {
        [IN_NANOSECONDS] = "sec", [IN_BYTES] = "bytes", [IN_COUNT] = "occ"};
    text_add(xml, "<metrics>\n");
    VECTOR_EACH (metric, &cube->metrics) {
        text_addf(xml, "<metric id=\"%td\" type=\"EXCLUSIVE\">\n", metric - cube->metrics.items);
        add_element(xml, "disp_name", metric->title);
        add_element(xml, "uniq_name", metric->name);
        add_element(xml, "dtype", metric->unit == IN_NANOSECONDS ? "DOUBLE" : "UINT64");
        add_element(xml, "uom", units[metric->unit]);
        add_element(xml, "url", "");
        add_element(xml, "descr", metric->meaning);
        text_add(xml, "</metric>\n");
    }
    text_add(xml, "</metrics>\n");
}

static void add_region(struct text *xml, size_t id, const char *name, const char *file,
                       const char *paradigm)
{
    text_addf(xml, "<region id=\"%zu\" mod=\"", id);
    add_escaped(xml, file);
    text_add(xml, "\" begin=\"-1\" end=\"-1\">\n");
    add_element(xml, "name", name);
    add_element(xml, "mangled_name", name);
    add_element(xml, "paradigm", paradigm);
    text_add(xml, "<role>function</role>\n<url></url>\n<descr></descr>\n</region>\n");
}

// A region's id is its function's, and the root's is the next.
static void add_regions(const struct path_amounts *amounts, struct text *xml)
{
    AUTO_FREE uint32_t *files = memory_zeroed(amounts->functions.count, sizeof *files);
    VECTOR_EACH (path, &amounts->profile.paths)
        if (!files[path->function])
            files[path->function] = path->file;
    for (size_t n = 0; n < amounts->functions.count; n++) {
        const char *name = amounts->functions.items[n];
        add_region(xml, n, name, files[n] ? amounts->files.items[files[n]] : "",
                   strncmp(name, "MPI_", 4) == 0 ? "mpi" : "sampling");
    }
    add_region(xml, amounts->functions.count, root_name, "", "measurement");
}

static void add_program(const struct cube *cube, struct text *xml)
{
    text_add(xml, "<program>\n");
    add_regions(&cube->amounts, xml);
    const struct function_node *nodes = cube->tree.nodes.items;
    for (size_t n = 0, count = cube->tree.nodes.count; n < count; n++) {
        text_addf(xml, "<cnode id=\"%zu\" calleeId=\"%zu\">\n", n,
                  n ? nodes[n].function : cube->amounts.functions.count);
        for (uint32_t open = nodes[n].depth + 1; open > (n + 1 < count ? nodes[n + 1].depth : 0);
             open--)
            text_add(xml, "</cnode>\n");
    }
    text_add(xml, "</program>\n");
}

// Gives the index after the rank's last location.
static size_t add_rank(const struct cube *cube, size_t id, size_t first, struct text *xml)
{
    const struct cube_location *locations = cube->locations.items;
    int rank = locations[first].rank->number;
    text_addf(xml,
              "<locationgroup Id=\"%zu\">\n<name>Rank %d</name>\n<rank>%d</rank>\n"
              "<type>process</type>\n",
              id, rank, rank);
    size_t n = first;
    for (; n < cube->locations.count && locations[n].rank->number == rank; n++)
        text_addf(xml,
                  "<location Id=\"%zu\">\n<name>%s</name>\n<rank>%zu</rank>\n<type>thread</type>\n"
                  "</location>\n",
                  n, locations[n].role, n - first);
    text_add(xml, "</locationgroup>\n");
    return n;
}

static void add_system(const struct cube *cube, struct text *xml)
{
    const struct cube_location *locations = cube->locations.items;
    text_add(xml,
             "<system>\n<systemtreenode Id=\"0\">\n<name>Job</name>\n<class>machine</class>\n");
    for (size_t n = 0, hosts = 0, ranks = 0; n < cube->locations.count;) {
        AUTO_FREE char *name = export_name(locations[n].rank->host, "[unknown]");
        text_addf(xml, "<systemtreenode Id=\"%zu\">\n", ++hosts);
        add_element(xml, "name", name);
        add_element(xml, "class", "node");
        for (size_t host = locations[n].host;
             n < cube->locations.count && locations[n].host == host;)
            n = add_rank(cube, ranks++, n, xml);
        text_add(xml, "</systemtreenode>\n");
    }
    text_add(xml, "</systemtreenode>\n<topologies>\n</topologies>\n</system>\n");
}

struct text cube_anchor(const struct cube *cube)
{
    struct text xml = {0};
    text_add(&xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\n<cube version=\"4.4\">\n"
                   "<attr key=\"Creator\" value=\"assay\"/>\n<attr key=\"Command\" value=\"");
    add_escaped(&xml, cube->amounts.command);
    text_add(&xml, "\"/>\n<doc>\n<mirrors>\n</mirrors>\n</doc>\n");
    add_metrics(cube, &xml);
    add_program(cube, &xml);
    add_system(cube, &xml);
    text_add(&xml, "</cube>\n");
    return xml;
}
