#include "formats/formats.h"

const struct format formats[] = {
    {"otf2", "a trace for Vampir and Scalasca; PATH is a folder, or NAME.otf2", otf2_write},
    {"perfetto", "a trace for ui.perfetto.dev, as JSON; gzipped if PATH ends in .gz",
     perfetto_write},
    {0},
};
