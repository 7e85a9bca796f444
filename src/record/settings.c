// The value is each number in decimal and followed by a colon, then the folder.
#include "record/settings.h"

#include "record/words.h"

static const size_t number_offsets[] = {
    offsetof(struct settings, rate_hz),
    offsetof(struct settings, from_ns),
    offsetof(struct settings, to_ns),
};
enum { NUMBER_COUNT = sizeof number_offsets / sizeof *number_offsets };

void settings_format(const struct settings *settings, char out[SETTINGS_TEXT_BYTES])
{
    struct words words = words_over(out, SETTINGS_TEXT_BYTES);
    for (size_t i = 0; i < NUMBER_COUNT; i++) {
        words_add_number(&words, *(const uint64_t *)((const char *)settings + number_offsets[i]));
        words_add(&words, ":");
    }
    words_add(&words, settings->folder);
}

bool settings_parse(const char *text, struct settings *out)
{
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        if (!words_read_number(&text, (uint64_t *)((char *)out + number_offsets[i])) ||
            *text++ != ':')
            return false;
    struct words folder = words_over(out->folder, sizeof out->folder);
    words_add(&folder, text);
    return *text == '/' && !folder.is_cut;
}
