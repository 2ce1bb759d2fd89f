#include "ledger/job-mapping.h"

#include <sys/stat.h>
#include <unistd.h>

static void text_free(gpointer text)
{
    g_string_free(text, TRUE);
}

/* DCGM numbers GPUs as NVML does, and a MIG instance is "GPU.GPU-INSTANCE". */
static char *name_file(const GfLedger *ledger, const GfGpu *gpu)
{
    const GfCard *card =
        gf_cards_find(ledger->state->cards, gpu->parent ? gpu->parent : gpu->device);
    if (!card || card->gpu->vendor != GF_VENDOR_NVIDIA || card->gpu->nvml_index == GF_UNKNOWN)
        return NULL;
    if (gpu->parent)
        return g_strdup_printf("%" PRId64 ".%" PRId64, card->gpu->nvml_index, gpu->gpu_instance);
    return g_strdup_printf("%" PRId64, card->gpu->nvml_index);
}

static void add_job(GHashTable *mapping, const GfLedger *ledger, const GfEntry *entry)
{
    /*
     * Two compute instances may be of one GPU instance, and a second line would be a second series.
     */
    g_autoptr(GPtrArray) names = gf_strings_new();
    GF_FOREACH (const GfCard, card, entry->cards) {
        g_autofree char *name = name_file(ledger, card->gpu);
        if (name)
            gf_strings_add_once(names, name);
    }
    GF_FOREACH (const char, name, names) {
        if (!g_hash_table_contains(mapping, name))
            g_hash_table_insert(mapping, g_strdup(name), g_string_new(NULL));
        g_string_append_printf(g_hash_table_lookup(mapping, name), "%" PRId64 "\n", entry->job);
    }
}

GHashTable *gf_job_mapping_new(const GfLedger *ledger)
{
    GHashTable *mapping = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, text_free);
    GF_FOREACH (const GfEntry, entry, ledger->entries)
        if (!gf_entry_has_ended(entry))
            add_job(mapping, ledger, entry);
    return mapping;
}

/* A file is emptied and never removed: one that vanishes under the exporter fails its scrape. */
static void write_file(const char *name, const GString *jobs)
{
    const char *text = jobs ? jobs->str : "";
    g_autofree char *path = g_build_filename(GF_JOB_MAPPING_FOLDER, name, NULL), *present = NULL;
    if (g_file_get_contents(path, &present, NULL, NULL) && g_str_equal(present, text))
        return;
    /* On a full disk, no job is better than the former one. */
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL) &&
        truncate(path, 0) != 0)
        (void)unlink(path);
}

void gf_job_mapping_write(GHashTable *mapping)
{
    mode_t mask = umask(0022);
    (void)mkdir(GF_JOB_MAPPING_FOLDER, 0755);
    g_autoptr(GPtrArray) names = gf_strings_new();
    g_autoptr(GDir) folder = g_dir_open(GF_JOB_MAPPING_FOLDER, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_autoptr(GList) wanted = mapping ? g_hash_table_get_keys(mapping) : NULL;
    for (const GList *name = wanted; name; name = name->next)
        gf_strings_add_once(names, name->data);
    GF_FOREACH (const char, name, names)
        write_file(name, mapping ? g_hash_table_lookup(mapping, name) : NULL);
    umask(mask);
}
