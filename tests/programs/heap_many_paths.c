// Allocates once from each of 2^16 call paths on either of two lines, and keeps it all.
#include <stdlib.h>
#include <string.h>

static void *volatile kept;
static const char *volatile word = "word";

static void descend(int depth)
{
    if (!depth) {
        kept = malloc(3);    // holds 196608
        kept = strdup(word); // holds 327680
        return;
    }
    descend(depth - 1);
    descend(depth - 1);
}

int main(void)
{
    descend(16);
    return 0;
}
