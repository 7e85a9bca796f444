// Relies on streams that are not plain files: its own functions, memory, wide characters, mappings, reopened and failing ones.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#define _GNU_SOURCE
#include <errno.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "guest.h"

// A stream that writes to another, so that stdio is entered from within stdio.
static ssize_t forward(void *inner, const char *bytes, size_t size)
{
    return fwrite(bytes, 1, size, inner) == size && !fflush(inner) ? (ssize_t)size : 0;
}

static void expect_file(const char *mode, const char *expected)
{
    char text[64] = "";
    FILE *file = fopen("data", mode);
    check(file && fread(text, 1, sizeof text - 1, file) == strlen(expected) && feof(file),
          "a file has the wrong length");
    check(!strcmp(text, expected) && ftell(file) == (long)strlen(expected) && !fclose(file),
          "a file has the wrong contents");
}

static void own_and_memory(void)
{
    char *grown, fixed[] = "12 34";
    size_t size;
    int first, second;
    FILE *inner = fopen("data", "w"),
         *outer = fopencookie(inner, "w", (cookie_io_functions_t){.write = forward});
    check(fputs("through", outer) >= 0 && !fclose(outer) && !fclose(inner),
          "a cookie stream failed");
    expect_file("rm", "through");
    FILE *in = fmemopen(fixed, 5, "r"), *out = open_memstream(&grown, &size);
    check(fscanf(in, "%d %d", &first, &second) == 2 && fprintf(out, "%d", first + second) == 2,
          "a memory stream failed");
    check(!fclose(in) && !fclose(out) && !strcmp(grown, "46"),
          "a memory stream holds the wrong text");
    free(grown);
}

static void wide_and_reopened(void)
{
    wchar_t line[16];
    FILE *file = fopen("data", "w+");
    check(file && fwprintf(file, L"\u00e5%d", 7) == 2 && !fseek(file, 0, SEEK_SET),
          "a wide write failed");
    check(fgetws(line, 16, file) && !wcscmp(line, L"\u00e57"), "a wide read failed");
    check(freopen("data", "a", file) == file && fputs("!", file) >= 0 && ftell(file) == 4,
          "a reopened stream failed");
    check(freopen(NULL, "r", file) == file && fgetc(file) == 0xc3,
          "changing a stream's mode failed");
    check(freopen("/dev/full", "w", file) == file && fputs("x", file) >= 0, "freopen failed");
    check(fflush(file) == EOF && errno == ENOSPC && ferror(file), "a full device was not reported");
    fclose(file);
    expect_file("rce", "\u00e57!");
}

int main(void)
{
    check(setlocale(LC_ALL, "C.UTF-8") != NULL, "there is no UTF-8 locale");
    for (int round = 0; round < 40; round++) {
        own_and_memory();
        wide_and_reopened();
        check(freopen("/dev/zero", "r", stdin) && getchar() == 0,
              "reopening standard input failed");
        burn(10);
    }
    check(wprintf(L"ok\n") == 3, "standard output was already a byte stream");
}
