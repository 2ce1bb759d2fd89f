/* Tells saved sacct output from the other inputs, and reads it. */
#include "slurm/sacct/sacct-layout.h"

#include "base/text.h"
#include "collect/recognize.h"
#include "model/snapshot.h"
#include "slurm/saved/other-output.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTES_TO_RECOGNIZE 65536
#define LINES_TO_TRY 20

static void file_free(gpointer data)
{
    GfSacctFile *saved = data;
    (void)fclose(saved->file);
    g_free(saved->path);
    g_free(saved);
}

/* The start of a file or pipe, which stays there for whoever reads it next. */
static char *peek(int descriptor)
{
    char *start = g_malloc0(BYTES_TO_RECOGNIZE + 1);
    int ends[2];
    if (pread(descriptor, start, BYTES_TO_RECOGNIZE, 0) >= 0 ||
        recv(descriptor, start, BYTES_TO_RECOGNIZE, MSG_PEEK) >= 0 ||
        !g_unix_open_pipe(ends, FD_CLOEXEC, NULL))
        return start;
    GF_AUTOCLOSE int out = ends[0], in = ends[1];
    if (tee(descriptor, in, BYTES_TO_RECOGNIZE, 0) > 0 && read(out, start, BYTES_TO_RECOGNIZE) < 0)
        *start = '\0';
    return start;
}

static gboolean is_json(const char *text)
{
    return text[strspn(text, " \t\r\n")] == '{' && strstr(text, "\"jobs\"") &&
           strstr(text, "\"allocation_nodes\"");
}

/* A folder may hold squeue's output too, so a file in one has to leave no doubt. */
static gboolean is_table(const char *text, gboolean in_folder)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", LINES_TO_TRY + 1);
    for (guint i = 0; i < LINES_TO_TRY && lines[i]; i++) {
        g_autofree char *delimiter = in_folder ? NULL : gf_sacct_guess_delimiter(lines[i]);
        if (delimiter ||
            (gf_sacct_is_header(lines[i]) && (!in_folder || strcasestr(lines[i], "AllocTRES"))))
            return TRUE;
    }
    return FALSE;
}

/* Below a header, what looks like another kind of input is some job's own text. */
static GfInputKind recognize(const char *path, const char *text)
{
    g_autofree char *first = g_strndup(text, strcspn(text, "\n"));
    if (is_json(text) && !gf_snapshot_recognize(text))
        return GF_INPUT_UNKNOWN;
    return g_ascii_isalpha(*first) && gf_sacct_is_header(first) && !gf_other_output_table(first)
               ? GF_INPUT_UNKNOWN
               : gf_recognize(path, text).kind;
}

/* Returns whether the path is left for the readers of other inputs. */
static gboolean sort_file(const char *path, gboolean in_folder, GPtrArray *files)
{
    int descriptor = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return TRUE;
    g_autofree char *start = peek(descriptor);
    const char *text = gf_text_skip_mark(start);
    GfInputKind kind = recognize(path, text);
    if (kind == GF_INPUT_UNKNOWN && (is_json(text) || is_table(text, in_folder))) {
        GfSacctFile saved = {g_strdup(path), fdopen(descriptor, "r"), is_json(text), !in_folder};
        g_ptr_array_add(files, g_memdup2(&saved, sizeof saved));
        return FALSE;
    }
    /* A pipe stays open: its writer would not outlive the last reader. */
    if (lseek(descriptor, 0, SEEK_CUR) >= 0)
        close(descriptor);
    return !in_folder || (kind != GF_INPUT_UNKNOWN && kind < GF_INPUT_RELEASE);
}

static gboolean sort_folder(const char *folder, GPtrArray *files)
{
    guint before = files->len;
    gboolean has_others = FALSE;
    g_autoptr(GPtrArray) names = gf_file_list(folder);
    GF_FOREACH (const char, name, names) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (*name != '.' && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            has_others |= sort_file(path, TRUE, files);
    }
    return has_others || files->len == before;
}

GPtrArray *gf_sacct_find_files(char **paths, GPtrArray *others)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(file_free);
    for (char **path = paths; path && *path; path++)
        if (g_file_test(*path, G_FILE_TEST_IS_DIR) ? sort_folder(*path, files)
                                                   : sort_file(*path, FALSE, files))
            g_ptr_array_add(others, *path);
    return files;
}

gboolean gf_sacct_read_file(GfHistory *history, const GfSacctFile *saved, const char *columns,
                            GfProgress *progress, GError **error)
{
    struct stat status;
    gint64 size = fstat(fileno(saved->file), &status) == 0 ? status.st_size : 0;
    g_autoptr(GfSacctReader) reader = gf_sacct_reader_new(history, 0);
    if (saved->is_json
            ? !gf_sacct_read_json(reader, saved->file, error)
            : !gf_sacct_read_table(reader, saved->file, columns, progress, size, error)) {
        g_prefix_error(error, "%s: ", saved->path);
        return FALSE;
    }
    gf_sacct_reader_finish(reader, 0);
    return TRUE;
}
