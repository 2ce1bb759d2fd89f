/* Whether there may be something to tell a job, found out without starting gpufence-hook. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `entry` is the file of the job's entry. In doubt, true. */
bool gf_may_have_news(uint32_t job, const char *entry);
