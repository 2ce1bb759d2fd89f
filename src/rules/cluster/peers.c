/* Nodes that are not like their peers. */
#include "rules/check.h"

#include "base/text.h"
#include "model/hostlist.h"

#include <string.h>

/* The nodes that have one value of something. */
typedef struct {
    char *value;
    GPtrArray *nodes;
    const GfSnapshot *example;
} Camp;

typedef struct {
    GPtrArray *camps;
    GHashTable *by_value;
} Camps;

static void camp_free(gpointer data)
{
    Camp *camp = data;
    g_free(camp->value);
    g_ptr_array_unref(camp->nodes);
    g_free(camp);
}

static void camps_clear(Camps *camps)
{
    g_hash_table_unref(camps->by_value);
    g_ptr_array_unref(camps->camps);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Camps, camps_clear)

static Camps camps_new(void)
{
    return (Camps){g_ptr_array_new_with_free_func(camp_free),
                   g_hash_table_new(g_str_hash, g_str_equal)};
}

static Camp *camp_of(Camps *camps, const char *value, const GfSnapshot *example)
{
    Camp *camp = g_hash_table_lookup(camps->by_value, value);
    if (!camp) {
        camp = g_new(Camp, 1);
        *camp = (Camp){g_strdup(value), g_ptr_array_new(), example};
        g_ptr_array_add(camps->camps, camp);
        g_hash_table_insert(camps->by_value, camp->value, camp);
    }
    return camp;
}

/* Something in which peers should agree. */
typedef struct Trait Trait;
struct Trait {
    /* Peers are of one kind. NULL for a node that has none. */
    char *(*kind)(const GfMachine *machine);
    /* NULL if it is unknown. */
    const char *(*value)(const Trait *trait, const GfSnapshot *snapshot);
    void (*report)(GfCheck *check, const Trait *trait, const Camp *odd, const Camp *usual,
                   const char *usual_nodes);
    gboolean needs_majority; /* a site may give each node its own */
    GfRole role;
    GHashTable *digests; /* of files, by the addresses of their sources */
};

static void compare_peers(GfCheck *check, const Trait *trait, const GPtrArray *peers)
{
    g_auto(Camps) camps = camps_new();
    const Camp *usual = NULL;
    GF_FOREACH (const GfSnapshot, peer, peers) {
        const char *value = trait->value(trait, peer);
        if (value)
            g_ptr_array_add(camp_of(&camps, value, peer)->nodes, peer->machine->node);
    }
    GF_FOREACH (const Camp, camp, camps.camps)
        if (!usual || camp->nodes->len > usual->nodes->len)
            usual = camp;
    if (!usual || (trait->needs_majority && 2 * usual->nodes->len <= peers->len))
        return;
    g_autofree char *usual_nodes = gf_hostlist_fold_sorted(usual->nodes);
    GF_FOREACH (const Camp, camp, camps.camps)
        if (camp != usual)
            trait->report(check, trait, camp, usual, usual_nodes);
}

static void compare(GfCheck *check, const Trait *trait)
{
    g_autoptr(GPtrArray) kinds = gf_strings_new();
    g_autoptr(GHashTable) peers = gf_multimap_new();
    GF_FOREACH (const GfSnapshot, snapshot, check->machines) {
        g_autofree char *kind = trait->kind(snapshot->machine);
        if (kind && gf_multimap_add(peers, kind, snapshot))
            g_ptr_array_add(kinds, g_steal_pointer(&kind));
    }
    GF_FOREACH (const char, kind, kinds)
        compare_peers(check, trait, g_hash_table_lookup(peers, kind));
}

static char *any_machine(G_GNUC_UNUSED const GfMachine *machine)
{
    return g_strdup("");
}

static char *any_with_gpus(const GfMachine *machine)
{
    return machine->gpus->len > 0 ? g_strdup("") : NULL;
}

static char *same_model(const GfMachine *machine)
{
    const GfGpu *gpu = machine->gpus->len > 0 ? machine->gpus->pdata[0] : NULL;
    return gpu ? g_strconcat(gf_vendor_names[gpu->vendor], " ", gpu->model, NULL) : NULL;
}

static char *same_gpus(const GfMachine *machine)
{
    g_autofree char *model = same_model(machine);
    return model ? g_strdup_printf("%u %s", machine->gpus->len, model) : NULL;
}

/* The lines of a file and of its includes, less comments and the width of blanks. */
static GPtrArray *list_lines(const GfSnapshot *snapshot, GfRole role)
{
    GPtrArray *lines = gf_strings_new();
    GF_FOREACH (const GfSource, source, snapshot->sources) {
        const char *text = source->role == role ? source->text : NULL;
        g_autoptr(GPtrArray) raw = gf_text_words(text, "\r\n");
        GF_FOREACH (char, line, raw) {
            for (char *mark = line; (mark = strchr(mark, '#')); mark++)
                if (mark == line || mark[-1] != '\\') {
                    *mark = '\0';
                    break;
                }
            g_autoptr(GPtrArray) words = gf_text_words(line, " \t");
            if (words->len > 0)
                g_ptr_array_add(lines, gf_strings_join(words, " "));
        }
    }
    return lines;
}

static const char *digest_of_file(const Trait *trait, const GfSnapshot *snapshot)
{
    g_autoptr(GString) key = g_string_new(NULL);
    GF_FOREACH (const GfSource, source, snapshot->sources) {
        if (source->role == trait->role && source->failure)
            return NULL;
        if (source->role == trait->role)
            g_string_append_printf(key, "%p", (const void *)source);
    }
    char *digest = g_hash_table_lookup(trait->digests, key->str);
    if (!digest && key->len > 0) {
        g_autoptr(GPtrArray) lines = list_lines(snapshot, trait->role);
        g_autofree char *text = gf_strings_join(lines, "\n");
        digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
        g_hash_table_insert(trait->digests, g_strdup(key->str), digest);
    }
    return digest;
}

/* Quotes the first of `lines` that `others` lacks, if there is one. */
static gboolean quote_extra(GfFinding *finding, const char *label, const char *nodes,
                            const GPtrArray *lines, const GPtrArray *others)
{
    g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
    GF_FOREACH (char, line, others)
        g_hash_table_add(shared, line);
    GF_FOREACH (const char, line, lines) {
        if (!g_hash_table_contains(shared, line)) {
            gf_finding_fact(finding, label, "%s: %s", nodes, line);
            return TRUE;
        }
    }
    return FALSE;
}

static void report_file(GfCheck *check, const Trait *trait, const Camp *odd, const Camp *usual,
                        const char *usual_nodes)
{
    GfFinding *finding =
        gf_check_report(check, GF_SEVERITY_WARNING, odd->nodes,
                        "%s on " GF_NODES " differs from its peers'", gf_role_names[trait->role]);
    g_autofree char *nodes = gf_hostlist_fold_sorted(odd->nodes);
    g_autoptr(GPtrArray) own = list_lines(odd->example, trait->role);
    g_autoptr(GPtrArray) theirs = list_lines(usual->example, trait->role);
    gboolean has_more = quote_extra(finding, "only on", nodes, own, theirs);
    if (!quote_extra(finding, "missing on", nodes, theirs, own) && !has_more)
        gf_finding_fact(finding, "order", "%s: the same lines, reordered or repeated", nodes);
    gf_finding_fact(finding, "peers", "%s", usual_nodes);
    gf_finding_step(finding, "copy the right file there, and restart slurmd; if that changes a "
                             "node's GPU count, drain it first");
}

void gf_rule_files_differ(GfCheck *check)
{
    static char *(*const kinds[])(const GfMachine *) = {
        [GF_ROLE_SLURM] = any_machine,
        [GF_ROLE_GRES] = same_gpus,
        [GF_ROLE_CGROUP] = any_with_gpus,
    };
    g_autoptr(GHashTable) digests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (GfRole role = 0; check->machines->len > 1 && role < GF_ROLE_COUNT; role++)
        compare(check, &(Trait){kinds[role], digest_of_file, report_file, role == GF_ROLE_GRES,
                                role, digests});
}

static void quote_camps(GfFinding *finding, const char *label, const Camp *odd, const Camp *usual,
                        const char *usual_nodes)
{
    g_autofree char *nodes = gf_hostlist_fold_sorted(odd->nodes);
    gf_finding_fact(finding, label, "%s on %s", odd->value, nodes);
    gf_finding_fact(finding, "peers", "%s on %s", usual->value, usual_nodes);
}

static const char *driver_of(G_GNUC_UNUSED const Trait *trait, const GfSnapshot *snapshot)
{
    return snapshot->machine->driver;
}

static void report_driver(GfCheck *check, G_GNUC_UNUSED const Trait *trait, const Camp *odd,
                          const Camp *usual, const char *usual_nodes)
{
    GfFinding *finding = gf_check_report(check, GF_SEVERITY_WARNING, odd->nodes,
                                         "the GPU driver on " GF_NODES
                                         " differs from that of other nodes with the same GPUs");
    quote_camps(finding, "driver", odd, usual, usual_nodes);
    gf_finding_step(finding, "drain the node, install its peers' driver, and reboot it");
}

void gf_rule_driver_differs(GfCheck *check)
{
    compare(check, &(Trait){.kind = same_model, .value = driver_of, .report = report_driver});
}

static const char *mode_of(G_GNUC_UNUSED const Trait *trait, const GfSnapshot *snapshot)
{
    return gf_mode_names[snapshot->machine->fence ? snapshot->machine->fence->mode : GF_MODE_OFF];
}

static void report_mode(GfCheck *check, G_GNUC_UNUSED const Trait *trait, const Camp *odd,
                        const Camp *usual, const char *usual_nodes)
{
    GfFinding *finding =
        gf_check_report(check, GF_SEVERITY_WARNING, odd->nodes,
                        "the fence's mode on " GF_NODES " differs from the other GPU nodes'");
    quote_camps(finding, "mode", odd, usual, usual_nodes);
    gf_finding_step(finding,
                    "run `gpufence fence %s` there, and set [fence] mode for its next boot",
                    usual->value);
}

void gf_rule_fence_differs(GfCheck *check)
{
    compare(check, &(Trait){.kind = any_with_gpus, .value = mode_of, .report = report_mode});
}
