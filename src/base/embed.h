// Builds a file of the source tree into the program, as a string.
#pragma once

// EMBED(schema_sql, "store/schema.sql"); at file scope declares `const char schema_sql[]`.
#define EMBED(name, path)                         \
    __asm__(".pushsection .rodata\n" #name ":\n"  \
            ".incbin \"" EMBED_FOLDER path "\"\n" \
            ".byte 0\n"                           \
            ".popsection");                       \
    extern const char(name)[] __attribute__((visibility("hidden")))
