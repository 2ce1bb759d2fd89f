/*
 * Whether a job may have been denied a GPU, found out without the cost of starting gpufence-hook.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* `before` is how the file of its entry was when the step began. In doubt, true. */
bool gf_may_have_news(const char *entry, const struct stat *before);
