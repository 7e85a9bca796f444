// Errors are values: a function that can fail returns NULL, or an error that the caller owns.
// A message names the thing, the cause and the remedy.
#pragma once

#include "base/text.h"

#define AUTO_ERROR AUTO(error_release)

// Returns from the calling function if the expression gives an error.
#define TRY(expression)                      \
    do {                                     \
        struct error *tried_ = (expression); \
        if (tried_)                          \
            return tried_;                   \
    } while (0)

struct error {
    char *message;
};

PRINTF_LIKE(1) __attribute__((returns_nonnull)) struct error *error_new(const char *format, ...);
// "FORMAT: what errno says".
PRINTF_LIKE(1) __attribute__((returns_nonnull)) struct error *error_errno(const char *format, ...);
// "FORMAT: the cause". Takes the cause over; gives NULL if there is none.
PRINTF_LIKE(2) struct error *error_wrap(struct error *cause, const char *format, ...);
// "The cause. FORMAT". Takes the cause over; gives NULL if there is none.
PRINTF_LIKE(2) struct error *error_remedy(struct error *cause, const char *format, ...);
// Accepts NULL.
void error_destroy(struct error *error);

static inline void error_release(struct error **error)
{
    error_destroy(*error);
}
