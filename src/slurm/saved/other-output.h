/* What else people save from Slurm, or find beside its files, and gpufence does not audit. */
#pragma once

#include "base/base.h"

#define GF_SACCT_JSON "sacct --json"
#define GF_SAVE_ADVICE                                                                             \
    "save `scontrol -d show node`, `scontrol -d show job` and `scontrol show partition`, or give " \
    "the folder of slurm.conf"

/* The command that printed a text, or its start; or NULL. */
const char *gf_other_output_command(const char *text);

/* The same, but only for the tables of sinfo and squeue, which have columns like sacct's. */
const char *gf_other_output_table(const char *text);

/* The usual name of a file, such as slurmdbd.conf, if its name or else its keys show it. Or NULL.
 */
const char *gf_other_file_by_name(const char *path);
const char *gf_other_file_by_key(const char *key);

/* Whether the name is that of an example, a template or an editor's or package manager's copy. */
gboolean gf_other_file_is_spare(const char *path);
