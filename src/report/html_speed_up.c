// The chart of speed-up by size.
#include "report/html.h"

enum { WIDTH = 480, HEIGHT = 200, LEAST_LABEL_GAP = 36 };

void html_speed_up(struct text *out, const struct section *section)
{
    double first = section_row(section, 0)->number;
    double span = log(section_row(section, section->row_count - 1)->number / first);
    double low = 0, high = span, labelled_x = -INFINITY;
    for (size_t i = 0; i < section->row_count; i++) {
        low = fmin(low, log(section_row(section, i)[1].number));
        high = fmax(high, log(section_row(section, i)[1].number));
    }
    double scale = HEIGHT / (high - low);
    text_addf(
        out,
        "<svg class=speed-up role=img aria-label=\"Speed-up by size\" viewBox=\"-30 -22 %d %d\">"
        "<path class=ideal d=\"M0 %.1fL%d %.1f\"/>\n",
        WIDTH + 60, HEIGHT + 46, high * scale, WIDTH, (high - span) * scale);
    AUTO_TEXT struct text curve = {0};
    for (size_t i = 0; i < section->row_count; i++) {
        const union cell *row = section_row(section, i);
        double x = WIDTH * log(row[0].number / first) / span;
        double y = (high - log(row[1].number)) * scale;
        text_addf(&curve, "%c%.1f %.1f", i ? 'L' : 'M', x, y);
        text_addf(out, "<circle cx=%.1f cy=%.1f r=3.5 />", x, y);
        if (x < labelled_x + LEAST_LABEL_GAP)
            continue;
        labelled_x = x;
        text_addf(out,
                  "<line x1=%.1f x2=%.1f y2=%d /><text class=axis x=%.1f y=%d>%.0f</text>"
                  "<text class=axis x=%.1f y=%.1f>%.2f</text>\n",
                  x, x, HEIGHT, x, HEIGHT + 18, row[0].number, x, y - 9, row[1].number);
    }
    text_addf(out, "<path class=curve d=\"%s\"/></svg>\n", text_string(&curve));
}
