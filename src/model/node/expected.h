/* Processes that hold GPUs as part of running the node: driver daemons and monitors. */
#pragma once

#include "model/settings.h"

/* Accounts below this belong to the system, not to people. */
#define GF_FIRST_USER_UID 1000

/* Where a program is expected, besides under a system account outside jobs and containers. */
enum {
    GF_IN_CONTAINER = 1 << 0,
    GF_IN_JOB_AS_ROOT = 1 << 1,
    GF_FOR_USERS = 1 << 2,         /* outside jobs, so long as it does not compute */
    GF_COMPUTES_FOR_JOBS = 1 << 3, /* MPS runs as the job's user, outside the job */
    GF_FORKS_HELPERS = 1 << 4,     /* its children, under other names */
};

typedef struct {
    const char *name;
    guint where;
} GfProgram;

/* Ends with a NULL name. */
extern const GfProgram gf_programs[];

gboolean gf_uid_is_system(gint64 uid);

/* Whether a hold is expected. A name alone is never enough, as any user can choose one. */
gboolean gf_expected_holder(const GfSettings *settings, const GfProcess *process,
                            const GfHold *hold);

/* Whether an executable's name, or the kernel's short form of it, is on the built-in list. */
gboolean gf_expected_name(const char *name);
