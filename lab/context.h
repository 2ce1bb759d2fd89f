/*
 * How a stand-in program tells the stand-in for NVML that it has a context on a GPU: it locks one
 * byte of the open device file. Any user can, in any container. /proc/locks shows the lock to all,
 * with the pid, and it ends with the process, as a context does.
 */
#pragma once

#include <fcntl.h>
#include <stdbool.h>

/* The byte that is locked is the kind plus the device's minor. */
typedef enum {
    CONTEXT_IDLE = 7000000,
    CONTEXT_BUSY = 7100000,
    CONTEXT_MIG = 7200000, /* the process's context is in the instance that has this capability */
} ContextKind;

static inline bool context_make(int descriptor, ContextKind kind, long minor)
{
    struct flock lock = {.l_type = F_RDLCK, .l_start = kind + minor, .l_len = 1};
    return fcntl(descriptor, F_SETLK, &lock) == 0;
}

static inline void context_drop(int descriptor, ContextKind kind, long minor)
{
    struct flock lock = {.l_type = F_UNLCK, .l_start = kind + minor, .l_len = 1};
    (void)fcntl(descriptor, F_SETLK, &lock);
}
