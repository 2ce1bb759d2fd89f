#include "collect/recognize.h"

#include "base/text.h"
#include "conf/slurm/conf-keys.h"
#include "conf/slurm/conf-lexer.h"
#include "slurm/saved/other-output.h"
#include "slurm/saved/saved-json.h"
#include "slurm/saved/saved-output.h"

#include <string.h>

#define LINES_TO_START 20
#define LINES_TO_TRY 200
#define BYTES_OF_PROMPT 1024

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

/* What the first lines of a file say of it. */
typedef struct {
    guint known, unknown;
    GfRole role; /* by the first known line */
    gboolean names_cluster;
    const char *other_file;
} Survey;

static void survey_line(GfLexer *lexer, Survey *survey)
{
    GfToken token;
    if (!gf_lexer_next_pair(lexer, &token))
        return;
    g_autofree char *first = gf_lexer_key(lexer, &token);
    GfRole role = 0;
    while (role < GF_ROLE_COUNT && !gf_conf_key_find(gf_conf_keys(role), first))
        role++;
    survey->names_cluster |= gf_text_list_has("ClusterName,SlurmctldHost,ControlMachine", first);
    if (!survey->other_file && role == GF_ROLE_COUNT)
        survey->other_file = gf_other_file_by_key(first);

    /* NodeName starts lines in several of the files. */
    while (role == GF_ROLE_SLURM && gf_lexer_next_pair(lexer, &token)) {
        g_autofree char *key = gf_lexer_key(lexer, &token);
        if (!survey->other_file)
            survey->other_file = gf_other_file_by_key(key);
        if (gf_text_list_has("Name,AutoDetect", key))
            role = GF_ROLE_GRES;
    }
    if (role == GF_ROLE_COUNT)
        survey->unknown++;
    else if (survey->known++ == 0)
        survey->role = role;
}

/* slurmdbd.conf and others share some of slurm.conf's keys. */
static GfRecognition recognize_config(const char *text)
{
    GfSource source = {.text = (char *)text};
    g_auto(GfLexer) lexer;
    gf_lexer_init(&lexer, &source, 0);
    Survey survey = {0};
    for (guint i = 0; i < LINES_TO_TRY && gf_lexer_next_line(&lexer); i++) {
        survey_line(&lexer, &survey);
        if (i == LINES_TO_START && survey.known == 0)
            break;
    }
    if (survey.other_file && !survey.names_cluster)
        return (GfRecognition){.kind = GF_INPUT_OTHER_FILE, .what = survey.other_file};
    if (survey.known == 0 || survey.known < survey.unknown)
        return (GfRecognition){.kind = GF_INPUT_UNKNOWN};
    return (GfRecognition){
        .kind = GF_INPUT_CONFIG, .role = survey.role, .is_part = !survey.names_cluster};
}

static gboolean is_show_config(const char *text, const char *subject)
{
    const char *title = g_strstr_len(text, BYTES_OF_PROMPT, "Configuration data as of");
    return g_strcmp0(subject, "slurm_conf") == 0 || (title && (title == text || title[-1] == '\n'));
}

GfRecognition gf_recognize(const char *path, const char *text)
{
    text = gf_text_skip_mark(text);
    const char *json = gf_saved_json_find(text);
    g_autofree char *subject = json ? gf_saved_json_subject(json) : NULL;
    GfRecognition found = {.kind = GF_INPUT_CONFIG, .has_nodes = g_strcmp0(subject, "nodes") == 0};
    gboolean shows_config = is_show_config(text, subject);
    if (gf_recognize_name(path, &found.role) && !shows_config)
        return found;
    if ((found.what = gf_other_file_by_name(path)))
        found.kind = GF_INPUT_OTHER_FILE;
    else if (gf_snapshot_recognize(text))
        found.kind = GF_INPUT_SNAPSHOT;
    else if (json && gf_saved_json_recognize(json))
        found.kind = GF_INPUT_SAVED_JSON;
    else if (gf_saved_recognize(text))
        found.kind = GF_INPUT_SAVED_OUTPUT;
    else if (shows_config)
        found.kind = GF_INPUT_RELEASE;
    else if ((found.what = gf_other_output_command(text)))
        found.kind = GF_INPUT_OTHER_OUTPUT;
    else
        return recognize_config(text);
    return found;
}
