// An ELF file, mapped for reading. A zeroed struct is a file that is not open.
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <sys/stat.h>

struct elf_file {
    Elf *elf;
    int descriptor; // Or -1.
    struct stat status;
    void *image; // The bytes of a file that has no path.
};

// Both give false, and leave the file zeroed, if there is no ELF file to be read.
bool elf_file_open(struct elf_file *file, const char *path);
bool elf_file_open_own_vdso(struct elf_file *file);
void elf_file_close(struct elf_file *file);
// The contents stay readable. A job may have more libraries than a process may have descriptors.
void elf_file_drop_descriptor(struct elf_file *file);

bool elf_file_has_build_id(const struct elf_file *file, const void *build_id, size_t length);
// The section with this name, if the file holds its contents; or NULL.
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
bool elf_file_has_section(const struct elf_file *file, const char *name);
bool elf_file_has_dwarf(const struct elf_file *file);
// The code at an address, or NULL. Cuts `length` to what the file has there.
const uint8_t *elf_file_code(const struct elf_file *file, uint64_t address, size_t *length);
