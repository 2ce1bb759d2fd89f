#include "host/host.h"

#include "base/text.h"
#include "host/file.h"

#include <string.h>

#define MAX_DEPTH 4

static void note_module(GfPam *pam, const char *word, const char *path)
{
    g_autofree char *module = g_path_get_basename(word);
    pam->adopt |= g_str_equal(module, "pam_slurm_adopt.so");
    pam->restricted |= gf_text_list_has("pam_slurm.so,pam_access.so,pam_listfile.so", module);
    if (g_str_equal(module, "pam_systemd.so") && !pam->systemd) {
        pam->systemd = TRUE;
        pam->systemd_file = g_strdup(path);
    }
}

/* `only` limits the file to one type of line, as `session include FILE` does. */
static gboolean read_stack(GfPam *pam, const char *root, const char *name, const char *only,
                           guint depth)
{
    g_autofree char *path = g_canonicalize_filename(name, "/etc/pam.d");
    g_autofree char *text = depth < MAX_DEPTH ? gf_root_read(root, "%s", path) : NULL;
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        (*line)[strcspn(*line, "#")] = '\0';
        g_autoptr(GPtrArray) words = gf_text_words(*line, " \t\r");
        if (words->len < 2)
            continue;
        const char *type = words->pdata[0];
        type += *type == '-';

        if (g_str_equal(type, "@include"))
            read_stack(pam, root, words->pdata[1], only, depth + 1);
        else if (only && g_ascii_strcasecmp(type, only) != 0)
            continue;
        else if (words->len > 2 && gf_text_list_has("include,substack", words->pdata[1]))
            read_stack(pam, root, words->pdata[2], type, depth + 1);
        else
            GF_FOREACH (const char, word, words)
                note_module(pam, word, path);
    }
    return text != NULL;
}

GfPam *gf_pam_read(const char *root)
{
    g_autoptr(GfPam) pam = gf_record_new(&gf_pam_type);
    return read_stack(pam, root, "sshd", NULL, 0) ? g_steal_pointer(&pam) : NULL;
}
