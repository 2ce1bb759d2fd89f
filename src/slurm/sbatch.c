#include "slurm/sbatch.h"

#include "base/text.h"
#include "host/file.h"
#include "slurm/sbatch-options.h"

#include <string.h>

/* Slurm's own default limits. */
#define MAX_SCRIPT_BYTES (4 << 20)
#define MAX_COMPONENTS 128

#define DIRECTIVE "#SBATCH"

/* The options of one component. NULL past the limit. */
static GHashTable *part_at(GPtrArray *parts, guint position, GError **error)
{
    if (position >= MAX_COMPONENTS) {
        gf_fail(error, "a job has at most %d components", MAX_COMPONENTS);
        return NULL;
    }
    while (parts->len <= position)
        g_ptr_array_add(parts, gf_sbatch_options_new());
    return parts->pdata[position];
}

/* Sets `script` to the word after the options, or NULL. A colon starts the next component. */
static gboolean read_command_line(GPtrArray *parts, char **words, const char **script,
                                  GError **error)
{
    for (guint position = 0;; position++, words++) {
        GHashTable *options = part_at(parts, position, error);
        int used = options ? gf_sbatch_options_add(options, words, error) : -1;
        if (used < 0)
            return FALSE;
        words += used;
        if (g_strcmp0(*words, ":") != 0) {
            *script = *words;
            return TRUE;
        }
    }
}

static gboolean read_directive(GPtrArray *parts, guint *position, char *text, GError **error)
{
    g_auto(GStrv) words = NULL;
    if (!*g_strstrip(text) || *text == '#')
        return TRUE;
    if (!g_shell_parse_argv(text, NULL, &words, error))
        return FALSE;
    if (gf_text_list_has("hetjob,packjob", words[0]))
        return part_at(parts, ++*position, error) != NULL;
    int used = gf_sbatch_options_add(part_at(parts, *position, NULL), words, error);
    g_autofree char *stray = used >= 0 && words[used] ? gf_text_clip(words[used]) : NULL;
    return used >= 0 && (!stray || gf_fail(error, "%s is not an option", stray));
}

/* sbatch reads directives up to the first line that is neither blank nor a comment. */
static gboolean read_script(GPtrArray *parts, const char *path, GError **error)
{
    g_autofree char *text = gf_file_read(path, MAX_SCRIPT_BYTES, error);
    if (!text)
        return FALSE;
    if (!g_str_has_prefix(text, "#!"))
        return gf_fail(error, "sbatch refuses a script that does not start with #!%s",
                       gf_text_skip_mark(text) == text ? "" : ", as this has a byte order mark");
    if (strchr(text, '\r'))
        return gf_fail(error, "sbatch refuses a script with DOS line ends");

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (guint i = 0, position = 0; lines[i]; i++) {
        char first = lines[i][strspn(lines[i], " \t")];
        if (first && first != '#')
            break;
        if (g_str_has_prefix(lines[i], DIRECTIVE) &&
            !read_directive(parts, &position, lines[i] + strlen(DIRECTIVE), error)) {
            g_prefix_error(error, "line %u: ", i + 1);
            return FALSE;
        }
    }
    return TRUE;
}

static GPtrArray *parts_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
}

/* The command line overrides the environment, and that overrides the script. */
static GPtrArray *gather(char **arguments, GError **error)
{
    g_autoptr(GPtrArray) typed = parts_new();
    g_autoptr(GPtrArray) parts = parts_new();
    const char *script = NULL;
    if (!read_command_line(typed, arguments, &script, error))
        return NULL;
    if (script && !read_script(parts, script, error)) {
        g_prefix_error(error, "%s: ", script);
        return NULL;
    }
    part_at(parts, typed->len - 1, NULL);
    GF_FOREACH (GHashTable, options, parts)
        gf_sbatch_options_add_environment(options);
    return read_command_line(parts, arguments, &script, error) ? g_steal_pointer(&parts) : NULL;
}

GfSbatch *gf_sbatch_read(char **arguments, GError **error)
{
    g_autoptr(GPtrArray) parts = gather(arguments, error);
    if (!parts)
        return NULL;
    g_autoptr(GfSbatch) sbatch = g_new(GfSbatch, 1);
    *sbatch = (GfSbatch){g_ptr_array_new_with_free_func(g_free), g_string_chunk_new(BUFSIZ)};
    GF_FOREACH (GHashTable, options, parts) {
        GfJobRequest *request = g_new0(GfJobRequest, 1);
        g_ptr_array_add(sbatch->components, request);
        if (!gf_sbatch_options_apply(options, request, sbatch->strings, error))
            return NULL;
    }
    return g_steal_pointer(&sbatch);
}

void gf_sbatch_free(GfSbatch *sbatch)
{
    if (!sbatch)
        return;
    g_ptr_array_unref(sbatch->components);
    g_string_chunk_free(sbatch->strings);
    g_free(sbatch);
}
