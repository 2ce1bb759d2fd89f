/* Runs gpufence-hook from inside one of Slurm's daemons, with libc alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * `arguments` follow the program's name, and end with NULL. Fills `answer` with the whole lines
 * that the program printed in time. Returns NULL, or what went wrong.
 */
const char *gf_spawn_hook(const char *const *arguments, char *answer, size_t size);

/*
 * Finds one of gpufence's programs: installed under any prefix, or beside the plugin in a build
 * folder, or where it was built for.
 */
bool gf_spawn_find(const char *name, char *path, size_t size);
