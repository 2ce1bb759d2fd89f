#include "docker/root/identity.h"

#include "docker/channel.h"
#include "docker/root/reach.h"

#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/capability.h>
#include <linux/securebits.h>

static gboolean take_ids(gint64 uid, gint64 gid)
{
    return setresgid((gid_t)gid, (gid_t)gid, (gid_t)gid) == 0 &&
           setresuid((uid_t)uid, (uid_t)uid, (uid_t)uid) == 0;
}

static gboolean keep_file_capabilities(void)
{
    static const int kept[] = {CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER, CAP_FSETID};
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        sets[0].permitted |= 1U << kept[i];
    sets[0].effective = sets[0].inheritable = sets[0].permitted;
    if (syscall(SYS_capset, &header, sets) != 0)
        return FALSE;
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, kept[i], 0, 0) != 0)
            return FALSE;
    return TRUE;
}

void gf_identity_take(const GfIdentity *identity)
{
    if (identity->namespace < 0) {
        gf_reach_as_user(identity->caller);
        return;
    }
    gint64 owner = gf_ids_owner(identity->map->first);
    gf_reach_take_groups(identity->caller);
    if (!take_ids(owner, owner) || setns(identity->namespace, CLONE_NEWUSER) != 0 ||
        prctl(PR_SET_SECUREBITS, SECBIT_NOROOT) != 0 ||
        !take_ids(identity->map->uid, identity->map->gid) || !keep_file_capabilities() ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_DUMPABLE, 0) != 0)
        err(EXIT_FAILURE, "cannot join the container's user namespace");
}

static G_NORETURN void serve(int channel, GfIdentityTask task, gconstpointer data)
{
    /* The user can stop this process. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int descriptor;
    json_decref(gf_channel_receive(channel, &descriptor));
    json_t *answer = json_object();
    GError *error = NULL;
    task(data, answer, &descriptor, &error);
    if (error)
        gf_channel_note_error(answer, error);
    _exit(gf_channel_send(channel, answer, descriptor, NULL) ? EXIT_SUCCESS : EXIT_FAILURE);
}

json_t *gf_identity_run(const GfIdentity *identity, GfIdentityTask task, gconstpointer data,
                        int *descriptor, GError **error)
{
    int ends[2];
    if (!gf_channel_open(ends, error))
        return NULL;
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        gf_identity_take(identity);
        serve(ends[1], task, data);
    }
    close(ends[1]);
    json_t *answer = gf_channel_ask(ends[0], "run", NULL, descriptor, error);
    close(ends[0]);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    return answer;
}
