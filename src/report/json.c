// One JSON object, as docs/json.md describes it.
#include "base/numbering.h"
#include "base/unicode.h"
#include "report/renderers.h"

#include <jansson.h>

enum { JSON_SCHEMA = 1 };

// Stacks have most of their frames in common, so each frame is built once.
struct frames {
    struct numbering addresses;
    json_t *objects;
};

static json_t *string_of(const char *bytes)
{
    AUTO_FREE char *valid = unicode_valid(bytes);
    return json_string(valid);
}

static json_t *object_of_frame(struct frames *frames, const struct frame *frame)
{
    size_t number = numbering_add(&frames->addresses, &frame, sizeof frame);
    if (number == json_array_size(frames->objects))
        json_array_append_new(
            frames->objects, json_pack("{so so so}", "function", string_of(frame->function), "file",
                                       frame->file ? string_of(frame->file) : json_null(), "line",
                                       frame->file ? json_integer(frame->line) : json_null()));
    return json_array_get(frames->objects, number);
}

static json_t *array_of_stack(struct frames *frames, const struct frame *frame)
{
    json_t *array = json_array();
    for (; frame; frame = frame->caller)
        json_array_append(array, object_of_frame(frames, frame));
    return array;
}

static json_t *array_of_words(char *const *words)
{
    json_t *array = json_array();
    for (; *words; words++)
        json_array_append_new(array, string_of(*words));
    return array;
}

static json_t *object_of_split(const struct split *split)
{
    json_t *object = json_object();
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        json_object_set_new(object, activities[i].key, json_real(split->seconds[i]));
    return object;
}

static json_t *value_of_cell(struct frames *frames, enum unit unit, union cell cell)
{
    if (unit == UNIT_STACK)
        return array_of_stack(frames, cell.stack);
    if (!cell_is_known(unit, cell))
        return json_null();
    switch (unit) {
    case UNIT_COUNT:
    case UNIT_INDEX:
    case UNIT_BYTES:
    case UNIT_ROUGH_COUNT:
    case UNIT_ROUGH_BYTES:
        return json_integer(llround(cell.number));
    case UNIT_FLAG:
        return json_boolean(cell.number);
    case UNIT_WORDS:
        return array_of_words(cell.words);
    case UNIT_SPLIT:
        return object_of_split(cell.split);
    default:
        return unit_is_number(unit) ? json_real(cell.number) : string_of(cell.text);
    }
}

static json_t *object_of_row(struct frames *frames, const struct section *section, size_t row)
{
    json_t *object = json_object();
    const union cell *cell = section_row(section, row);
    for (const struct column *column = section->form.columns; column->unit; column++, cell++)
        if (column->key && (cell_is_known(column->unit, *cell) || column->flags & KEEPS_NULL))
            json_object_set_new(object, column->key, value_of_cell(frames, column->unit, *cell));
    return object;
}

static json_t *value_of_section(struct frames *frames, const struct section *section, size_t top)
{
    if (section->form.layout == LAYOUT_SPLIT)
        return object_of_split(section_row(section, 0)->split);
    if (section->form.layout == LAYOUT_RECORD)
        return object_of_row(frames, section, 0);
    json_t *array = json_array();
    for (size_t row = 0; row < section_rows_within(section, top); row++)
        json_array_append_new(array, object_of_row(frames, section, row));
    return array;
}

static void set_nested(json_t *object, const char *key, json_t *value)
{
    for (const char *dot; (dot = strchr(key, '.')); key = dot + 1) {
        AUTO_FREE char *outer = string_format("%.*s", (int)(dot - key), key);
        if (!json_object_get(object, outer))
            json_object_set_new(object, outer, json_object());
        object = json_object_get(object, outer);
    }
    // Several records may fill one object.
    if (json_object_update(json_object_get(object, key), value) != 0)
        json_object_set(object, key, value);
    json_decref(value);
}

static int add_to_text(const char *bytes, size_t length, void *out)
{
    text_add_bytes(out, bytes, length);
    return 0;
}

void render_json(const struct document *document, const struct report_options *options,
                 struct text *out)
{
    struct frames frames = {.objects = json_array()};
    json_t *root = json_pack("{si}", "schema", JSON_SCHEMA);
    if (*document->ranks)
        json_object_set_new(root, "verdict", string_of(document->verdict));
    VECTOR_EACH (section, &document->sections)
        if ((*section)->form.key)
            set_nested(root, (*section)->form.key,
                       value_of_section(&frames, *section, options->top));
    // Only ASCII, so that no control character of any range reaches a terminal.
    json_dump_callback(root, add_to_text, out,
                       JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    text_add(out, "\n");
    json_decref(root);
    json_decref(frames.objects);
    numbering_deinit(&frames.addresses);
}
