/* A link in a folder that was copied from another machine still names that machine's file. */
#pragma once

#include "base/base.h"

/*
 * The path that stands for `path` among copies. A link on the way that is absolute, or leads
 * nowhere, gives way to a copy of its target: below a folder above the link, or beside it.
 */
char *gf_copied_link_follow(const char *path);

/* The target of the first link on the way to `path` that leads nowhere. NULL if there is none. */
char *gf_copied_link_lost_target(const char *path);
