#include "conf/plugstack.h"

#include "base/text.h"
#include "host/file.h"

#include <glob.h>

#define MAX_BYTES (1 << 20)
#define MAX_FILES 256

typedef struct {
    GfPlugstack *stack;
    const char *root;
    GHashTable *files; /* those read so far */
} Reader;

static void read_file(Reader *reader, const char *path);

static void line_free(gpointer data)
{
    GfStackLine *line = data;
    g_free(line->file);
    g_free(line->text);
    g_free(line->target);
    g_free(line);
}

static char *locate(const char *root, const char *folder, const char *name)
{
    return g_path_is_absolute(name) ? gf_root_path(root, "%s", name)
                                    : g_canonicalize_filename(name, folder);
}

static void read_included(Reader *reader, const char *from, const char *pattern)
{
    g_autofree char *folder = g_path_get_dirname(from);
    g_autofree char *full = locate(reader->root, folder, pattern);
    glob_t found = {0};
    (void)glob(full, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        read_file(reader, found.gl_pathv[i]);
    globfree(&found);
}

static void add_line(Reader *reader, GfStackLine line)
{
    GfStackLine *copy = g_new(GfStackLine, 1);
    *copy = (GfStackLine){line.kind, g_strdup(line.file), line.number, g_strdup(line.text),
                          g_strdup(line.target)};
    g_ptr_array_add(reader->stack->lines, copy);
}

/* As in Slurm, a carriage return or a byte order mark is part of a word. */
static void read_line(Reader *reader, const char *path, guint number, char *text)
{
    text[strcspn(text, "#")] = '\0';
    g_autoptr(GPtrArray) words = gf_text_words(text, " \t");
    const char *verb = words->len > 1 ? words->pdata[0] : "";
    const char *target = words->len > 1 ? words->pdata[1] : "";
    g_autofree char *name = g_path_get_basename(target);
    GfStackLine line = {GF_STACK_UNREADABLE, (char *)path, number, text, (char *)target};

    if (g_str_equal(verb, "include")) {
        line.kind = GF_STACK_INCLUDES_NODE;
        if (g_str_equal(target, GF_NODE_PLUGSTACK) ||
            g_str_equal(target, GF_NODE_PLUGSTACK_PATTERN))
            add_line(reader, line);
        read_included(reader, path, target);
    } else if (strstr(text, GF_SPANK_PLUGIN)) {
        if (g_str_equal(name, GF_SPANK_PLUGIN) && g_str_equal(verb, "optional"))
            line.kind = GF_STACK_OPTIONAL;
        else if (g_str_equal(name, GF_SPANK_PLUGIN) && g_str_equal(verb, "required"))
            line.kind = GF_STACK_REQUIRED;
        add_line(reader, line);
    }
}

static void read_file(Reader *reader, const char *path)
{
    if (g_hash_table_size(reader->files) >= MAX_FILES ||
        !g_hash_table_add(reader->files, g_strdup(path)))
        return;
    g_autoptr(GError) error = NULL;
    g_autofree char *text = gf_file_read(path, MAX_BYTES, &error);
    if (!text && !g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        gf_replace(&reader->stack->failure, g_strdup_printf("%s: %s", path, error->message));
    char *rest = text;
    for (guint number = 1; rest; number++)
        read_line(reader, path, number, strsep(&rest, "\n"));
}

GfPlugstack *gf_plugstack_read(const GfSnapshot *snapshot, const char *root)
{
    const char *name =
        gf_pair_value(gf_config_find(snapshot->config, GF_ROLE_SLURM, "PlugStackConfig"));
    g_autofree char *folder = g_canonicalize_filename(snapshot->directory, NULL);
    GfPlugstack *stack = g_new(GfPlugstack, 1);
    *stack = (GfPlugstack){locate(root, folder, name ? name : "plugstack.conf"),
                           g_ptr_array_new_with_free_func(line_free), NULL};
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    read_file(&(Reader){stack, root, files}, stack->path);
    return stack;
}

void gf_plugstack_free(GfPlugstack *stack)
{
    g_free(stack->path);
    g_ptr_array_unref(stack->lines);
    g_free(stack->failure);
    g_free(stack);
}
