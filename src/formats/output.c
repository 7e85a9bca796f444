#include "formats/output.h"

#include "base/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static int open_descriptor(struct output *output, const char *path)
{
    if (!path)
        return dup(STDOUT_FILENO);
    struct stat status;
    bool is_there = stat(path, &status) == 0;
    if (is_there && !S_ISREG(status.st_mode))
        return open(path, O_WRONLY | O_CLOEXEC);
    // A link stays, and what it leads to is replaced.
    char *target = realpath(path, NULL);
    output->path = target ? target : string_copy(path);
    if (target && access(target, W_OK) != 0)
        return -1;
    AUTO_FREE char *partial = string_format("%s.partial-%d", output->path, getpid());
    // What was private stays so.
    mode_t mode = is_there ? status.st_mode & ACCESSPERMS : DEFFILEMODE;
    int descriptor = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor >= 0)
        output->partial_path = TAKE(partial);
    return descriptor;
}

static struct error *failure_of(const struct output *output)
{
    return error_errno("cannot write %s", output->name);
}

struct error *output_open(struct output *output, const char *path)
{
    output->name = path ? path : "to standard output";
    if (!path && isatty(STDOUT_FILENO))
        return error_new("an export is not for reading in a terminal. Name a file with -o");
    int descriptor = open_descriptor(output, path);
    if (descriptor < 0)
        return failure_of(output);
    output->is_gzipped |= path && path_has_suffix(path, ".gz");
    // The fastest level, or with T none at all.
    output->file = gzdopen(descriptor, output->is_gzipped ? "wb1" : "wbT");
    if (!output->file)
        memory_ran_out();
    return NULL;
}

static void write_out(struct output *output, const void *bytes, size_t length)
{
    if (!output->error && gzfwrite(bytes, 1, length, output->file) != length)
        output->error = failure_of(output);
    output->flushed_bytes += length;
}

void output_overflow(struct output *output, const void *bytes, size_t length)
{
    write_out(output, output->buffer, output->length);
    write_out(output, bytes, length);
    output->length = 0;
}

void output_unsigned(struct output *output, uint64_t number)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    output_bytes(output, first, digits + sizeof digits - first);
}

void output_format(struct output *output, const char *format, ...)
{
    AUTO_TEXT struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&text, format, arguments);
    va_end(arguments);
    output_bytes(output, text_string(&text), text.length);
}

struct error *output_finish(struct output *output)
{
    output_overflow(output, "", 0);
    TRY(TAKE(output->error));
    if (gzclose(TAKE(output->file)) != Z_OK ||
        (output->partial_path && rename(output->partial_path, output->path) != 0))
        return failure_of(output);
    free(TAKE(output->partial_path));
    return NULL;
}

void output_deinit(struct output *output)
{
    if (output->file)
        gzclose(output->file);
    if (output->partial_path)
        unlink(output->partial_path);
    free(output->partial_path);
    free(output->path);
    error_destroy(output->error);
}
