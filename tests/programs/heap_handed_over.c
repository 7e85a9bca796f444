// Leaves memory that libraries allocated. Only that of a line that ends in "leaks" is its own.
#include <assay.h>
#include <glob.h>
#include <locale.h>
#include <pwd.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void *volatile kept;

static int compare(const void *left, const void *right)
{
    return left != right;
}

int main(void)
{
    setlocale(LC_ALL, "C.UTF-8");
    setenv("NAME", "value", 1);
    kept = getpwuid(0);
    printf("%d\n", localtime(&(time_t){0})->tm_year);

    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    fputs("text", stream);
    fclose(stream); // leaks
    void *root = NULL;
    tsearch(text, &root, compare);     // leaks
    glob("/*", 0, NULL, &(glob_t){0}); // leaks

    assay_region_begin("loop");
#pragma omp parallel num_threads(2)
    kept = malloc(100); // leaks
    assay_region_end("loop");
    return 0;
}
