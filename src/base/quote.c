#include "base/quote.h"

#include "base/unicode.h"

#include <string.h>

char *quote_for_shell(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=.,:/@%";
    if (*word && !word[strspn(word, plain)])
        return string_copy(word);
    AUTO_TEXT struct text out = {0};
    for (; *word; word++)
        text_add_bytes(&out, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    AUTO_FREE char *printable = unicode_printable(text_string(&out));
    return string_format("'%s'", printable);
}
