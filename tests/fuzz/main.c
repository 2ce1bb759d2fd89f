/*
 * One libFuzzer program for all targets. scripts/fuzz names the target and a folder for its files.
 */
#include "fuzz.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    void (*run)(const GString *input);
} Target;

static const Target targets[] = {
    {"hostlist", fuzz_hostlist},
    {"values", fuzz_values},
    {"text", fuzz_text},
    {"cgroup", fuzz_cgroup},
    {"config", fuzz_config},
    {"scontrol", fuzz_scontrol},
    {"snapshot", fuzz_snapshot},
    {"settings", fuzz_settings},
    {"machine", fuzz_machine},
    {"plugstack", fuzz_plugstack},
    {"plugin", fuzz_plugin},
    {"ledger", fuzz_ledger},
    {"setup", fuzz_setup},
    {"outputs", fuzz_outputs},
    {"commands", fuzz_commands},
    {"sacct", fuzz_sacct},
    {"sbatch", fuzz_sbatch},
    {"request", fuzz_request},
    {"docker-request", fuzz_docker_request},
    {"docker-answer", fuzz_docker_answer},
    {"oci-spec", fuzz_oci_spec},
    {"image-archive", fuzz_image_archive},
};

static const Target *target;

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

char *fuzz_section(const GString *input, const char *name)
{
    g_autofree char *heading = g_strdup_printf("==> %s <==\n", name);
    const char *start = strstr(input->str, heading);
    if (!start)
        return NULL;
    start += strlen(heading);
    const char *end = strstr(start, "\n==> ");
    return end ? g_strndup(start, (gsize)(end - start)) : g_strdup(start);
}

const char *fuzz_folder(void)
{
    return g_getenv("GPUFENCE_FUZZ_FOLDER");
}

char *fuzz_put_bytes(const char *name, const GString *bytes)
{
    char *path = g_build_filename(fuzz_folder(), name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    (void)remove(path);
    g_assert_true(!bytes || g_file_set_contents_full(path, bytes->str, (gssize)bytes->len,
                                                     G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

char *fuzz_put_file(const char *name, const char *text)
{
    g_autoptr(GString) bytes = text ? g_string_new(text) : NULL;
    return fuzz_put_bytes(name, bytes);
}

void fuzz_assert_storable(const GfRecordType *type, gconstpointer record)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) stored = gf_record_to_json(type, record);
    gpointer read = gf_record_from_json(type, stored, &error);
    g_assert_no_error(error);
    g_autoptr(json_t) again = gf_record_to_json(type, read);
    g_assert_true(json_equal(stored, again));
    gf_record_free(type, read);
}

/* With no target named, it lists them. */
int LLVMFuzzerInitialize(G_GNUC_UNUSED int *count, G_GNUC_UNUSED char ***arguments)
{
    const char *name = g_getenv("GPUFENCE_FUZZ_TARGET");
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    for (target = targets; target < targets + G_N_ELEMENTS(targets); target++) {
        if (!name)
            puts(target->name);
        else if (g_str_equal(name, target->name) && fuzz_folder())
            return 0;
    }
    if (name)
        g_printerr("there is no target %s, or GPUFENCE_FUZZ_FOLDER is not set\n", name);
    exit(name ? EXIT_FAILURE : EXIT_SUCCESS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A GString's own buffer has room to spare, which would hide a read past the end. */
    g_autofree char *text = g_malloc0(size + 1);
    memcpy(text, data, size);
    target->run(&(GString){text, size, size + 1});
    return 0;
}
