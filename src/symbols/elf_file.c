#include "symbols/elf_file.h"

#include "base/memory.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <unistd.h>

static bool keep_if_elf(struct elf_file *file)
{
    if (elf_kind(file->elf) == ELF_K_ELF)
        return true;
    elf_file_close(file);
    return false;
}

bool elf_file_open(struct elf_file *file, const char *path)
{
    elf_version(EV_CURRENT);
    // Without O_NONBLOCK, opening a FIFO would wait for a writer.
    *file = (struct elf_file){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (!fstat(file->descriptor, &file->status) && S_ISREG(file->status.st_mode))
        file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
    if (!file->elf && file->descriptor >= 0)
        close(file->descriptor);
    return keep_if_elf(file);
}

bool elf_file_open_own_vdso(struct elf_file *file)
{
    elf_version(EV_CURRENT);
    *file = (struct elf_file){.descriptor = -1};
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (header) {
        size_t length = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
        file->image = memcpy(memory_zeroed(length, 1), header, length);
        file->elf = elf_memory(file->image, length);
    }
    return keep_if_elf(file);
}

void elf_file_close(struct elf_file *file)
{
    if (file->elf && file->descriptor >= 0)
        close(file->descriptor);
    elf_end(file->elf);
    free(file->image);
    *file = (struct elf_file){0};
}

void elf_file_drop_descriptor(struct elf_file *file)
{
    if (file->elf && file->descriptor >= 0 && !elf_cntl(file->elf, ELF_C_FDREAD)) {
        close(file->descriptor);
        file->descriptor = -1;
    }
}

bool elf_file_has_build_id(const struct elf_file *file, const void *build_id, size_t length)
{
    const void *own;
    // Records keep only the start of a very long id.
    return length && dwelf_elf_gnu_build_id(file->elf, &own) >= (ssize_t)length &&
           memcmp(own, build_id, length) == 0;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (!file->elf || elf_getshdrstrndx(file->elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *own_name = elf_strptr(file->elf, names, header->sh_name);
        if (own_name && strcmp(own_name, name) == 0)
            return section;
    }
    return NULL;
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    return elf_file_section(file, name, &header);
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    return elf_file_has_section(file, ".debug_info") || elf_file_has_section(file, ".zdebug_info");
}

const uint8_t *elf_file_code(const struct elf_file *file, uint64_t address, size_t *length)
{
    size_t file_bytes = 0;
    const uint8_t *image = (const uint8_t *)elf_rawfile(file->elf, &file_bytes);
    GElf_Phdr segment;
    for (int i = 0; image && gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t within = address - segment.p_vaddr, offset = segment.p_offset + within;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && within < segment.p_filesz &&
            offset < file_bytes) {
            *length = MIN(*length, MIN(segment.p_filesz - within, file_bytes - offset));
            return image + offset;
        }
    }
    *length = 0;
    return NULL;
}
