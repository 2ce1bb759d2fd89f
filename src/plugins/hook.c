/* gpufence-hook VERB JOB UID TASK: the work of spank_gpufence.so, in a process of its own. */
#include "collect/cgroup-tree.h"
#include "collect/cgroup.h"
#include "collect/controller.h"
#include "collect/file.h"
#include "collect/programs.h"
#include "docker/sweep.h"
#include "fence/booking.h"
#include "fence/containers.h"
#include "fence/jobs.h"
#include "fence/occupants.h"
#include "fence/sightings.h"
#include "fence/survey.h"
#include "ledger/leases.h"
#include "model/base.h"
#include "model/numbers.h"
#include "model/text.h"
#include "plugins/allocation.h"
#include "plugins/protocol.h"
#include "rules/rules.h"

#include <inttypes.h>
#include <poll.h>
#include <slurm/slurm_version.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Slurm loads only a plugin that was built for its series. */
#define SLURM_RELEASE                                                                              \
    GF_RELEASE(SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),                                          \
               SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER),                                          \
               SLURM_VERSION_MICRO(SLURM_VERSION_NUMBER))

#define SWEEP_PATIENCE_MS 8000

typedef struct {
    const char *node;
    gint64 job;
    gint64 uid;
    gint64 task; /* the pid of a step's first, or 0 */
} Call;

static void say(const char *word, const char *text)
{
    g_autofree char *printable = gf_text_printable(text);
    printf("%s%s\n", word, printable);
}

/*
 * Lets Slurm go on while this finishes. It must have the ledger's lock, for which the next hook
 * waits. Not under PrologFlags=RunInJob, where the job's end would kill it.
 */
static void release_slurm(void)
{
    g_autofree char *cgroups = gf_root_read("", "/proc/self/cgroup");
    g_autofree char *job = cgroups ? gf_cgroup_find_job(cgroups, gf_cgroups_are_legacy()) : NULL;
    if (job || setsid() < 0)
        return;
    say(GF_SAY_DONE, "");
    if (freopen("/dev/null", "w", stdout))
        dup2(STDOUT_FILENO, STDERR_FILENO);
}

static GfKeeper *take_keeper(gboolean releases_slurm)
{
    g_autoptr(GError) error = NULL;
    int lock = gf_store_lock(&error);
    if (lock >= 0 && releases_slurm)
        release_slurm();
    g_autoptr(GPtrArray) rules = gf_rule_names();
    GfKeeper *keeper = lock < 0 ? NULL : gf_keeper_open_locked(lock, rules, &error);
    if (!keeper)
        say(GF_SAY_LOG, error->message);
    return keeper;
}

static GfKeeper *open_keeper(void)
{
    return take_keeper(FALSE);
}

/* Notices go to slurmd's log too, which is there even when the ledger's disk is full. */
static void commit(GfKeeper *keeper)
{
    gf_keeper_commit(keeper, NULL);
    GF_FOREACH (const char, notice, keeper->ledger->notices)
        say(GF_SAY_LOG, notice);
}

static void on_slurmd_start(G_GNUC_UNUSED const Call *call)
{
    g_autoptr(GfRoster) roster = gf_allocation_survey_slurmd(getppid());
    g_autoptr(GfKeeper) keeper = open_keeper();
    if (!keeper)
        return;
    gf_ledger_put_roster(keeper->ledger, g_steal_pointer(&roster));
    const GfState *state = keeper->ledger->state;
    if (state->mode != state->wanted)
        gf_keeper_pursue(keeper, state->wanted);
    commit(keeper);
}

/* Returns what is left to find out from the controller, if anything. */
static GfBooking *begin_job(const Call *call, gboolean in_prolog)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GfRoster) roster = gf_roster_read(call->node);
    gboolean was_stored = roster != NULL;
    if (!roster)
        roster = gf_survey_roster(NULL, call->node, NULL);
    g_autoptr(GPtrArray) cards = gf_allocation_read(roster, call->job, in_prolog, &error);

    g_autoptr(GfKeeper) keeper = open_keeper();
    if (!keeper)
        return NULL;
    if (!was_stored)
        gf_ledger_put_roster(keeper->ledger, g_steal_pointer(&roster));
    else if (gf_roster_is_outdated(roster))
        gf_ledger_notice(keeper->ledger, "gres.conf has changed since slurmd started; jobs get "
                                         "GPUs by the former list until slurmd restarts");

    /* A slurmd that has lost its state runs the prolog again at a job's next step. */
    const GfEntry *entry = gf_ledger_find(keeper->ledger, call->node, call->job);
    gboolean is_running = entry && !gf_entry_has_ended(entry) && gf_entry_has_step(entry);
    entry = NULL;
    if (!is_running && cards)
        entry = gf_job_begin(keeper, call->node, call->job, call->uid, g_steal_pointer(&cards));
    else if (!is_running)
        gf_job_leave_to_slurm(keeper, call->node, call->job, error->message);
    GfBooking *booking = entry ? gf_booking_new(keeper, entry, SLURM_RELEASE) : NULL;
    commit(keeper);
    return booking;
}

static void admit_job(const Call *call, gboolean in_prolog)
{
    g_autoptr(GfBooking) booking = begin_job(call, in_prolog);
    if (!booking)
        return;
    gf_booking_resolve(booking);
    g_autoptr(GfKeeper) keeper = open_keeper();
    if (!keeper)
        return;
    gf_booking_record(booking, keeper);
    commit(keeper);
}

static void on_prolog(const Call *call)
{
    admit_job(call, TRUE);
}

static void answer_step(const GfEntry *entry)
{
    g_autofree char *file = gf_entry_path(entry);
    say(GF_SAY_ENTRY, file);
    if (entry->refusal)
        say(GF_SAY_REFUSE, entry->refusal);
    if (entry->standing != GF_STANDING_FENCED)
        return;
    GF_FOREACH (const GfCard, card, entry->cards) {
        g_autofree char *line = g_strdup_printf("%" PRId64 " %s", card->idx, card->gpu->device);
        say(GF_SAY_GPU, line);
    }
}

static void bind_job(GfKeeper *keeper, const Call *call, const char *cgroup)
{
    GfEntry *entry = gf_ledger_find(keeper->ledger, call->node, call->job);
    if (!cgroup && call->task && keeper->ledger->state->mode == GF_MODE_ENFORCE)
        gf_keeper_fall_back(keeper, GF_MODE_AUDIT,
                            "a job started outside the cgroups in which the fence knows jobs, "
                            "and would have been denied its own GPUs");
    if (!entry || gf_entry_has_ended(entry))
        gf_job_leave_to_slurm(keeper, call->node, call->job, "it has no entry from its prolog");
    else if (cgroup && !entry->cgroup)
        gf_job_bind(keeper, entry, cgroup);
}

static void on_step(const Call *call)
{
    g_autofree char *text =
        gf_root_read("", "/proc/%" PRId64 "/cgroup", call->task ? call->task : getppid());
    g_autofree char *cgroup = text ? gf_cgroup_find_job(text, gf_cgroups_are_legacy()) : NULL;

    /* A later step needs no lock, so nothing that keeps it can cost the step its numbering. */
    g_autoptr(GfEntry) stored = gf_entry_read(call->node, call->job);
    if (stored && cgroup && stored->cgroup && !gf_entry_has_ended(stored)) {
        answer_step(stored);
        return;
    }
    /*
     * slurmd may skip the prolog of a requeued job that comes back within two minutes. Any job can
     * be taken in late, as long as nothing of it has counted its GPUs without the fence.
     */
    if (cgroup && (stored ? gf_entry_has_ended(stored) : !gf_cgroup_has_task(cgroup)))
        admit_job(call, FALSE);
    g_autoptr(GfKeeper) keeper = text ? open_keeper() : NULL;
    if (!keeper)
        return;
    bind_job(keeper, call, cgroup);
    commit(keeper);
    const GfEntry *entry = gf_ledger_find(keeper->ledger, call->node, call->job);
    if (entry)
        answer_step(entry);
}

static void on_step_end(const Call *call)
{
    g_autoptr(GfKeeper) keeper = open_keeper();
    if (!keeper)
        return;
    GfEntry *entry = gf_ledger_find(keeper->ledger, call->node, call->job);
    g_autoptr(GPtrArray) lines =
        entry ? gf_sightings_tell(entry, keeper->ledger->state->settings->tell_jobs)
              : gf_strings_new();
    GF_FOREACH (const char, line, lines)
        say(GF_SAY_TELL, line);
    commit(keeper);
}

/* An allocation would otherwise go on, with none of its steps able to run. */
static void on_refused(const Call *call)
{
    g_autoptr(GfEntry) entry = gf_entry_read(call->node, call->job);
    g_autoptr(GArray) jobs = gf_numbers_new();
    gf_numbers_add(jobs, call->job);
    if (entry && entry->refusal && !entry->requeued)
        g_free(gf_controller_command("cancel", jobs, NULL));
}

static void end_job(const Call *call, gboolean releases_slurm)
{
    g_autoptr(GfKeeper) keeper = take_keeper(releases_slurm);
    if (!keeper)
        return;
    GfEntry *entry = gf_ledger_find(keeper->ledger, call->node, call->job);
    g_autoptr(GPtrArray) waiters = entry ? g_ptr_array_ref(entry->waiters) : gf_strings_new();
    if (entry)
        gf_job_end(keeper, entry);
    commit(keeper);
    g_clear_pointer(&keeper, gf_keeper_free);
    gf_booking_release(call->job, waiters);
}

/* Slurm kills the epilog's process group. */
static void leave_process_group(G_GNUC_UNUSED gpointer unused)
{
    setsid();
}

/* The next job may want the same names, so this waits a while. A slow sweep goes on alone. */
static void sweep_engine(void)
{
    g_autofree char *guard = gf_program_find(GF_GUARD_PROGRAM);
    const char *words[] = {guard, "sweep", NULL};
    GF_AUTOCLOSE int complaints = -1;
    char text[BUFSIZ] = {0};
    if (guard &&
        g_spawn_async_with_pipes("/", (char **)words, NULL, G_SPAWN_STDOUT_TO_DEV_NULL,
                                 leave_process_group, NULL, NULL, NULL, NULL, &complaints, NULL) &&
        poll(&(struct pollfd){.fd = complaints, .events = POLLIN}, 1, SWEEP_PATIENCE_MS) > 0 &&
        read(complaints, text, sizeof text - 1) > 0)
        say(GF_SAY_LOG, g_strchomp(text));
}

static void on_epilog(const Call *call)
{
    /* First, or the ledger would take their processes for leftovers. */
    g_autoptr(GPtrArray) leases = gf_leases_revoke(call->node, call->job);
    gf_containers_end(leases);
    end_job(call, leases->len == 0);
    if (leases->len > 0)
        sweep_engine();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(const Call *call);
    } verbs[] = {
        {"slurmd-start", on_slurmd_start}, {"prolog", on_prolog},   {"step", on_step},
        {"step-end", on_step_end},         {"refused", on_refused}, {"epilog", on_epilog},
    };
    /* Slurm's daemons leave descriptors open, and a job's output ends only when all are closed. */
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);

    for (size_t i = 0; argc == 5 && geteuid() == 0 && i < G_N_ELEMENTS(verbs); i++) {
        if (!g_str_equal(argv[1], verbs[i].name))
            continue;
        Call call = {g_getenv("SLURMD_NODENAME"), gf_text_number(argv[2]), gf_text_number(argv[3]),
                     gf_text_number(argv[4])};
        if (call.node || verbs[i].run == on_slurmd_start)
            verbs[i].run(&call);
        else
            say(GF_SAY_LOG, "Slurm did not say which node this is");
        return EXIT_SUCCESS;
    }
    g_printerr("usage: " GF_HOOK_PROGRAM
               " VERB JOB UID TASK; spank_gpufence.so runs this, as root\n");
    return EXIT_FAILURE;
}
