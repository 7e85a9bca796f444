#include "base/embed.h"
#include "explorer/explorer.h"

EMBED_FILE(viewer_js, VIEWER_FOLDER "viewer.js");
EMBED_FILE(viewer_css, VIEWER_FOLDER "viewer.css");

const char *const explorer_script = viewer_js;
const char *const explorer_style = viewer_css;
