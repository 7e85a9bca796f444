// Builds a file into the program, as a string.
#pragma once

// EMBED(schema_sql, "store/schema.sql"); at file scope declares `const char schema_sql[]`.
#define EMBED(name, path) EMBED_FILE(name, EMBED_FOLDER path)

// The same for a file outside src/, by its whole path.
#define EMBED_FILE(name, path)                   \
    __asm__(".pushsection .rodata\n" #name ":\n" \
            ".incbin \"" path "\"\n"             \
            ".byte 0\n"                          \
            ".popsection");                      \
    extern const char(name)[] __attribute__((visibility("hidden")))
