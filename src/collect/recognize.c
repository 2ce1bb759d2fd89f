#include "collect/recognize.h"

#include "collect/conf-keys.h"
#include "collect/conf-lexer.h"
#include "collect/saved-output.h"
#include "model/text.h"

#include <string.h>

#define LINES_TO_TRY 20

gboolean gf_recognize_name(const char *path, GfRole *role)
{
    g_autofree char *name = g_path_get_basename(path);
    for (*role = 0; *role < GF_ROLE_COUNT; (*role)++)
        if (g_str_has_prefix(name, gf_role_names[*role]) &&
            g_strv_contains((const char *[]){"", ".txt", NULL},
                            name + strlen(gf_role_names[*role])))
            return TRUE;
    return FALSE;
}

static gboolean recognize_line(GfLexer *lexer, GfRole *role)
{
    GfToken token;
    if (!gf_lexer_next_pair(lexer, &token))
        return FALSE;
    g_autofree char *first = gf_lexer_key(lexer, &token);
    for (*role = 0; *role < GF_ROLE_COUNT; (*role)++)
        if (gf_conf_key_find(gf_conf_keys(*role), first))
            break;

    /* NodeName starts lines in two of the files, and PartitionName in scontrol's output too. */
    while (*role == GF_ROLE_SLURM && gf_lexer_next_pair(lexer, &token)) {
        g_autofree char *key = gf_lexer_key(lexer, &token);
        if (g_str_equal(key, "TotalCPUs"))
            return FALSE;
        if (gf_text_list_has("Name,AutoDetect", key))
            *role = GF_ROLE_GRES;
    }
    return *role < GF_ROLE_COUNT;
}

static gboolean recognize_config(const char *text, GfRole *role)
{
    GfSource source = {.text = (char *)text};
    g_auto(GfLexer) lexer;
    gf_lexer_init(&lexer, &source, 0);
    for (guint i = 0; i < LINES_TO_TRY && gf_lexer_next_line(&lexer); i++)
        if (recognize_line(&lexer, role))
            return TRUE;
    return FALSE;
}

GfInputKind gf_recognize(const char *path, const char *text, GfRole *role)
{
    text = gf_text_skip_mark(text);
    if (gf_recognize_name(path, role))
        return GF_INPUT_CONFIG;
    if (gf_snapshot_recognize(text))
        return GF_INPUT_SNAPSHOT;
    if (gf_saved_recognize(text))
        return GF_INPUT_SAVED_OUTPUT;
    return recognize_config(text, role) ? GF_INPUT_CONFIG : GF_INPUT_UNKNOWN;
}
