/* Whether there may be something to tell a job, found out without starting gpufence-hook. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* `before` is how the file of its entry was when the step began. In doubt, true. */
bool gf_may_have_news(uint32_t job, const char *entry, const struct stat *before);
