#include "programs/hook/answer.h"

#include "base/text.h"
#include "host/cgroup-tree.h"
#include "host/cgroup.h"
#include "host/file.h"

#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

void gf_answer(const char *word, const char *text)
{
    g_autofree char *printable = gf_text_printable(text);
    printf("%s%s\n", word, printable);
}

void gf_answer_all(const char *word, const GPtrArray *texts)
{
    GF_FOREACH (const char, text, texts)
        gf_answer(word, text);
}

gboolean gf_answer_release_slurm(void)
{
    g_autofree char *cgroups = gf_root_read("", "/proc/self/cgroup");
    g_autofree char *job = cgroups ? gf_cgroup_find_job(cgroups, gf_cgroups_are_legacy()) : NULL;
    if (job || setsid() < 0)
        return FALSE;
    gf_answer(GF_SAY_DONE, "");
    if (freopen("/dev/null", "w", stdout))
        dup2(STDOUT_FILENO, STDERR_FILENO);
    gf_answer_give_up_priority();
    return TRUE;
}

void gf_answer_give_up_priority(void)
{
    (void)setpriority(PRIO_PROCESS, 0, 0);
}
