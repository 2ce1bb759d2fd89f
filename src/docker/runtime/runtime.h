/* One call of gpufence-runtime, and the site's runtime to which it hands over. */
#pragma once

#include "ledger/types/lease.h"

typedef struct {
    GPtrArray *words; /* its arguments, less --systemd-cgroup */
    guint verb_at;    /* the options before it are for every verb */
    const char *verb; /* or "" */
    const char *container;
    char *program; /* the site's runtime */
} GfRuntime;

void gf_runtime_init(GfRuntime *runtime, char **arguments);
void gf_runtime_clear(GfRuntime *runtime);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfRuntime, gf_runtime_clear)

/* The value of --NAME, or NULL. */
const char *gf_runtime_option(const GfRuntime *runtime, const char *name);

/* Finds the site's runtime. `choice` may be NULL. */
gboolean gf_runtime_choose(GfRuntime *runtime, const char *choice, GError **error);
gboolean gf_runtime_is_nvidias(const GfRuntime *runtime);

/*
 * Becomes the site's runtime. With a `user`, what it starts has that user's groups. Returns only if
 * that fails.
 */
void gf_runtime_hand_over(const GfRuntime *runtime, const GfCaller *user, GError **error);
/* The same in a child. Returns its exit status. */
int gf_runtime_run(const GfRuntime *runtime, const GfCaller *user);
/* Has it delete the container, even if that is running. */
void gf_runtime_discard(const GfRuntime *runtime);

/* Tells the engine, through the log that it has named, or else on standard error. */
void gf_runtime_complain(const GfRuntime *runtime, const GError *error);
