/*
 * gpufence-slurm SECONDS SLURM.CONF VERB [JOB...]: all that gpufence asks of the controller.
 *
 * A program of its own, because libslurm exits on a bad slurm.conf, waits a minute for a missing
 * include, and changes its ABI with each release. gpufence itself must run in spite of all three.
 */
#include "base/base.h"
#include "base/numbers.h"
#include "base/text.h"
#include "programs/slurm-helper/helper.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST_JOB_ARGUMENT 4

static guint timeout;

/* SIGALRM's default action ends the process, wherever in libslurm it is waiting. */
void gf_renew_deadline(guint times)
{
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    alarm(times * timeout);
}

gboolean gf_fail_in_slurm(GError **error)
{
    return gf_fail(error, "%s", slurm_strerror(errno));
}

gboolean gf_load_job(gint64 id, job_info_msg_t **message, const slurm_job_info_t **job,
                     GError **error)
{
    *job = NULL;
    gf_renew_deadline(1);
    if (slurm_load_job(message, (uint32_t)id, SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL) != SLURM_SUCCESS)
        return errno == ESLURM_INVALID_JOB_ID || gf_fail_in_slurm(error);
    /* The number of an array or a heterogeneous job brings all its parts. */
    for (uint32_t i = 0; i < (*message)->record_count; i++)
        if ((*message)->job_array[i].job_id == id)
            *job = &(*message)->job_array[i];
    return TRUE;
}

job_info_msg_t *gf_load_all_jobs(GError **error)
{
    job_info_msg_t *jobs;
    if (slurm_load_jobs(0, &jobs, SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL) == SLURM_SUCCESS)
        return jobs;
    gf_fail_in_slurm(error);
    return NULL;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        gboolean (*run)(const GArray *jobs, GError **error);
        int least_jobs;
    } verbs[] = {
        {"cluster", gf_verb_cluster, 0},     {"jobs", gf_verb_jobs, 0},
        {"node", gf_verb_node, 0},           {"rivals", gf_verb_rivals, 1},
        {"wait", gf_verb_wait, 2},           {"movable", gf_verb_movable, 1},
        {"requeue", gf_verb_requeue, 1},     {"steer", gf_verb_steer, 2},
        {"advise", gf_verb_advise, 1},       {"restart", gf_verb_restart, 1},
        {"gres-used", gf_verb_gres_used, 0}, {"watch-nodes", gf_verb_watch_nodes, 0},
        {"packed", gf_verb_packed, 0},       {"pending", gf_verb_pending, 1},
        {"describe", gf_verb_describe, 2},   {"tell", gf_verb_tell, 1},
        {"cancel", gf_verb_cancel, 2},
    };
    g_autoptr(GArray) jobs = gf_numbers_new();
    for (int i = FIRST_JOB_ARGUMENT; i < argc; i++)
        gf_numbers_add(jobs, gf_text_number(argv[i]));

    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (argc < FIRST_JOB_ARGUMENT + verbs[i].least_jobs || gf_text_number(argv[1]) < 1 ||
            !g_str_equal(argv[3], verbs[i].name))
            continue;
        timeout = (guint)gf_text_number(argv[1]);
        gf_renew_deadline(1);
        slurm_init(*argv[2] ? argv[2] : NULL);
        g_autoptr(GError) error = NULL;
        if (verbs[i].run(jobs, &error))
            return EXIT_SUCCESS;
        g_printerr("%s\n", error->message);
        return EXIT_FAILURE;
    }
    g_printerr(
        "usage: gpufence-slurm SECONDS SLURM.CONF VERB [JOB...]; gpufence runs this itself\n");
    return EXIT_FAILURE;
}
