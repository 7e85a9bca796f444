// Two OpenMP threads touch 8192 pages of one block between them.
#include <stdlib.h>
#include <sys/prctl.h>

enum { BYTES = 8192 * 4096 };

int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    char *block = malloc(BYTES);
#pragma omp parallel for num_threads(2)
    for (size_t i = 0; i < BYTES; i += 64)
        ((volatile char *)block)[i] = 1;
    free(block);
}
