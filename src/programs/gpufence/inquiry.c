#include "programs/gpufence/inquiry.h"

#include "base/moment.h"
#include "base/text.h"
#include "conf/slurm/conf-reader.h"
#include "history/gpu-hours.h"
#include "history/replay.h"
#include "ledger/types/event.h"
#include "model/anonymize/anonymize.h"
#include "model/gres.h"
#include "policy/advice.h"
#include "programs/gpufence/progress.h"
#include "slurm/sacct/sacct.h"

#include <string.h>

#define MAX_SHARE_CPUS 65535
#define MAX_YEARS 20
#define USUAL_SINCE "30d"

void gf_inquiry_clear(GfInquiry *inquiry)
{
    gf_options_clear(&inquiry->options);
    char *texts[] = {inquiry->since,  inquiry->until,   inquiry->columns,        inquiry->cpus,
                     inquiry->memory, inquiry->fail_on, inquiry->history_failure};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    gf_gpu_hours_free(inquiry->hours);
    gf_losses_free(inquiry->losses);
    g_clear_pointer(&inquiry->snapshots, g_ptr_array_unref);
}

/* A date, or a span of time before `end`. */
static gint64 parse_moment(const char *text, gint64 end)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    gint64 span = gf_span_of_time_parse(text);
    return span == GF_UNKNOWN ? gf_moment_parse(text, zone) : MAX(end - span, 0);
}

static gboolean validate(GfInquiry *inquiry, GError **error)
{
    if ((inquiry->since && parse_moment(inquiry->since, 0) == GF_UNKNOWN) ||
        (inquiry->until && parse_moment(inquiry->until, 0) == GF_UNKNOWN))
        return gf_fail(error, "--since and --until take 90m, 12h, 30d, 4w, 2026-03-01 or "
                              "2026-03-01T14:30");
    gint64 cpus = inquiry->cpus ? gf_text_number(inquiry->cpus) : 0;
    if (cpus == GF_UNKNOWN || cpus > MAX_SHARE_CPUS)
        return gf_fail(error, "--cpus-per-gpu takes a number up to %d", MAX_SHARE_CPUS);
    if (inquiry->memory && gf_memory_parse(inquiry->memory) == GF_UNKNOWN)
        return gf_fail(error, "--memory-per-gpu takes a size such as 4G");
    return gf_parse_level(inquiry->fail_on, &inquiry->level, error);
}

gboolean gf_inquiry_parse(GfInquiry *inquiry, char **arguments, const char *summary,
                          const GOptionEntry *own, GError **error)
{
    const GOptionEntry shared[] = {
        {"since", 0, 0, G_OPTION_ARG_STRING, &inquiry->since,
         "Count from then: 30d, 12h or 2026-03-01", "WHEN"},
        {"until", 0, 0, G_OPTION_ARG_STRING, &inquiry->until,
         "And up to then (default: now, or the end of saved output)", "WHEN"},
        {"columns", 0, 0, G_OPTION_ARG_STRING, &inquiry->columns,
         "sacct's --format, for output saved without a header", "LIST"},
        {"cpus-per-gpu", 0, 0, G_OPTION_ARG_STRING, &inquiry->cpus,
         "Try this share of CPUs in place of gpufence.conf's", "N"},
        {"memory-per-gpu", 0, 0, G_OPTION_ARG_STRING, &inquiry->memory, "And this of memory",
         "SIZE"},
        {"anonymize", 0, 0, G_OPTION_ARG_NONE, &inquiry->anonymize,
         "Replace the names of nodes, partitions, users and accounts", NULL},
        /* This stays last, as a command with no findings leaves it out. */
        {"fail-on", 0, 0, G_OPTION_ARG_STRING, &inquiry->fail_on,
         "Exit with 1 from error (the default), warning or note up", "LEVEL"},
    };
    g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    g_array_append_vals(entries, shared, G_N_ELEMENTS(shared) - (inquiry->needs_history ? 1 : 0));
    for (; own->long_name; own++)
        g_array_append_vals(entries, own, 1);
    return gf_options_parse(&inquiry->options, arguments, summary, (GOptionEntry *)entries->data,
                            error) &&
           validate(inquiry, error);
}

static void override_shares(const GfInquiry *inquiry, GfSettings *settings)
{
    settings->has_cpus_option = inquiry->cpus != NULL;
    settings->has_memory_option = inquiry->memory != NULL;
    if (inquiry->cpus || inquiry->memory)
        gf_record_append(settings->shares, &gf_share_type);
    GF_FOREACH (GfShare, share, settings->shares) {
        if (inquiry->cpus)
            share->cpus = gf_text_number(inquiry->cpus);
        if (inquiry->memory)
            share->memory = gf_memory_parse(inquiry->memory);
    }
}

static gboolean collect_snapshots(GfInquiry *inquiry, GPtrArray *paths, GError **error)
{
    GfOptions options = inquiry->options;
    if (options.paths && paths->len == 0 && !options.root) {
        inquiry->snapshots = g_ptr_array_new();
        return TRUE;
    }
    g_ptr_array_add(paths, NULL);
    options.paths = paths->pdata[0] ? (char **)paths->pdata : NULL;
    options.unparsed = !inquiry->anonymize;
    if (!(inquiry->snapshots = gf_options_collect(&options, error)))
        return FALSE;
    GfSnapshot *first = inquiry->snapshots->pdata[0];
    if (!first->config)
        gf_conf_parse(first, NULL);
    GF_FOREACH (GfSnapshot, snapshot, inquiry->snapshots)
        override_shares(inquiry, snapshot->settings);
    return TRUE;
}

static gboolean is_configured(const GfInquiry *inquiry, const char *key, const char *word)
{
    const GfSnapshot *first = inquiry->snapshots->pdata[0];
    const char *value = gf_pair_value(gf_config_find(first->config, GF_ROLE_SLURM, key));
    return value && strcasestr(value, word);
}

/* What keeps a history from giving any total, or NULL. */
static const char *find_lack(const GfInquiry *inquiry, const GfHistory *history)
{
    gboolean has_gpus = FALSE;
    for (guint i = 0; i < history->nodes->len; i++)
        has_gpus |= g_array_index(history->nodes, GfHistoryNode, i).gpus > 0;
    if (history->count.jobs == 0 &&
        (inquiry->options.paths || gf_read_count_left_out(&history->count)))
        return "there is no job to count";
    if (!has_gpus)
        return "no node with GPUs is known, and accounting does not say what nodes have; add "
               "slurm.conf or saved `scontrol show node` output";
    if (history->places->len == 0 && history->count.on_unknown_nodes > 0)
        return "none of the GPU jobs ran on a node that is known; add that cluster's slurm.conf or "
               "saved `scontrol show node` output";
    if (history->places->len > 0 && !history->count.has_gpus &&
        !is_configured(inquiry, "AccountingStorageTRES", "gres/gpu"))
        return GF_NO_GPUS_RECORDED;
    return NULL;
}

static gboolean check_history(const GfInquiry *inquiry, const GfHistory *history, GError **error)
{
    const char *lack = find_lack(inquiry, history);
    const GfReadCount *count = &history->count;
    g_autofree char *left_out = gf_read_count_describe(count);
    return !lack ||
           gf_fail(error, "read %" PRId64 " job%s and %" PRId64 " step%s (%s), but %s", count->jobs,
                   gf_plural(count->jobs), count->steps, gf_plural(count->steps),
                   left_out ? left_out : "0 lines left out", lack);
}

typedef struct {
    gint64 since, until;
} Window;

/* What the options ask for, as far as there can be records of it. */
static gboolean narrow(Window *window, const char *since, const char *until, GError **error)
{
    gint64 end = window->until;
    if (until)
        window->until = MIN(parse_moment(until, end), end);
    if (since)
        window->since = MAX(parse_moment(since, end), window->since);
    if (window->since >= window->until)
        return gf_fail(error, "the history has no time between --since and --until");
    return window->until - window->since <= GF_DAY * 366 * MAX_YEARS ||
           gf_fail(error, "that is more than gpufence's limit of %d years; see --since", MAX_YEARS);
}

static gboolean read_history(const GfInquiry *inquiry, const GPtrArray *files, GfHistory *history,
                             Window *window, GError **error)
{
    const GfSnapshot *first = inquiry->snapshots->len ? inquiry->snapshots->pdata[0] : NULL;
    if (files->len > 0) {
        GF_FOREACH (const GfSacctFile, saved, files)
            if (!gf_sacct_read_file(history, saved, inquiry->columns, gf_progress, error))
                return FALSE;
        *window = (Window){history->first, history->last};
        return check_history(inquiry, history, error) &&
               narrow(window, inquiry->since, inquiry->until, error);
    }
    if (!first || inquiry->options.paths || inquiry->options.root)
        return gf_fail(error,
                       "none of the files is sacct's output, and with files Slurm is not "
                       "asked; save it with `%s`",
                       inquiry->wants_hours ? GF_SACCT_USAGE_COMMAND : GF_SACCT_COMMAND);
    if (history->nodes->len == 1 && first->controller_failure)
        return gf_fail(error, "%s", first->controller_failure);
    *window = (Window){0, gf_now()};
    if (inquiry->until && !inquiry->since)
        return gf_fail(error, "--until needs --since");
    return narrow(window, inquiry->since ? inquiry->since : USUAL_SINCE, inquiry->until, error) &&
           gf_sacct_query(history, window->since, window->until, gf_progress, error) &&
           check_history(inquiry, history, error);
}

static void anonymize(const GfInquiry *inquiry, GfHistory *history)
{
    g_autoptr(GfPseudonyms) pseudonyms = gf_pseudonyms_new();
    GF_FOREACH (GfSnapshot, snapshot, inquiry->snapshots) {
        /* Nodes that were reached by --nodes come unparsed. */
        if (!snapshot->config)
            gf_conf_parse(snapshot, NULL);
        gf_anonymize_with(snapshot, pseudonyms);
        gf_conf_parse(snapshot, NULL);
    }
    if (history)
        gf_anonymize_history(history, pseudonyms);
}

static gboolean is_at_hand(const GfInquiry *inquiry, const GPtrArray *files)
{
    if (inquiry->options.paths || inquiry->options.root)
        return files->len > 0;
    return is_configured(inquiry, "AccountingStorageType", "slurmdbd");
}

static GfRelease find_release(const GfInquiry *inquiry)
{
    const GfSnapshot *first = inquiry->snapshots->len ? inquiry->snapshots->pdata[0] : NULL;
    return gf_release_parse(first ? first->release : NULL);
}

static GfDetail choose_detail(const GfInquiry *inquiry)
{
    if (!inquiry->wants_hours)
        return GF_DETAIL_JOBS;
    return gf_release_before(find_release(inquiry), GF_RELEASE_LOAD_RECORDED) ? GF_DETAIL_ACCOUNTS
                                                                              : GF_DETAIL_STEPS;
}

gboolean gf_inquiry_gathers_use(const GfInquiry *inquiry)
{
    return !inquiry->options.paths && !inquiry->options.root &&
           is_configured(inquiry, "AccountingStorageType", "slurmdbd") &&
           (is_configured(inquiry, "JobAcctGatherType", "cgroup") ||
            is_configured(inquiry, "JobAcctGatherType", "linux"));
}

gboolean gf_inquiry_collect(GfInquiry *inquiry, GError **error)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    g_autoptr(GPtrArray) files = gf_sacct_find_files(inquiry->options.paths, others);
    gboolean is_asked = inquiry->needs_history || inquiry->since || inquiry->until;
    GF_FOREACH (const GfSacctFile, saved, files)
        is_asked |= saved->is_named || others->len == 0;
    if (!collect_snapshots(inquiry, others, error))
        return FALSE;

    g_autoptr(GfHistory) history = NULL;
    Window window = {0};
    if (is_asked || (inquiry->wants_history && is_at_hand(inquiry, files))) {
        g_autoptr(GError) failure = NULL;
        history = gf_history_of_nodes(inquiry->snapshots);
        history->detail = choose_detail(inquiry);
        history->wants_use =
            !inquiry->needs_history && (files->len > 0 || gf_inquiry_gathers_use(inquiry));
        gboolean is_read =
            read_history(inquiry, files, history, &window, is_asked ? error : &failure);
        gf_progress_end();
        if (!is_read && is_asked)
            return FALSE;
        if (failure) {
            inquiry->history_failure =
                g_strdup(inquiry->anonymize ? "the details are withheld" : failure->message);
            g_clear_pointer(&history, gf_history_free);
        }
    }
    if (inquiry->anonymize)
        anonymize(inquiry, history);
    if (!history)
        return TRUE;
    const GfSnapshot *first = inquiry->snapshots->pdata[0];
    inquiry->losses =
        gf_replay(g_steal_pointer(&history), first->settings, window.since, window.until);
    inquiry->losses->advice = gf_advice_make(inquiry->losses, first);
    if (inquiry->wants_hours)
        inquiry->hours = gf_gpu_hours_count(inquiry->losses, find_release(inquiry));
    return TRUE;
}
