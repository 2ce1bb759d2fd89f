#include "programs/gpufence/cli.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

static int finish(gboolean written, int status, GError **error)
{
    if (written && fflush(stdout) == 0)
        return status;
    gf_fail(error, "cannot write the output: %s", g_strerror(errno));
    return GF_EXIT_TROUBLE;
}

int gf_print_text(const GString *text, int status, GError **error)
{
    return finish(fwrite(text->str, 1, text->len, stdout) == text->len, status, error);
}

int gf_print_to_file(const GString *text, const char *path, int status, GError **error)
{
    struct stat present;
    if (lstat(path, &present) == 0 && !S_ISREG(present.st_mode)) {
        gf_fail(error, "%s is not a regular file, so it is not replaced", path);
        return GF_EXIT_TROUBLE;
    }
    umask(0022);
    return g_file_set_contents_full(path, text->str, (gssize)text->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT, 0644, error)
               ? status
               : GF_EXIT_TROUBLE;
}

int gf_print_json(json_t *json, int status, GError **error)
{
    /* In ASCII, so that the control codes above 127 are escaped too. */
    gboolean written =
        json_dumpf(json, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII) == 0 && putchar('\n') != EOF;
    json_decref(json);
    return finish(written, status, error);
}
