#include "plugins/news.h"

#include "ledger/places.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/bpf.h>

static bool kernel_has_sightings(void)
{
    char key[BUFSIZ];
    union bpf_attr question;
    memset(&question, 0, sizeof question);
    question.pathname = (uintptr_t)(GF_PINNED_MAPS "/sightings");
    int map = (int)syscall(SYS_bpf, BPF_OBJ_GET, &question, sizeof question);
    if (map < 0)
        return true;
    memset(&question, 0, sizeof question);
    question.map_fd = (uint32_t)map;
    question.next_key = (uintptr_t)key;
    bool is_empty =
        syscall(SYS_bpf, BPF_MAP_GET_NEXT_KEY, &question, sizeof question) != 0 && errno == ENOENT;
    close(map);
    return !is_empty;
}

/* Whoever has it may have taken a sighting, and not yet stored it. */
static bool ledger_is_locked(void)
{
    int lock = open(GF_LEDGER_LOCK, O_RDONLY | O_CLOEXEC);
    bool is_free = lock >= 0 && flock(lock, LOCK_SH | LOCK_NB) == 0;
    if (lock >= 0)
        close(lock);
    return !is_free;
}

/* In the order in which a denial passes through them. */
bool gf_may_have_news(const char *entry, const struct stat *before)
{
    struct stat now;
    return kernel_has_sightings() || ledger_is_locked() || stat(entry, &now) != 0 ||
           now.st_ino != before->st_ino || now.st_mtim.tv_nsec != before->st_mtim.tv_nsec;
}
