/* Takes the partition with most at stake, and puts its cure into words and commands. */
#include "policy/advice.h"

#include "base/moment.h"
#include "base/text.h"
#include "model/effective.h"
#include "policy/advice-options.h"
#include "policy/sharing.h"

#include <string.h>

#define PLAIN G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-./=,:+"
#define LINES_FOR_ONE_BROKEN 20
#define UNTIL_RELOAD " The command holds until Slurm next reads slurm.conf; to keep it, set "
#define FOLLOW_SETUP " `setup` prints the restarts that follow."

typedef struct {
    const GfSnapshot *snapshot;
    const GfPartitionFigures *figures;
    const GfPartitionOptions *options;
    const char *name; /* the partition's, as a word for the shell */
    GString *reason, *risk;
    GPtrArray *commands;
} Draft;

static char *quote(const char *word)
{
    return word[strspn(word, PLAIN)] ? g_shell_quote(word) : g_strdup(word);
}

G_GNUC_PRINTF(2, 3)
static void add_command(Draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(draft->commands, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static double percent(double part, double whole)
{
    return whole > 0 ? MIN(100 * part / whole, 100) : 0;
}

/* "WHO caused 80% of the time stranded while jobs waited." */
static void blame(Draft *draft, const char *who, double loss)
{
    g_string_append_printf(draft->reason,
                           "%s caused %.0f%% of the time stranded while jobs waited.", who,
                           percent(loss, draft->figures->stranded));
}

/* A group that gpufence.conf has twice is read as one, and a key's last value holds. */
static void add_setting(Draft *draft, const char *lines)
{
    const char *name = draft->figures->name;
    g_autofree char *group = name ? g_strdup_printf("[partition %s]", name) : g_strdup("[submit]");
    g_autofree char *quoted = quote(group), *folder = g_path_get_dirname(GF_SETTINGS_PATH);
    add_command(draft, "mkdir -p %s", folder);
    add_command(draft, "printf '%%s\\n' '' %s %s >>" GF_SETTINGS_PATH, quoted, lines);
}

/* With ReconfigFlags=KeepPartInfo, the controller does not take a partition's line anew. */
static void add_reload(Draft *draft, const char *pairs)
{
    const GfPair *flags = gf_config_find(draft->snapshot->config, GF_ROLE_SLURM, "ReconfigFlags");
    add_command(draft, "scontrol reconfigure");
    if (gf_text_list_has(gf_pair_value(flags), "KeepPartInfo"))
        add_command(draft, "scontrol update PartitionName=%s %s", draft->name, pairs);
}

static void add_unsharing(Draft *draft)
{
    g_string_append(draft->risk, "GPUs will be stranded again, and jobs will wait longer. Running "
                                 "jobs go on, and `setup` keeps the grace while they need it.");
    add_command(draft, "gpufence setup --unshare-cores %s --apply", draft->name);
    add_reload(draft, "OverSubscribe=NO");
}

static void word_wins_little(Draft *draft)
{
    const GfSharingOutcome *sharing = &draft->figures->sharing;
    g_string_append_printf(
        draft->reason,
        "Its jobs use their cores. By estimate, %" PRId64 " of %" PRId64
        " were slowed, which took back %.0f%% of the GPU time that sharing added.",
        sharing->slowed, draft->figures->jobs,
        percent(sharing->slowed_away, sharing->added - sharing->unmeasured));
    add_unsharing(draft);
}

static void tell_cut_short(Draft *draft)
{
    g_string_append_printf(
        draft->reason,
        "%" PRId64 " of its %" PRId64
        " jobs hit their time limit, perhaps because shared cores had slowed them.",
        draft->figures->sharing.cut_short, draft->figures->jobs);
}

static void word_kills(Draft *draft)
{
    tell_cut_short(draft);
    g_string_append(draft->reason, " They need more grace than OverTimeLimit can give.");
    add_unsharing(draft);
}

static void tell_grace(Draft *draft, gint64 grace)
{
    g_string_append_printf(draft->risk,
                           "Every job may run %" PRId64 " minute%s past its time limit, and so "
                           "delay jobs that were planned after it.",
                           grace, gf_plural(grace));
}

/* A longer grace that the site gives already stays. */
static void add_sharing(Draft *draft, gint64 needed)
{
    gint64 given = draft->options->facts.grace;
    gint64 grace = MAX(CLAMP(needed, 1, GF_SHARING_MAX_GRACE), given);
    g_autofree char *pairs = g_strdup_printf("OverSubscribe=FORCE:2 OverTimeLimit=%" PRId64, grace);
    if (given == GF_UNLIMITED) {
        g_string_append(draft->risk, "No job is killed for it, as OverTimeLimit is unlimited.");
        add_command(draft, "gpufence setup --share-cores %s --apply", draft->name);
        add_reload(draft, "OverSubscribe=FORCE:2");
        return;
    }
    tell_grace(draft, grace);
    add_command(draft, "gpufence setup --share-cores %s --grace %" PRId64 " --apply", draft->name,
                grace);
    add_reload(draft, pairs);
}

static void word_grace(Draft *draft)
{
    gint64 grace =
        MIN(MAX(draft->figures->sharing.grace, draft->figures->grace), GF_SHARING_MAX_GRACE);
    tell_cut_short(draft);
    if (draft->options->facts.can_share) {
        add_sharing(draft, grace);
        return;
    }
    /* `setup` would refuse. */
    g_string_append_printf(
        draft->reason, UNTIL_RELOAD "OverTimeLimit=%" PRId64 " on the partition's line.", grace);
    tell_grace(draft, grace);
    add_command(draft, "scontrol update PartitionName=%s OverTimeLimit=%" PRId64, draft->name,
                grace);
}

static void word_idle_cores(Draft *draft)
{
    const GfPartitionFigures *figures = draft->figures;
    g_string_append_printf(draft->reason,
                           "Cores that jobs held but did not use would have covered %.0f%% of the "
                           "time stranded while jobs waited.",
                           percent(figures->recoverable, figures->stranded));
    if (draft->options->is_unsure)
        g_string_append(draft->reason, " Not all of slurm.conf was seen: `setup` refuses if "
                                       "sharing would do harm.");
    g_string_append(draft->risk, "A job that does use its cores can take twice as long. ");
    if (gf_sharing_has_weights(draft->snapshot->config, GF_UNKNOWN) != GF_NO)
        g_string_append(draft->risk,
                        "To keep it to that, `gpufence setup watch` must have been run. ");
    g_string_append(draft->risk,
                    "A node starts no new job until those that ran before the change have ended. ");
    /* Without jobs' limits, the grace is the one that `setup` would choose. */
    const GfPartition *partition = draft->options->partition;
    if (figures->grace != GF_UNKNOWN || partition) {
        add_sharing(draft,
                    figures->grace != GF_UNKNOWN ? figures->grace : gf_sharing_grace(partition));
        return;
    }
    g_string_append(draft->risk,
                    "Every job gets a grace on its time limit, which `setup` chooses.");
    add_command(draft, "gpufence setup --share-cores %s --apply", draft->name);
    add_command(draft, "scontrol reconfigure");
}

static void word_defaults(Draft *draft)
{
    const GfJobDefaults *defaults = &draft->options->defaults;
    g_autoptr(GPtrArray) pairs = gf_strings_new();
    if (defaults->cpus_per_gpu)
        g_ptr_array_add(pairs, g_strdup_printf("DefCpuPerGPU=%" PRId64, defaults->cpus_per_gpu));
    if (defaults->memory_per_gpu)
        g_ptr_array_add(pairs, g_strdup_printf("DefMemPerGPU=%" PRId64, defaults->memory_per_gpu));
    g_autofree char *list = gf_strings_join(pairs, ","), *line = gf_strings_join(pairs, " ");
    const char *whole = draft->options->partition->whole_nodes ? "OverSubscribe=NO " : "";
    blame(draft, "Jobs that held only what the partition gives unasked",
          draft->figures->by_defaults);
    g_string_append_printf(draft->reason, UNTIL_RELOAD "%s%s on the partition's line.", whole,
                           line);
    g_string_append_printf(draft->risk,
                           "A job that needs more must now ask for it, or it is slowed or runs out "
                           "of memory. %" PRId64 " of %" PRId64
                           " such jobs are known to need more.",
                           draft->figures->need_defaults, draft->figures->defaulted);
    add_command(draft, "scontrol update PartitionName=%s %sJobDefaults=%s", draft->name, whole,
                list);
}

static void tell_keeping(Draft *draft, double loss)
{
    blame(draft, "Jobs with no GPU", loss);
    g_string_append(draft->reason, " None of them is too large to run beside the GPUs' shares.");
    g_string_append(draft->risk, "Jobs with no GPU will wait longer, and what is kept for a GPU is "
                                 "idle while no job wants that GPU. Backfill must keep nodes for "
                                 "fewer waiting jobs, so large jobs may wait longer too.");
}

static char *quote_path(const Draft *draft, const GfSource *source)
{
    const char *directory = draft->snapshot->directory;
    g_autofree char *path = g_path_is_absolute(source->path) || !directory
                                ? g_strdup(source->path)
                                : g_build_filename(directory, source->path, NULL);
    return quote(path);
}

/* On the line where the pair begins, puts `text` after what `pattern` matches. */
static void add_insertion(Draft *draft, const GfPair *pair, const char *pattern, const char *text)
{
    g_autofree char *path = quote_path(draft, pair->span.source);
    add_command(draft, "sed -i --follow-symlinks -E '%us/%s/&%s/I' %s",
                gf_source_line_at(pair->span.source, pair->span.start), pattern, text, path);
}

/* Without them, one job that waits for cores keeps all later jobs off its node. */
static void add_backfill_limits(Draft *draft)
{
    const GfConfig *config = draft->snapshot->config;
    const GfPair *pair = gf_config_find(config, GF_ROLE_SLURM, "SchedulerParameters");
    const char *missing = gf_effective_lacks_backfill_limits(config);
    if (!missing)
        return;
    g_autofree char *path = quote_path(draft, config->files[GF_ROLE_SLURM].source);
    g_autofree char *items = g_strconcat(missing, ",", NULL);
    if (pair)
        add_insertion(draft, pair, "SchedulerParameters *= *\"?", items);
    else
        add_command(draft, "printf '%%s\\n' '' SchedulerParameters=%s >>%s", missing, path);
}

static void word_restricted_cores(Draft *draft)
{
    g_autofree char *text =
        g_strdup_printf(" RestrictedCoresPerGPU=%" PRId64, draft->options->restricted_cores);
    tell_keeping(draft, draft->figures->by_no_gpu_cpus);
    GF_FOREACH (const GfNodeSpec, spec, draft->options->specs)
        add_insertion(draft, &spec->statement->pairs[0], "NodeName *= *[^[:space:]\\#]+", text);
    add_backfill_limits(draft);
    add_command(draft, "scontrol reconfigure");
}

static void word_reserve(Draft *draft)
{
    tell_keeping(draft, draft->figures->by_no_gpu);
    g_string_append(draft->reason, FOLLOW_SETUP);
    g_string_append(draft->risk, " Users can no longer resize a job with scontrol.");
    add_setting(draft, "'stranding = reserve'");
    add_command(draft, "gpufence setup --only submit,reserve --apply");
}

static void word_reject(Draft *draft)
{
    const GfPartitionFigures *figures = draft->figures;
    blame(draft, "Though they are warned, jobs that strand GPUs by themselves", figures->by_lone);
    g_string_append_printf(draft->risk,
                           "%" PRId64 " of %" PRId64 " jobs would have been refused; %" PRId64
                           " of them would pass if they asked for what they use. Users can no "
                           "longer resize a job with scontrol.",
                           figures->lone, figures->jobs, figures->lone_wasteful);
    add_setting(draft, "'stranding = reject' 'strict = yes'");
    add_command(draft, "scontrol reconfigure");
}

/* Why shared cores, which win most where they can, are not the answer. */
static void tell_of_sharing(Draft *draft)
{
    const GfPartitionFigures *figures = draft->figures;
    const GfPartitionOptions *options = draft->options;
    if (options->facts.shares_cores)
        g_string_append(draft->reason, " Its cores are shared already.");
    else if (!gf_advice_is_worth_sharing(figures, figures->recoverable + figures->unmeasured))
        g_string_append(draft->reason, " Shared cores would win little: jobs use theirs, or it is "
                                       "not cores that GPUs lack.");
    else if (!gf_advice_is_worth_sharing(figures, figures->recoverable))
        g_string_append(draft->reason, " Shared cores may win more, but too little is known of "
                                       "jobs' use of CPUs: see JobAcctGatherType.");
    else if (options->harm)
        g_string_append_printf(draft->reason,
                               " Jobs leave cores idle, but sharing those would do harm: %s.%s%s%s",
                               options->harm, options->cure ? " To allow it, " : "",
                               options->cure ? options->cure : "", options->cure ? "." : "");
}

static void word_warn(Draft *draft)
{
    blame(draft, "Jobs that strand GPUs by themselves", draft->figures->by_lone);
    tell_of_sharing(draft);
    g_string_append_printf(draft->risk,
                           "No job is refused or changed, so it wins only what users give up. "
                           "%" PRId64 " of %" PRId64 " jobs would have been warned.",
                           draft->figures->lone, draft->figures->jobs);
    /* A stricter setting that waits for the plugin would come into force with it. */
    if (draft->options->is_set_otherwise)
        add_setting(draft, "'stranding = warn'");
    if (draft->options->has_plugin) {
        add_command(draft, "scontrol reconfigure");
        return;
    }
    g_string_append(draft->reason, FOLLOW_SETUP);
    add_command(draft, "gpufence setup --only submit --apply");
}

static void word_little(Draft *draft)
{
    g_string_append(draft->reason, "Little or no GPU time was stranded while jobs waited.");
    g_string_append(draft->risk, "None.");
}

static void word_no_cure(Draft *draft)
{
    g_string_append(draft->reason, "No further setting would win the stranded time back safely.");
    tell_of_sharing(draft);
    g_string_append(draft->risk, "That time stays stranded.");
}

static const struct {
    const char *headline;
    void (*word)(Draft *draft);
} cures[GF_GROUND_COUNT] = {
    [GF_GROUND_SHARING_WINS_LITTLE] = {"go back to unshared cores", word_wins_little},
    [GF_GROUND_SHARING_KILLS] = {"go back to unshared cores", word_kills},
    [GF_GROUND_GRACE_TOO_SHORT] = {"give jobs more grace on their time limits", word_grace},
    [GF_GROUND_LITTLE_STRANDED] = {"change nothing", word_little},
    [GF_GROUND_DEFAULTS] = {"give jobs smaller defaults", word_defaults},
    [GF_GROUND_IDLE_CORES] = {"share cores", word_idle_cores},
    [GF_GROUND_CPU_JOBS_TAKE_CORES] = {"set RestrictedCoresPerGPU", word_restricted_cores},
    [GF_GROUND_CPU_JOBS] = {"reserve each GPU's share", word_reserve},
    [GF_GROUND_WARNINGS_IGNORED] = {"reject jobs that strand GPUs", word_reject},
    [GF_GROUND_LONE_JOBS] = {"warn of jobs that strand GPUs", word_warn},
    [GF_GROUND_NO_CURE] = {"change nothing", word_no_cure},
};

/* Harm that sharing does now comes first, then any cure, then what no cure can win. */
static int rank(GfChoice choice)
{
    if (choice.ground < GF_GROUND_LITTLE_STRANDED)
        return 3;
    return choice.action != GF_ACTION_NOTHING ? 2 : choice.ground == GF_GROUND_NO_CURE;
}

static const GfPartitionFigures *pick(const GfLosses *losses, const GfSnapshot *snapshot,
                                      GfChoice *best)
{
    const GfPartitionFigures *picked = NULL;
    GF_FOREACH (const GfPartitionFigures, figures, losses->figures) {
        g_auto(GfPartitionOptions) options = gf_partition_options(snapshot, losses, figures);
        GfChoice choice = gf_advice_choose(figures, &options.facts);
        if (!picked || rank(choice) > rank(*best) ||
            (rank(choice) == rank(*best) && choice.at_stake > best->at_stake)) {
            picked = figures;
            *best = choice;
        }
    }
    return picked;
}

static gboolean is_partial(const GfHistory *history)
{
    const GfReadCount *count = &history->count;
    return history->is_partial ||
           gf_read_count_left_out(count) > (count->jobs + count->steps) / LINES_FOR_ONE_BROKEN;
}

GfAdvice *gf_advice_make(const GfLosses *losses, const GfSnapshot *snapshot)
{
    GfAdvice *advice = g_new0(GfAdvice, 1);
    advice->commands = gf_strings_new();
    GfChoice choice = {0};
    const GfPartitionFigures *figures = pick(losses, snapshot, &choice);
    if (!figures || is_partial(losses->history)) {
        advice->at_stake = GF_UNKNOWN;
        advice->headline = g_strdup("change nothing yet");
        advice->reason = g_strdup("This history does not show all jobs, or not when they waited. "
                                  "The notes say what is missing.");
        advice->risk = g_strdup("Not known.");
        return advice;
    }

    g_auto(GfPartitionOptions) options = gf_partition_options(snapshot, losses, figures);
    g_autofree char *name = quote(figures->name ? figures->name : "");
    Draft draft = {snapshot,           figures,         &options, name, g_string_new(NULL),
                   g_string_new(NULL), advice->commands};
    cures[choice.ground].word(&draft);
    if (choice.action != GF_ACTION_NOTHING && losses->until - losses->since < 6 * GF_DAY)
        g_string_append(draft.risk, " This rests on less than a week of jobs.");

    gboolean is_general = choice.ground == GF_GROUND_LITTLE_STRANDED;
    advice->action = choice.action;
    advice->partition = is_general ? NULL : g_strdup(figures->name);
    advice->at_stake = is_general ? losses->stranded.while_waiting : choice.at_stake;
    advice->headline =
        g_strconcat(cures[choice.ground].headline, advice->partition ? " in partition " : NULL,
                    advice->partition, NULL);
    advice->reason = g_string_free(draft.reason, FALSE);
    advice->risk = g_string_free(draft.risk, FALSE);
    return advice;
}
