// A map of an amount between pairs of ranks. With many ranks, a square stands for a block of them.
#include "report/cells.h"
#include "report/html.h"

enum { MOST_SQUARES = 48, MAP_SIZE = 240, SHADES = 8 };

struct map {
    int side;     // In squares.
    double block; // Ranks in each.
    double last_rank;
    double most;
    double amounts[MOST_SQUARES][MOST_SQUARES];
};

static void map_fill(struct map *map, const struct section *section)
{
    for (size_t i = 0; i < section->row_count; i++) {
        const union cell *row = section_row(section, i);
        map->last_rank = fmax(map->last_rank, fmax(row[0].number, row[1].number));
    }
    map->block = floor(map->last_rank / MOST_SQUARES) + 1;
    map->side = (int)fmin(map->last_rank / map->block + 1, MOST_SQUARES);
    for (size_t i = 0; i < section->row_count; i++) {
        const union cell *row = section_row(section, i);
        int y = (int)fmin(row[0].number / map->block, map->side - 1);
        int x = (int)fmin(row[1].number / map->block, map->side - 1);
        map->amounts[y][x] += row[2].number;
        map->most = fmax(map->most, map->amounts[y][x]);
    }
}

// One path for all squares of a shade takes a tenth of the room of an element for each.
static void add_shade(struct text *out, const struct map *map, int shade)
{
    AUTO_TEXT struct text squares = {0};
    for (int y = 0; y < map->side; y++)
        for (int x = 0; x < map->side; x++)
            if (ceil(SHADES * share_of(map->amounts[y][x], map->most)) == shade)
                text_addf(&squares, "M%d %dh1v1h-1z", x, y);
    if (squares.length)
        text_addf(out, "<path opacity=\"%.2f\" d=\"%s\"/>\n", (shade + 1.0) / (SHADES + 1),
                  squares.bytes);
}

void html_matrix(struct text *out, const struct section *section)
{
    const struct column *columns = section->form.columns;
    AUTO_FREE struct map *map = memory_zeroed(1, sizeof *map);
    map_fill(map, section);
    text_addf(out,
              "<figure><svg class=map width=%d height=%d role=img aria-label=\"%s\">\n"
              "<svg viewBox=\"0 0 %d %d\">\n",
              MAP_SIZE, MAP_SIZE, section->form.title, map->side, map->side);
    for (int shade = 1; shade <= SHADES; shade++)
        add_shade(out, map, shade);
    text_addf(out,
              "</svg><text y=\"-6\">0</text><text class=scale x=\"100%%\" y=\"-6\">%.0f</text>"
              "<text class=axis x=\"50%%\" y=\"-6\">%s</text>"
              "<text class=scale x=\"-6\" y=\"9\">0</text>"
              "<text class=scale x=\"-6\" y=\"100%%\">%.0f</text>"
              "<text class=axis x=\"-50%%\" y=\"-8\" transform=\"rotate(-90)\">%s</text>"
              "</svg>\n<figcaption>Full colour is ",
              map->last_rank, columns[1].title, map->last_rank, columns[0].title);
    html_number(out, columns[2].unit, map->most);
    if (map->block > 1)
        text_addf(out, ", in blocks of %.0f ranks", map->block);
    text_add(out, ".</figcaption></figure>\n");
}
