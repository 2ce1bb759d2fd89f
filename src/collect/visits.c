#include "collect/visits.h"

#include "base/text.h"
#include "collect/clush.h"
#include "collect/remote.h"
#include "host/command.h"
#include "model/answer.h"
#include "model/hostlist.h"
#include "model/source-pool.h"

#include <string.h>

#define PROGRESS "asking the nodes"
#define MAX_DETAIL 200
/* clush's own default. */
#define LOGINS_AT_ONCE 64
#define JOBS_AT_ONCE 32
#define JOB_START_SECONDS 10
/* In MiB. A site's default may be all of a node's memory, which only an empty node has free. */
#define JOB_MEMORY 256

const char *const gf_via_names[] = {"clush", "ssh", "srun", NULL};

struct GfVisits {
    const GfSnapshot *cluster_snapshot;
    const GfGathering *gathering;
    const char *script;
    GStrv options;
    GHashTable *logins;  /* GfVisit, by host */
    GHashTable *jobs;    /* GfVisit, by node */
    GHashTable *by_node; /* each node's login */
    GPtrArray *submitted;
    GHashTable *pool;
    guint done, total;
    GAsyncQueue *finished; /* Call */
};

/* One run of ssh or srun. */
typedef struct {
    const char *name;
    GfVisit *visit;
    const GfNodeState *node; /* NULL for ssh */
    GfUnattended result;
    GError *error;
} Call;

static void visit_free(gpointer data)
{
    GfVisit *visit = data;
    gf_snapshot_free(visit->snapshot);
    g_free(visit->detail);
    g_free(visit);
}

void gf_visits_free(GfVisits *visits)
{
    if (!visits)
        return;
    g_strfreev(visits->options);
    g_hash_table_unref(visits->logins);
    g_hash_table_unref(visits->jobs);
    g_hash_table_unref(visits->by_node);
    g_ptr_array_unref(visits->submitted);
    g_hash_table_unref(visits->pool);
    g_async_queue_unref(visits->finished);
    g_free(visits);
}

GfVisit *gf_visits_find(const GfVisits *visits, const char *node)
{
    GfVisit *job = g_hash_table_lookup(visits->jobs, node);
    return job ? job : g_hash_table_lookup(visits->by_node, node);
}

static void show_progress(const GfVisits *visits)
{
    if (visits->gathering->progress)
        visits->gathering->progress(PROGRESS, visits->done, visits->total);
}

/* Without the host's name, so that many hosts' reasons fold. */
static void note_detail(GfVisit *visit, const char *name, const char *text)
{
    g_autofree char *start = g_strndup(text, MAX_DETAIL);
    g_auto(GStrv) words = g_strsplit(g_strstrip(start), " ", -1);
    for (char **word = words; *word; word++) {
        const char *host = strchr(*word, '@') ? strchr(*word, '@') + 1 : *word;
        if (g_str_has_prefix(host, name) && gf_text_list_has(":", host + strlen(name)))
            gf_replace(word, g_strdup("HOST:"));
        else if (g_str_equal(*word, name))
            gf_replace(word, g_strdup("HOST"));
    }
    if (*start)
        gf_replace(&visit->detail, g_strjoinv(" ", words));
}

static void finish(GfVisits *visits, GfVisit *visit)
{
    visits->done += !visit->is_done;
    visit->is_done = TRUE;
    show_progress(visits);
}

static void hear_line(GfVisits *visits, GfVisit *visit, const char *name, const char *line,
                      gboolean is_complaint)
{
    if (visit->snapshot)
        return;
    if (!is_complaint && gf_snapshot_recognize(line)) {
        g_autoptr(GError) error = NULL;
        visit->snapshot = gf_answer_parse(line, visits->pool, &visit->cause, &error);
        note_detail(visit, name, error ? error->message : "");
        finish(visits, visit);
    } else if (!visit->is_done && (is_complaint || !visit->detail)) {
        /* A login's banner, until it turns out to be all that there is. */
        note_detail(visit, name, line);
    }
}

static void fail(GfVisits *visits, GfVisit *visit, GfAbsenceCause cause)
{
    if (visit->is_done)
        return;
    visit->cause = cause;
    finish(visits, visit);
}

static GfAbsenceCause explain_exit(gint64 code, gboolean is_job)
{
    if (code == GF_REMOTE_KILLED)
        return GF_ABSENT_SLOW;
    if (!is_job && code == GF_REMOTE_SSH_FAILED)
        return GF_ABSENT_DOWN;
    if (is_job && code == GF_REMOTE_JOB_BUSY)
        return GF_ABSENT_BUSY;
    if (is_job && code == GF_REMOTE_JOB_REFUSED)
        return GF_ABSENT_REFUSED;
    return code == 0 ? GF_ABSENT_NONSENSE : GF_ABSENT_FAILED;
}

static void hear_clush(const char *name, GfClushNews news, const char *text, gpointer data)
{
    GfVisits *visits = data;
    GfVisit *visit = g_hash_table_lookup(visits->logins, name);
    if (!visit)
        return;
    if (news == GF_CLUSH_TIMED_OUT)
        fail(visits, visit, GF_ABSENT_SLOW);
    else if (news == GF_CLUSH_FAILED)
        fail(visits, visit, explain_exit(gf_text_number(text), FALSE));
    else
        hear_line(visits, visit, name, text, news == GF_CLUSH_COMPLAINT);
}

/* The hosts that have not been heard of. */
static GPtrArray *list_silent(const GfVisits *visits)
{
    GPtrArray *names = g_ptr_array_new();
    GHashTableIter iterator;
    gpointer name, visit;
    g_hash_table_iter_init(&iterator, visits->logins);
    while (g_hash_table_iter_next(&iterator, &name, &visit))
        if (!((const GfVisit *)visit)->is_done)
            g_ptr_array_add(names, name);
    return names;
}

static gboolean run_clush(GfVisits *visits, const char *route, GError **error)
{
    g_autoptr(GPtrArray) names = list_silent(visits);
    g_autofree char *options = g_strconcat(route, visits->gathering->options, NULL);
    GfClush clush = {names,      visits->script, options, visits->gathering->timeout,
                     hear_clush, visits};
    return names->len == 0 || gf_clush_run(&clush, error);
}

static gboolean ask_by_clush(GfVisits *visits, GError **error)
{
    g_autoptr(GError) failure = NULL;
    /* One gateway that is down makes clush give up on all nodes. With a worker it uses none. */
    if (!run_clush(visits, "", &failure) && strstr(failure->message, "TREE MODE")) {
        g_clear_error(&failure);
        run_clush(visits, "--worker=ssh ", &failure);
    }
    if (!failure)
        return TRUE;
    if (visits->done == 0)
        return gf_fail(error, "%s", failure->message);
    g_autoptr(GPtrArray) silent = list_silent(visits);
    GF_FOREACH (const char, name, silent) {
        GfVisit *visit = g_hash_table_lookup(visits->logins, name);
        visit->cause = GF_ABSENT_DOWN;
        note_detail(visit, name, failure->message);
    }
    return TRUE;
}

/* Slurm refuses two options for memory, and more than the node has, which by default is 1 MiB. */
static gboolean asks_for_memory(const GfVisits *visits, const GfNodeState *node)
{
    for (char **option = visits->options; option && *option; option++)
        if (g_str_has_prefix(*option, "--mem-per"))
            return FALSE;
    return node->memory >= JOB_MEMORY;
}

/* In a thread. */
static void place_call(gpointer data, gpointer context)
{
    Call *call = data;
    const GfVisits *visits = context;
    const char *const *options = (const char *const *)visits->options;
    guint timeout = visits->gathering->timeout;
    if (call->node) {
        /* With a wait of 1, srun gives up behind any job that is pending. */
        GfRemoteJob job = {call->node,
                           "gpufence-check",
                           .options = options,
                           .wait = MAX(timeout, 2),
                           .start = JOB_START_SECONDS,
                           .seconds = timeout};
        if (asks_for_memory(visits, call->node))
            job.request = "--mem=" G_STRINGIFY(JOB_MEMORY) "M";
        gf_remote_srun(&job, visits->script, &call->result, &call->error);
    } else {
        gf_remote_ssh(call->name, visits->script, options, timeout, &call->result, &call->error);
    }
    g_async_queue_push(visits->finished, call);
}

static void hear_call(GfVisits *visits, const Call *call)
{
    g_autoptr(GPtrArray) lines = gf_text_words(call->result.output->str, "\n");
    GF_FOREACH (const char, line, lines)
        hear_line(visits, call->visit, call->name, line, FALSE);
    g_autofree char *first =
        call->node ? gf_command_first_complaint(call->result.complaints->str) : NULL;
    g_autoptr(GPtrArray) complaints =
        gf_text_words(first ? first : call->result.complaints->str, "\n");
    GF_FOREACH (const char, line, complaints)
        hear_line(visits, call->visit, call->name, line, TRUE);
    if (call->error)
        note_detail(call->visit, call->name, call->error->message);
    fail(visits, call->visit,
         call->error            ? GF_ABSENT_DOWN
         : call->result.is_late ? GF_ABSENT_SLOW
                                : explain_exit(call->result.exit_code, call->node != NULL));
}

static void place_calls(GfVisits *visits, GArray *calls, int at_once)
{
    visits->done = 0;
    visits->total = calls->len;
    show_progress(visits);
    GThreadPool *threads = g_thread_pool_new(place_call, visits, at_once, FALSE, NULL);
    for (guint i = 0; i < calls->len; i++)
        g_thread_pool_push(threads, &g_array_index(calls, Call, i), NULL);
    for (guint i = 0; i < calls->len; i++) {
        Call *call = g_async_queue_pop(visits->finished);
        hear_call(visits, call);
        gf_unattended_clear(&call->result);
        g_clear_error(&call->error);
    }
    g_thread_pool_free(threads, FALSE, TRUE);
}

static void ask_by_ssh(GfVisits *visits)
{
    g_autoptr(GPtrArray) names = list_silent(visits);
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(Call));
    GF_FOREACH (const char, name, names) {
        Call call = {name, .visit = g_hash_table_lookup(visits->logins, name)};
        g_array_append_val(calls, call);
    }
    place_calls(visits, calls, LOGINS_AT_ONCE);
}

static gboolean may_preempt(const GfConfig *config)
{
    const char *type = gf_pair_value(gf_config_find(config, GF_ROLE_SLURM, "PreemptType"));
    return type ? !gf_text_list_has("preempt/none,none,(null)", type)
                : !config->files[GF_ROLE_SLURM].complete;
}

/* Why no job is submitted to a node, or NULL. A look must not cost any user a job. */
static char *find_obstacle(const GfVisits *visits, const GfNodeState *node, GfAbsenceCause *cause)
{
    *cause = !node ? GF_ABSENT_REFUSED : node->available ? GF_ABSENT_BUSY : GF_ABSENT_DRAINED;
    if (!node)
        return g_strdup("the controller shows no such node");
    if (!node->available)
        return g_strconcat("its state is ", node->state ? node->state : "unknown", NULL);
    if (node->cpus > 0 && node->cpus_allocated >= node->cpus)
        return g_strdup("jobs have all its CPUs");
    if (node->memory_allocated > 0 && node->memory - node->memory_allocated < JOB_MEMORY)
        return g_strdup("jobs have all its memory");
    if (node->cpus_allocated != 0 && may_preempt(visits->cluster_snapshot->config))
        return g_strdup("it has jobs, which a new one might preempt");
    return NULL;
}

/* On each node that has had no login, or whose login did not get in. */
static void ask_by_srun(GfVisits *visits, const GPtrArray *nodes)
{
    g_autoptr(GfClusterIndex) index = gf_cluster_index_new(visits->cluster_snapshot->cluster);
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(Call));
    GF_FOREACH (char, name, nodes) {
        const GfVisit *login = gf_visits_find(visits, name);
        const GfNodeState *node = gf_cluster_node(index, name);
        if (login && (login->snapshot || login->cause != GF_ABSENT_DOWN || !node))
            continue;
        GfVisit *visit = g_new0(GfVisit, 1);
        g_hash_table_insert(visits->jobs, g_strdup(name), visit);
        if ((visit->detail = find_obstacle(visits, node, &visit->cause)))
            continue;
        Call call = {name, visit, .node = node};
        g_array_append_val(calls, call);
        g_ptr_array_add(visits->submitted, name);
    }
    place_calls(visits, calls, JOBS_AT_ONCE);

    GF_FOREACH (const char, name, nodes) {
        GfVisit *visit = g_hash_table_lookup(visits->jobs, name);
        const GfVisit *login = g_hash_table_lookup(visits->by_node, name);
        if (visit && visit->snapshot && visit->snapshot->machine->host)
            visit->snapshot->machine->host->is_visited_by_job = TRUE;
        if (visit && visit->detail && login && login->detail)
            gf_replace(&visit->detail,
                       g_strdup_printf("%s (ssh said: %s)", visit->detail, login->detail));
    }
}

char *gf_visits_notice(const GfVisits *visits)
{
    if (visits->gathering->via == GF_VIA_SRUN || visits->submitted->len == 0)
        return NULL;
    g_autofree char *list = gf_hostlist_fold(visits->submitted);
    return g_strdup_printf("ssh did not get into %s, so a short job was submitted there; "
                           "--via ssh submits none",
                           list);
}

static gboolean is_installed(GfVia via)
{
    g_autofree char *path = g_find_program_in_path(gf_via_names[via]);
    return path != NULL;
}

static gboolean choose_program(GfVia wanted, GfVia *chosen, GError **error)
{
    if (wanted < GF_VIA_LOGIN)
        return is_installed(*chosen = wanted) ||
               gf_fail(error, "--nodes: %s is not on the PATH", gf_via_names[wanted]);
    for (*chosen = GF_VIA_CLUSH; *chosen <= (wanted == GF_VIA_ANY ? GF_VIA_SRUN : GF_VIA_SSH);
         (*chosen)++)
        if (is_installed(*chosen))
            return TRUE;
    return gf_fail(error, "--nodes needs ClusterShell's clush%s on the PATH",
                   wanted == GF_VIA_ANY ? ", ssh or srun" : " or ssh");
}

static gboolean ask(GfVisits *visits, const GPtrArray *nodes, GError **error)
{
    const GfGathering *gathering = visits->gathering;
    const GfSnapshot *cluster_snapshot = visits->cluster_snapshot;
    GfVia via;
    if (!choose_program(gathering->via, &via, error))
        return FALSE;
    if (gathering->options && *gathering->options &&
        !g_shell_parse_argv(gathering->options, NULL, &visits->options, error)) {
        g_prefix_error(error, "the options for %s: ", gf_via_names[via]);
        return FALSE;
    }
    if (via == GF_VIA_SRUN && !cluster_snapshot->cluster)
        return gf_fail(error, "no job can look at the nodes: %s",
                       cluster_snapshot->controller_failure);

    GF_FOREACH (char, name, nodes) {
        const GfNode *node = gf_config_node(cluster_snapshot->config, name);
        const char *host = node ? node->hostname : name;
        if (!gf_clush_takes(host))
            return gf_fail(error, "--nodes: \"%s\" is no host name", host);
        if (via != GF_VIA_SRUN && !g_hash_table_contains(visits->logins, host))
            g_hash_table_insert(visits->logins, g_strdup(host), g_new0(GfVisit, 1));
        g_hash_table_insert(visits->by_node, name, g_hash_table_lookup(visits->logins, host));
    }
    visits->total = g_hash_table_size(visits->logins);
    show_progress(visits);
    if (via == GF_VIA_CLUSH)
        return ask_by_clush(visits, error);
    if (via == GF_VIA_SSH)
        ask_by_ssh(visits);
    if (via == GF_VIA_SRUN || (gathering->via == GF_VIA_ANY && is_installed(GF_VIA_SRUN)))
        ask_by_srun(visits, nodes);
    return TRUE;
}

GfVisits *gf_visits_make(const GfSnapshot *cluster_snapshot, const GPtrArray *nodes,
                         const char *script, const GfGathering *gathering, GError **error)
{
    g_autoptr(GfVisits) visits = g_new(GfVisits, 1);
    *visits = (GfVisits){
        .cluster_snapshot = cluster_snapshot,
        .gathering = gathering,
        .script = script,
        .logins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, visit_free),
        .jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, visit_free),
        .by_node = g_hash_table_new(g_str_hash, g_str_equal),
        .submitted = g_ptr_array_new(),
        .pool = gf_source_pool_new(),
        .finished = g_async_queue_new(),
    };
    GF_FOREACH (const GfSource, source, cluster_snapshot->sources)
        g_hash_table_insert(visits->pool, gf_source_digest(source),
                            gf_record_copy(&gf_source_type, source));
    return ask(visits, nodes, error) ? g_steal_pointer(&visits) : NULL;
}
