/* Runs Buildah, on the user's cache. */
#pragma once

#include "base/base.h"

/* Sets this process up for it, and removes what builds that were killed have left in the cache. */
gboolean gf_buildah_prepare(GError **error);

/*
 * `words` start with "buildah". `output` is a descriptor, or -1; `environment` may be NULL. Returns
 * the process, or -1.
 */
GPid gf_buildah_start(const char *const *words, char **environment, int output, GError **error);
/* Returns its exit status. If the guard hangs up first, this process ends. */
int gf_buildah_wait(GPid pid);
/* Both, for a short command. Returns its output; or else the first line of its complaints. */
char *gf_buildah_ask(const char *const *words, GError **error);
