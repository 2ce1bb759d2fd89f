/* The files that `setup` edits. Wiring twice changes nothing more, and unwiring restores them. */
#include "collect/collect.h"
#include "conf/settings-file.h"
#include "fuzz.h"
#include "setup/record.h"

#include <string.h>

static const char *const names[] = {
    "etc/slurm/slurm.conf",   "etc/slurm/gres.conf",        "etc/slurm/plugstack.conf",
    "etc/docker/daemon.json", "etc/gpufence/gpufence.conf", "etc/slurm/cgroup.conf",
};

/* The linker puts these in place of the searches for gpufence's own parts. */
char *__wrap_gf_program_find(const char *name);
char *__wrap_gf_program_find_plugin(const char *name);
char *__wrap_gf_plugins_misfit(void);

char *__wrap_gf_program_find(const char *name)
{
    return g_strconcat("/nowhere/gpufence/", name, NULL);
}

char *__wrap_gf_program_find_plugin(const char *name)
{
    return __wrap_gf_program_find(name);
}

char *__wrap_gf_plugins_misfit(void)
{
    return NULL;
}

/* Returns the number of files that it has changed, or GF_UNKNOWN if it refuses. */
static int set_up(GfSetupLevel level)
{
    g_autoptr(GPtrArray) snapshots = gf_collect(&(GfCollectOptions){.root = fuzz_folder()}, NULL);
    GfSnapshot *snapshot = snapshots->pdata[0];
    snapshot->settings = gf_settings_read_usual(fuzz_folder(), NULL);
    GfSetupChoice choice = {.level = level, .root = fuzz_folder(), .docker = TRUE};
    g_autoptr(GfPlan) plan = snapshot->settings ? gf_plan_make(&choice, snapshot, NULL) : NULL;
    if (!plan)
        return GF_UNKNOWN;
    g_autoptr(GString) out = g_string_new(NULL);
    gf_plan_text(out, plan, FALSE, NULL);
    int changed = 0;
    GF_FOREACH (const GfDraft, draft, plan->drafts) {
        if (!gf_draft_is_changed(draft))
            continue;
        g_free(fuzz_put_file(gf_plan_name(plan, draft), draft->source->text));
        changed++;
    }
    return changed;
}

static void undo_foreign_history(const GString *input)
{
    g_autofree char *text = fuzz_section(input, "history");
    g_autoptr(GfSetupRecord) record = gf_setup_record_parse(text, NULL);
    g_autoptr(GfSource) source = gf_source_of_text(input->str);
    if (record)
        GF_FOREACH (const GfChange, change, record->changes)
            gf_change_undo(change, &(GfDraft){.source = source});
}

void fuzz_setup(const GString *input)
{
    undo_foreign_history(input);
    /* With no name that starts with a dot, no path leads out of the folder. */
    for (const char *dot = strchr(input->str, '.'); dot; dot = strchr(dot + 1, '.'))
        if (dot == input->str || !g_ascii_isalnum(dot[-1]))
            return;

    gboolean is_stock = TRUE;
    g_autoptr(GPtrArray) texts = gf_strings_new();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        char *text = fuzz_section(input, names[i]);
        g_ptr_array_add(texts, text);
        g_free(fuzz_put_file(names[i], text));
        is_stock &= !text || !(strstr(text, "gpufence") || strstr(text, "engine"));
    }
    g_free(fuzz_put_file(GF_SETUP_RECORD_PATH, NULL));
    g_free(fuzz_put_file("usr/lib64/slurm/gpu_generic.so", ""));
    if (set_up(GF_LEVEL_ENFORCE) == GF_UNKNOWN)
        return;
    g_assert_cmpint(set_up(GF_LEVEL_ENFORCE), ==, 0);
    g_assert_cmpint(set_up(GF_LEVEL_LOOK), >, 0);
    for (size_t i = 0; is_stock && i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(fuzz_folder(), names[i], NULL), *text = NULL;
        g_file_get_contents(path, &text, NULL, NULL);
        g_assert_cmpstr(text, ==, texts->pdata[i]);
    }
}
