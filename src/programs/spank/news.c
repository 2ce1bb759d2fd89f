#include "programs/spank/news.h"

#include "abi/fence.h"
#include "abi/places.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/bpf.h>

static bool kernel_has_denial(uint32_t job)
{
    union bpf_attr question;
    memset(&question, 0, sizeof question);
    question.pathname = (uintptr_t)(GF_PINNED_MAPS "/sightings");
    int map = (int)syscall(SYS_bpf, BPF_OBJ_GET, &question, sizeof question);
    if (map < 0)
        return false;

    struct gf_sighting key = {0};
    memset(&question, 0, sizeof question);
    question.map_fd = (uint32_t)map;
    question.next_key = (uintptr_t)&key;
    bool found = false;
    for (int i = 0; !found && i < GF_MAX_SIGHTINGS; i++) {
        if (syscall(SYS_bpf, BPF_MAP_GET_NEXT_KEY, &question, sizeof question) != 0)
            break;
        question.key = (uintptr_t)&key;
        found = key.job == job && key.denied;
    }
    close(map);
    return found;
}

/* Whoever has the lock may have taken a sighting, and not yet stored it. */
static bool is_locked(uint32_t job)
{
    struct flock byte = {.l_type = F_WRLCK, .l_start = job, .l_len = 1};
    int locks = open(GF_JOB_LOCKS, O_RDONLY | O_CLOEXEC);
    bool is_free = locks >= 0 && fcntl(locks, F_OFD_GETLK, &byte) == 0 && byte.l_type == F_UNLCK;
    if (locks >= 0)
        close(locks);
    return !is_free;
}

/* In the order in which a denial passes through them. */
bool gf_may_have_news(uint32_t job, const char *entry)
{
    struct stat status;
    return kernel_has_denial(job) || is_locked(job) || stat(entry, &status) != 0 ||
           (status.st_mode & GF_NEWS_MARK);
}
