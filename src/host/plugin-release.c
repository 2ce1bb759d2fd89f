#include "host/plugin-release.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#define MAX_NAME_SIZE 32

typedef ElfW(Ehdr) Header;
typedef ElfW(Shdr) Section;
typedef ElfW(Sym) Symbol;

static gboolean read_at(int file, guint64 offset, void *into, size_t size)
{
    return pread(file, into, size, (off_t)offset) == (ssize_t)size;
}

static gboolean read_section(int file, const Header *header, guint index, Section *section)
{
    return index < header->e_shnum &&
           read_at(file, header->e_shoff + index * sizeof *section, section, sizeof *section);
}

static gboolean find_symbol(int file, const Header *header, const char *wanted, Symbol *symbol)
{
    Section table = {0}, names;
    for (guint i = 0; table.sh_type != SHT_DYNSYM; i++)
        if (!read_section(file, header, i, &table))
            return FALSE;
    if (!read_section(file, header, table.sh_link, &names))
        return FALSE;
    for (guint64 at = 0;
         at < table.sh_size && read_at(file, table.sh_offset + at, symbol, sizeof *symbol);
         at += sizeof *symbol) {
        char name[MAX_NAME_SIZE];
        if (read_at(file, names.sh_offset + symbol->st_name, name, strlen(wanted) + 1) &&
            memcmp(name, wanted, strlen(wanted) + 1) == 0)
            return symbol->st_shndx != SHN_UNDEF;
    }
    return FALSE;
}

/* Reads the initial value of an exported variable. */
static gboolean read_variable(const char *path, const char *name, void *value, size_t size)
{
    GF_AUTOCLOSE int file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    Header header;
    Symbol symbol;
    Section home;
    return file >= 0 && read_at(file, 0, &header, sizeof header) &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_shentsize == sizeof home &&
           find_symbol(file, &header, name, &symbol) &&
           read_section(file, &header, symbol.st_shndx, &home) &&
           read_at(file, home.sh_offset + symbol.st_value - home.sh_addr, value, size);
}

gboolean gf_plugin_fails_open(const char *path)
{
    char value;
    return read_variable(path, "gf_fails_open", &value, sizeof value) && value;
}

GfRelease gf_plugin_release(const char *path)
{
    guint32 version;
    if (!read_variable(path, "plugin_version", &version, sizeof version))
        return GF_RELEASE_UNKNOWN;
    return GF_RELEASE(version >> 16 & 0xff, version >> 8 & 0xff, version & 0xff);
}
