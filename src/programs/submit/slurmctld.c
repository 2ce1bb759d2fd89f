#include "programs/submit/slurmctld.h"

#include "base/base.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static int add_library(struct dl_phdr_info *library, G_GNUC_UNUSED size_t size, void *names)
{
    if (*library->dlpi_name)
        g_ptr_array_add(names, g_strdup(library->dlpi_name));
    return 0;
}

/* 0 unless the library is a plugin of a kind that Slurm holds to its very release. */
static uint32_t read_release(const char *name)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return 0;
    const char *type = dlsym(library, "plugin_type");
    const uint32_t *version = dlsym(library, "plugin_version");
    uint32_t release =
        type && version && strchr(type, '/') && !dlsym(library, "gf_fails_open") ? *version : 0;
    dlclose(library);
    return release;
}

/* No symbol of Slurm's gives it, but slurmctld loads its own plugins before any submit plugin. */
uint32_t gf_slurmctld_release(void)
{
    g_autoptr(GPtrArray) names = gf_strings_new();
    dl_iterate_phdr(add_library, names);
    GF_FOREACH (const char, name, names) {
        uint32_t release = read_release(name);
        if (release)
            return release;
    }
    return 0;
}

int gf_slurmctld_count_nodes(void)
{
    if (!&node_record_table_ptr || !&node_record_count)
        return -1;
    int count = 0;
    for (int i = 0; i < node_record_count; i++)
        count += node_record_table_ptr[i] != NULL;
    return count;
}
