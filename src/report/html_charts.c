// The page's bars and its charts over time. Curves stretch with the page; their labels do not.
#include "base/units.h"
#include "report/cells.h"
#include "report/html.h"

// The coordinates of a curve.
enum { PLOT_WIDTH = 2000, PLOT_HEIGHT = 200 };

void html_bar(struct text *out, const struct split *split, double full_s)
{
    text_add(out, "<div class=bar>");
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        if (split_shows(split, i))
            text_addf(out, "<i class=%s style=\"width:%.2f%%\" title=\"%s %s\"></i>",
                      activities[i].key, 100 * split->seconds[i] / full_s, activities[i].title,
                      format_seconds(split->seconds[i]).text);
    text_add(out, "</div>");
}

void html_legend(struct text *out, const struct section *section, size_t column)
{
    struct split sum = splits_sum(section, column);
    text_add(out, "<p class=legend>");
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        if (split_shows(&sum, i))
            text_addf(out, "<span class=%s><i></i>%s</span> ", activities[i].key,
                      activities[i].title);
    text_add(out, "</p>\n");
}

void html_split(struct text *out, const struct section *section)
{
    const struct split *split = section_row(section, 0)->split;
    double total_s = split_total(split);
    html_bar(out, split, total_s);
    text_add(out, "\n<dl class=\"figures parts\">\n");
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        if (split_shows(split, i))
            text_addf(out,
                      "<div class=%s><dt><i></i>%s</dt><dd>%.1f%% <small>%s</small></dd>"
                      "<dd class=meaning>%s</dd></div>\n",
                      activities[i].key, activities[i].title, 100 * split->seconds[i] / total_s,
                      format_seconds(split->seconds[i]).text, activities[i].meaning);
    text_add(out, "</dl>\n");
}

// 1, 2 or 5 times a power of ten, so that the axis has four to ten ticks.
static double tick_step_s(double end_s)
{
    double power = pow(10, floor(log10(end_s / 10)));
    return end_s / power <= 20 ? 2 * power : end_s / power <= 50 ? 5 * power : 10 * power;
}

static void open_plot(struct text *out, const struct section *section, double end_s)
{
    text_addf(out, "<svg class=plot role=img aria-label=\"%s over time\">", section->form.title);
    double span_s = end_s - section->from_s, step_s = tick_step_s(span_s);
    double first_s = ceil(section->from_s / step_s) * step_s;
    for (int tick = 0; tick <= 10; tick++) {
        double percent = 100 * (first_s + tick * step_s - section->from_s) / span_s;
        if (!(percent < 97))
            break;
        text_addf(out,
                  "<line x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>"
                  "<text x=\"%.2f%%\" y=\"100%%\" dy=\"13\">%g s</text>",
                  percent, percent, percent, first_s + tick * step_s);
    }
    text_addf(out, "\n<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=none>\n", PLOT_WIDTH,
              PLOT_HEIGHT);
}

static void close_plot(struct text *out, enum unit unit, double top)
{
    text_add(out, "</svg><text class=scale x=\"-6\" y=\"9\">");
    html_number(out, unit, top);
    text_add(out, "</text><text class=scale x=\"-6\" y=\"100%\">0</text></svg>\n");
}

struct curve {
    const struct section *section;
    double end_s;
    double *heights; // From 0 to 1, for each row.
};

static long x_of(const struct curve *curve, size_t row, int column)
{
    double moment_s = section_row(curve->section, row)[column].number;
    double from_s = curve->section->from_s, span_s = curve->end_s - from_s;
    return span_s > 0 ? lround(PLOT_WIDTH * (moment_s - from_s) / span_s) : 0;
}

// Goes along the curve in steps, from left to right or back. It is at 0 where there is no row.
static void add_steps(struct text *out, const struct curve *curve, bool is_back)
{
    size_t count = curve->section->row_count;
    int near = is_back ? SERIES_TO : SERIES_FROM, far = is_back ? SERIES_FROM : SERIES_TO;
    long x = 0, y = 0;
    for (size_t i = 0; i < count; i++) {
        size_t row = is_back ? count - 1 - i : i;
        long next_x = x_of(curve, row, near);
        long next_y = lround(PLOT_HEIGHT * (1 - fmin(curve->heights[row], 1)));
        if (i == 0)
            text_addf(out, "%c%ld %ld", is_back ? 'L' : 'M', next_x, next_y);
        else if (next_x != x)
            text_addf(out, "H%ldV%dH%ldV%ld", x, PLOT_HEIGHT, next_x, next_y);
        else if (next_y != y)
            text_addf(out, "H%ldV%ld", x, next_y);
        x = x_of(curve, row, far);
        y = next_y;
    }
    text_addf(out, "H%ld", x);
}

// A line along `upper`, or with `lower` the area between the two.
static void add_path(struct text *out, const char *class, const struct curve *upper,
                     const struct curve *lower)
{
    text_addf(out, "<path class=\"%s\" d=\"", class);
    add_steps(out, upper, false);
    if (lower)
        add_steps(out, lower, true);
    text_add(out, "\"/>\n");
}

void html_bands(struct text *out, const struct section *section, double end_s)
{
    AUTO_FREE double *floor = memory_zeroed(section->row_count, sizeof *floor);
    AUTO_FREE double *roof = memory_zeroed(section->row_count, sizeof *roof);
    struct split sum = splits_sum(section, SERIES_SPLIT);
    text_add(out, "<div class=tall>");
    open_plot(out, section, end_s);
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++) {
        for (size_t i = 0; i < section->row_count; i++) {
            const union cell *row = section_row(section, i);
            double width_s = row[SERIES_TO].number - row[SERIES_FROM].number;
            floor[i] = roof[i];
            roof[i] += width_s > 0 ? row[SERIES_SPLIT].split->seconds[activity] / width_s : 0;
        }
        if (sum.seconds[activity] > 0)
            add_path(out, activities[activity].key, &(struct curve){section, end_s, roof},
                     &(struct curve){section, end_s, floor});
    }
    close_plot(out, UNIT_SHARE, 1);
    html_legend(out, section, SERIES_SPLIT);
    text_add(out, "</div>\n");
}

static double *heights_of(const struct section *section, int column, double top)
{
    double *heights = memory_zeroed(section->row_count, sizeof *heights);
    for (size_t i = 0; i < section->row_count; i++)
        heights[i] = top > 0 ? section_row(section, i)[column].number / top : 0;
    return heights;
}

void html_spread(struct text *out, const struct section *section, double end_s)
{
    double top = series_most(section);
    enum unit unit = section->form.columns[SERIES_MOST].unit;
    AUTO_FREE double *least = heights_of(section, SERIES_LEAST, top);
    AUTO_FREE double *mean = heights_of(section, SERIES_MEAN, top);
    AUTO_FREE double *most = heights_of(section, SERIES_MOST, top);
    text_add(out, "<p class=mean>Mean ");
    html_number(out, unit, series_mean(section));
    text_add(out, "</p>");
    open_plot(out, section, end_s);
    add_path(out, "range", &(struct curve){section, end_s, most},
             &(struct curve){section, end_s, least});
    add_path(out, "curve", &(struct curve){section, end_s, mean}, NULL);
    close_plot(out, unit, top);
}

static const char *class_of_layer(size_t column)
{
    static const char *const classes[] = {"resident", "brief", "mapped", "rest", "l0",
                                          "l1",       "l2",    "l3",     "l4",   "l5"};
    return classes[(column - STACKED_CURVE) % COUNT_OF(classes)];
}

static void add_layers(struct text *out, const struct section *section, double end_s, double top)
{
    AUTO_FREE double *floor = memory_zeroed(section->row_count, sizeof *floor);
    AUTO_FREE double *roof = memory_zeroed(section->row_count, sizeof *roof);
    AUTO_FREE double *highest = heights_of(section, STACKED_HIGHEST, top);
    const struct curve lower = {section, end_s, floor}, upper = {section, end_s, roof};
    if (stacked_shows(section, STACKED_HIGHEST))
        add_path(out, class_of_layer(STACKED_HIGHEST), &(struct curve){section, end_s, highest},
                 &lower);
    for (size_t column = STACKED_LAYERS; column < section->column_count; column++) {
        if (!stacked_shows(section, column))
            continue;
        for (size_t i = 0; i < section->row_count; i++) {
            floor[i] = roof[i];
            roof[i] += section_row(section, i)[column].number / top;
        }
        add_path(out, class_of_layer(column), &upper, &lower);
    }
}

// The curve leaves out the moments at which it was not measured.
static void add_known_curve(struct text *out, const struct section *section, double end_s,
                            double top)
{
    struct section known = {.form = section->form, .column_count = section->column_count};
    for (size_t i = 0; i < section->row_count; i++) {
        if (isnan(section_row(section, i)[STACKED_CURVE].number))
            continue;
        section_add_row(&known, section_row(section, i), known.column_count);
        if (known.row_count > 1)
            known.cells.items[known.cells.count - known.column_count + SERIES_FROM] =
                section_row(&known, known.row_count - 2)[SERIES_TO];
    }
    AUTO_FREE double *heights = heights_of(&known, STACKED_CURVE, top);
    if (known.row_count)
        add_path(out, "curve resident", &(struct curve){&known, end_s, heights}, NULL);
    free(known.cells.items);
}

void html_stacked(struct text *out, const struct section *section, double end_s)
{
    enum { LONGEST_TITLE = 60 };
    const struct column *columns = section->form.columns;
    // A chart of a small part of the run has an axis of its own.
    end_s = series_end_s(section) < end_s / 2 ? series_end_s(section) : end_s;
    double top = stacked_top(section);
    text_add(out, "<div class=\"tall stacked\">");
    open_plot(out, section, end_s);
    add_layers(out, section, end_s, top);
    add_known_curve(out, section, end_s, top);
    close_plot(out, UNIT_BYTES, top);
    text_add(out, "<p class=legend>");
    for (size_t i = section->column_count; i-- > STACKED_CURVE;) {
        if (!stacked_shows(section, i))
            continue;
        text_addf(out, "<span class=%s><i></i>", class_of_layer(i));
        html_shortened(out, UNIT_SITE, TEXT(columns[i].title), LONGEST_TITLE);
        text_add(out, " <small>up to ");
        html_number(out, columns[i].unit, column_most(section, i));
        text_add(out, "</small></span> ");
    }
    text_add(out, "</p></div>\n");
}
