/* Asks slurmdbd through sacct, so that nothing a user writes can pass for a record. */
#include "slurm/sacct/sacct-record.h"

#include "base/moment.h"
#include "base/text.h"
#include "host/command.h"
#include "slurm/commands/client.h"

#include <string.h>
#include <unistd.h>

static char *run(const char *command, GError **error)
{
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    /* Seconds since 1970 in its answer, and UTC in our question: no hour then comes twice. */
    g_auto(GStrv) environment =
        g_environ_setenv(g_environ_setenv(gf_slurm_environment(), "SLURM_TIME_FORMAT", "%s", TRUE),
                         "TZ", "UTC", TRUE);
    return gf_command_output((const char *const *)words, environment, error);
}

static char *write_utc(gint64 moment)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(moment);
    return g_date_time_format(time, "%FT%T");
}

/*
 * Unless Slurm enforces accounts, a job's is any text that its user gives, and sacct quotes
 * nothing. So sacct ends each field with a `mark` that nobody can guess. This turns that into its
 * usual form.
 */
static void replace_marks(char *output, const char *mark)
{
    g_autoptr(GPtrArray) columns = gf_text_words(GF_SACCT_USAGE_COLUMNS, ",");
    char *to = output;
    const char *from = output, *end;
    for (guint64 field = 1; (end = strstr(from, mark)); field++) {
        for (; from < end; from++)
            *to++ = (char)(strchr("|\"\r\n", *from) ? '?' : *from);
        from += strlen(mark);
        *to++ = (char)(field % columns->len == 0 && *from == '\n' ? *from++ : '|');
    }
    *to = '\0';
}

static gboolean query_slice(GfHistory *history, gint64 from, gint64 to, gboolean is_first,
                            GError **error)
{
    g_autofree char *start = write_utc(from), *end = write_utc(to);
    g_autofree char *mark =
        history->detail >= GF_DETAIL_ACCOUNTS || history->wants_use ? g_uuid_string_random() : NULL;
    g_autofree char *command = g_strdup_printf(
        "sacct --allusers %s--duplicates --local --noconvert --starttime=%s --endtime=%s %s%s",
        history->detail >= GF_DETAIL_STEPS || history->wants_use ? "" : "--allocations ", start,
        end,
        mark ? "--format=" GF_SACCT_USAGE_COLUMNS " --parsable --delimiter="
             : "--format=" GF_SACCT_COLUMNS " --parsable2",
        mark ? mark : "");
    g_autofree char *output = run(command, error);
    if (!output)
        return FALSE;
    if (mark)
        replace_marks(output, mark);
    g_autoptr(FILE) file = fmemopen(output, strlen(output), "r");
    g_autoptr(GfSacctReader) reader = gf_sacct_reader_new(history, is_first ? 0 : from);
    if (!gf_sacct_read_table(reader, file, NULL, NULL, 0, error))
        return FALSE;
    gf_sacct_reader_finish(reader, gf_now());
    return TRUE;
}

static gboolean is_said_to_hide_jobs(void)
{
    g_autofree char *settings = run("sacctmgr show configuration", NULL);
    const char *own = settings ? strstr(settings, "SlurmDBD configuration") : NULL;
    const char *line = own ? strstr(own, "\nPrivateData") : NULL;
    return line && g_strstr_len(line, (gssize)strcspn(line + 1, "\n") + 1, "jobs");
}

static gboolean has_other_users(const GfHistory *history)
{
    guint32 own = gf_names_find(&history->users, g_get_user_name());
    for (guint32 user = 1; user < history->users.names->len; user++)
        if (user != own)
            return TRUE;
    return FALSE;
}

/* slurmdbd has a PrivateData of its own, and says nothing of the jobs that it holds back. */
static void note_hidden_jobs(GfHistory *history)
{
    history->is_partial = is_said_to_hide_jobs();
    if (history->is_partial)
        gf_strings_add_once(history->caveats,
                            "slurmdbd's PrivateData=jobs hides other users' jobs, unless you are "
                            "an operator: the totals may then be far from the truth");
    /* In 26.05 sacctmgr gives slurm.conf's PrivateData as slurmdbd's, so its no proves nothing. */
    else if (!has_other_users(history))
        gf_strings_add_once(history->caveats,
                            "no other user's job was seen: if slurmdbd has PrivateData=jobs, the "
                            "totals may be far from the truth");
}

gboolean gf_sacct_query(GfHistory *history, gint64 since, gint64 until, GfProgress *progress,
                        GError **error)
{
    /* A day at a time keeps slurmdbd's answers small, and within a site's MaxQueryTimeRange. */
    for (gint64 from = since; from < until; from += GF_DAY) {
        progress("asking slurmdbd", from - since, until - since);
        if (!query_slice(history, from, MIN(from + GF_DAY, until), from == since, error)) {
            g_prefix_error(error, "Slurm's accounting could not be read: ");
            return FALSE;
        }
    }
    if (getuid() != 0)
        note_hidden_jobs(history);
    return TRUE;
}
