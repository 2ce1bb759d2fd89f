#include "slurm/sbatch-options.h"

#include "base/text.h"
#include "model/gres.h"

#include <getopt.h>
#include <string.h>

/* NAME, or LETTER/NAME; then = if it takes a value, or ? if it may. Of releases 22.05 to 26.05. */
static const char all_options[] =
    "A/account= acctg-freq= a/array= batch= bb= bbf= b/begin= D/chdir= cluster-constraint= "
    "M/clusters= comment= consolidate-segments C/constraint= container= container-id= "
    "container-type= contiguous S/core-spec= cores-per-socket= cpu-freq= cpus-per-gpu= "
    "c/cpus-per-task= deadline= delay-boot= d/dependency= m/distribution= e/error= x/exclude= "
    "exclusive? export= export-file= external extra= B/extra-node-info= get-user-env? gid= "
    "gpu-bind= gpu-freq= G/gpus= gpus-per-node= gpus-per-socket= gpus-per-task= gres= gres-flags= "
    "hint= H/hold ignore-pbs i/input= J/job-name= kill-on-invalid-dep= L/licenses= mail-type= "
    "mail-user= mcs-label= mem= mem-bind= mem-per-cpu= mem-per-gpu= mem-update= mincpus= network= "
    "nice? k/no-kill? no-requeue F/nodefile= w/nodelist= N/nodes= n/ntasks= ntasks-per-core= "
    "ntasks-per-gpu= ntasks-per-node= ntasks-per-socket= oom-kill-step? open-mode= o/output= "
    "O/overcommit s/oversubscribe parsable p/partition= power= prefer= priority= profile= "
    "propagate? q/qos= Q/quiet reboot requeue? reservation= resources= resv-ports? segment= "
    "signal= sockets-per-node= spread-job spread-segments stepmgr switches= tasks-per-node= "
    "test-only thread-spec= threads-per-core= t/time= time-min= tmp= tres-bind= tres-per-task= "
    "uid= use-min-nodes v/verbose W/wait wait-all-nodes= wckey= wrap=";

#define FIRST_WITHOUT_LETTER 256

GHashTable *gf_sbatch_options_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void set_option(GHashTable *options, const char *name, const char *value)
{
    /* The three ways to ask for memory replace each other. */
    static const char *const memories[] = {"mem", "mem-per-cpu", "mem-per-gpu", NULL};
    for (size_t i = 0; memories[i] && g_strv_contains(memories, name); i++)
        g_hash_table_remove(options, memories[i]);
    if (g_str_equal(name, "tasks-per-node"))
        name = "ntasks-per-node";
    g_hash_table_insert(options, g_strdup(name), g_strdup(value ? value : ""));
}

/* Cuts up `entries`, into which the table points. */
static struct option *make_table(char **entries, GString *letters)
{
    struct option *table = g_new0(struct option, g_strv_length(entries) + 1);
    for (int i = 0; entries[i]; i++) {
        char *entry = entries[i], *mark = entry + strcspn(entry, "=?");
        gboolean has_letter = entry[1] == '/';
        int takes = *mark == '=' ? required_argument : *mark ? optional_argument : no_argument;
        *mark = '\0';
        table[i] = (struct option){entry + (has_letter ? 2 : 0), takes, NULL,
                                   has_letter ? entry[0] : FIRST_WITHOUT_LETTER + i};
        if (has_letter)
            g_string_append_printf(letters, "%c%.*s", entry[0], takes, "::");
    }
    return table;
}

int gf_sbatch_options_add(GHashTable *options, char **words, GError **error)
{
    g_auto(GStrv) entries = g_strsplit(all_options, " ", -1);
    g_autoptr(GString) letters = g_string_new("+:");
    g_autofree struct option *table = make_table(entries, letters);
    int count = (int)g_strv_length(words) + 1;
    g_autofree char **argv = g_new0(char *, (gsize)count + 1);
    argv[0] = entries[0];
    memcpy(argv + 1, words, sizeof *words * (size_t)count);

    optind = 0;
    for (int at = 1, found; (found = getopt_long(count, argv, letters->str, table, NULL)) != -1;
         at = optind) {
        const struct option *option = table;
        while (option->name && option->val != found)
            option++;
        if (!option->name) {
            g_autofree char *shown = gf_text_clip(argv[at]);
            gf_fail(error, found == ':' ? "%s needs a value" : "sbatch has no option %s", shown);
            return -1;
        }
        set_option(options, option->name, optarg);
    }
    return optind - 1;
}

void gf_sbatch_options_add_environment(GHashTable *options)
{
    static const char *const names[] = {
        "account", "constraint",  "cpus-per-gpu",  "exclusive",       "gpus",
        "gres",    "hint",        "mem-per-cpu",   "gpus-per-node",   "gpus-per-socket",
        "qos",     "mem-per-gpu", "overcommit",    "gpus-per-task",   "partition",
        "mem",     "reservation", "tres-per-task", "threads-per-core"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *upper =
            g_ascii_strup(g_str_equal(names[i], "mem") ? "mem-per-node" : names[i], -1);
        g_autofree char *variable = g_strconcat("SBATCH_", g_strdelimit(upper, "-", '_'), NULL);
        if (g_getenv(variable))
            set_option(options, names[i], g_getenv(variable));
    }
}

typedef struct {
    GHashTable *options;
    GStringChunk *strings;
    GError *error; /* the first */
} Reader;

static const char *read_text(Reader *reader, const char *name)
{
    const char *value = g_hash_table_lookup(reader->options, name);
    return value && *value ? g_string_chunk_insert(reader->strings, value) : NULL;
}

static gint64 refuse(Reader *reader, const char *name, const char *expected)
{
    g_autofree char *shown = gf_text_clip(g_hash_table_lookup(reader->options, name));
    if (!reader->error)
        gf_fail(&reader->error, "--%s=%s: expected %s", name, shown, expected);
    return 0;
}

static gint64 read_count(Reader *reader, const char *name)
{
    const char *value = g_hash_table_lookup(reader->options, name);
    gint64 count = value ? gf_text_number(value) : 0;
    return value && count < 1 ? refuse(reader, name, "a number from 1") : count;
}

/* GF_UNKNOWN if the option is not given. */
static gint64 read_size(Reader *reader, const char *name)
{
    const char *value = g_hash_table_lookup(reader->options, name);
    gint64 size = value ? gf_memory_parse(value) : GF_UNKNOWN;
    return value && (size == GF_UNKNOWN || strchr(value, '.'))
               ? refuse(reader, name, "a whole size, such as 4G or 4500M")
               : size;
}

static void read_nodes(Reader *reader, GfJobRequest *request)
{
    const char *value = g_hash_table_lookup(reader->options, "nodes");
    g_autoptr(GPtrArray) ends = gf_text_words(value, "-");
    if (ends->len == 1 || ends->len == 2) {
        request->min_nodes = gf_text_number(ends->pdata[0]);
        request->max_nodes = gf_text_number(ends->pdata[ends->len - 1]);
    }
    if (value && (request->min_nodes < 1 || request->max_nodes < request->min_nodes))
        refuse(reader, "nodes", "a number, or a range such as 2-4");
}

/* Joins an option that lists GRES with one that lists GPUs, such as a100:2. Either may be NULL. */
static const char *read_list(Reader *reader, const char *gres_option, const char *gpu_option)
{
    g_autoptr(GPtrArray) items =
        gf_text_words(gres_option ? read_text(reader, gres_option) : NULL, ",");
    g_autoptr(GPtrArray) gpus = gf_text_words(read_text(reader, gpu_option), ",");
    if (items->len == 1 && gf_text_list_has("none", items->pdata[0]))
        g_ptr_array_set_size(items, 0);
    GF_FOREACH (const char, item, gpus)
        g_ptr_array_insert(items, (int)item_index, g_strconcat("gpu:", item, NULL));

    g_autofree char *list = gf_strings_join(items, ",");
    return *list ? g_string_chunk_insert(reader->strings, list) : NULL;
}

static const char *per_gpu(Reader *reader, gint64 amount)
{
    g_autofree char *list = g_strdup_printf("gpu:%" PRId64, amount);
    return amount > 0 ? g_string_chunk_insert(reader->strings, list) : NULL;
}

/* --extra-node-info=SOCKETS:CORES:THREADS, and the hints that stand for one thread a core. */
static void read_topology(Reader *reader, GfJobRequest *request)
{
    const char *parts = read_text(reader, "extra-node-info"), *hint = read_text(reader, "hint");
    g_auto(GStrv) counts = g_strsplit(parts ? parts : "", ":", 3);
    gint64 *fields[] = {&request->sockets_per_node, &request->cores_per_socket,
                        &request->threads_per_core};
    for (size_t i = 0; i < G_N_ELEMENTS(fields) && counts[i]; i++)
        *fields[i] = MAX(gf_text_number(counts[i]), *fields[i]);
    if (gf_text_list_has(hint, "nomultithread") || gf_text_list_has(hint, "compute_bound") ||
        gf_text_list_has(hint, "memory_bound"))
        request->threads_per_core = 1;
}

gboolean gf_sbatch_options_apply(GHashTable *options, GfJobRequest *request, GStringChunk *strings,
                                 GError **error)
{
    Reader reader = {options, strings, NULL}, *from = &reader;
    gint64 per_node = read_size(from, "mem"), per_cpu = read_size(from, "mem-per-cpu");
    *request = (GfJobRequest){
        .submitter = {NULL, read_text(from, "account"), read_text(from, "qos"),
                      read_text(from, "reservation")},
        .partitions = read_text(from, "partition"),
        .constraint = read_text(from, "constraint"),
        .required_nodes = read_text(from, "nodelist"),
        .per_job = read_list(from, NULL, "gpus"),
        .per_node = read_list(from, "gres", "gpus-per-node"),
        .per_socket = read_list(from, NULL, "gpus-per-socket"),
        .per_task = read_list(from, "tres-per-task", "gpus-per-task"),
        .cpus_per_tres = per_gpu(from, read_count(from, "cpus-per-gpu")),
        .memory_per_tres = per_gpu(from, read_size(from, "mem-per-gpu")),
        .tasks = read_count(from, "ntasks"),
        .tasks_per_node = read_count(from, "ntasks-per-node"),
        .tasks_per_socket = read_count(from, "ntasks-per-socket"),
        .tasks_per_core = read_count(from, "ntasks-per-core"),
        .tasks_per_gpu = read_count(from, "ntasks-per-gpu"),
        .cpus_per_node = read_count(from, "mincpus"),
        .cpus_per_task = read_count(from, "cpus-per-task"),
        .sockets_per_node = read_count(from, "sockets-per-node"),
        .cores_per_socket = read_count(from, "cores-per-socket"),
        .threads_per_core = read_count(from, "threads-per-core"),
        .memory_per_node = MAX(per_node, 0),
        .memory_per_cpu = MAX(per_cpu, 0),
        .all_memory = per_node == 0 || per_cpu == 0,
        .exclusive = g_hash_table_contains(options, "exclusive") &&
                     !gf_text_list_has("user,mcs,topo", g_hash_table_lookup(options, "exclusive")),
        .has_core_spec = g_hash_table_contains(options, "core-spec") ||
                         g_hash_table_contains(options, "thread-spec"),
        .overcommit = g_hash_table_contains(options, "overcommit"),
        .is_batch = TRUE,
    };
    read_nodes(from, request);
    read_topology(from, request);
    if (reader.error)
        g_propagate_error(error, reader.error);
    return !reader.error;
}
