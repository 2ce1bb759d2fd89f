/* Finding files with no more than a user's own power. For root, in a process with one thread. */
#pragma once

#include "ledger/types/lease.h"

/* The node's own /, for a service that has another /tmp and sees the rest read-only. */
#define GF_NODE_ROOT "/proc/1/root"

/* Becomes the user in every way but one: gf_reach_as_root() can undo it. Each exits if it fails. */
void gf_reach_as_user(const GfCaller *user);
void gf_reach_as_root(void);
void gf_reach_take_groups(const GfCaller *user);

/* An O_PATH descriptor, as if `root` were /. No link leads out of it. -1 leaves errno set. */
int gf_reach_open(int root, const char *path);
/* The same, but it makes what is missing: folders, and at the end a folder or else a file. */
int gf_reach_make(int root, const char *path, gboolean is_folder);
/* Where an open file is in its own mount namespace. NULL for -1. */
char *gf_reach_path_of(int file);

/*
 * As the user: opens a bind's source, or says why they may not mount it. With `only_check`, a
 * source that would be made is not, and the result is -1 with no error.
 */
int gf_reach_source(int root, const GfBind *bind, const char *engine, gboolean only_check,
                    GError **error);
