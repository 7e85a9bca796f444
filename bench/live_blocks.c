// live_blocks COUNT SIZE: holds that many blocks, then prints its status for the peak of its
// resident memory.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    void *volatile last = NULL;
    for (long count = atol(argv[1]); count > 0; count--) {
        void **block = malloc(atol(argv[2]));
        if (!block)
            return 1;
        *block = last;
        last = block;
    }
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        fputs(line, stdout);
    return 0;
}
