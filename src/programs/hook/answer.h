/* The hook's side of abi/hook.h. */
#pragma once

#include "abi/hook.h"

#include <glib.h>

/* Prints one line, made printable. */
void gf_answer(const char *word, const char *text);
void gf_answer_all(const char *word, const GPtrArray *texts);

/*
 * Lets Slurm go on while the hook works alone. FALSE under PrologFlags=RunInJob, where the job's
 * end would kill it.
 */
gboolean gf_answer_release_slurm(void);
/* The plugin gives its hook the highest priority, which is only for what a job waits for. */
void gf_answer_give_up_priority(void);
