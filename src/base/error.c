#include "base/error.h"

#include <errno.h>
#include <string.h>

#define ADD_ARGUMENTS(text, format)         \
    do {                                    \
        va_list arguments;                  \
        va_start(arguments, format);        \
        text_addv(text, format, arguments); \
        va_end(arguments);                  \
    } while (0)

static struct error *error_of(struct text *message)
{
    struct error *error = memory_zeroed(1, sizeof *error);
    error->message = text_take(message);
    return error;
}

void error_destroy(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}

struct error *error_new(const char *format, ...)
{
    struct text message = {0};
    ADD_ARGUMENTS(&message, format);
    return error_of(&message);
}

struct error *error_errno(const char *format, ...)
{
    int cause = errno;
    struct text message = {0};
    ADD_ARGUMENTS(&message, format);
    text_addf(&message, ": %s", strerror(cause));
    return error_of(&message);
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
    if (!cause)
        return NULL;
    struct text message = {0};
    ADD_ARGUMENTS(&message, format);
    text_addf(&message, ": %s", cause->message);
    error_destroy(cause);
    return error_of(&message);
}

struct error *error_remedy(struct error *cause, const char *format, ...)
{
    if (!cause)
        return NULL;
    struct text message = {0};
    text_addf(&message, "%s. ", cause->message);
    ADD_ARGUMENTS(&message, format);
    error_destroy(cause);
    return error_of(&message);
}
