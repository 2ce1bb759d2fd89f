/* Tells what kind of input a file is. */
#pragma once

#include "model/source.h"

typedef enum {
    GF_INPUT_UNKNOWN,
    GF_INPUT_CONFIG,
    GF_INPUT_SAVED_OUTPUT,
    GF_INPUT_SNAPSHOT,
} GfInputKind;

/* By the name for Slurm's three files, else by `text`, which may be only the file's start. */
GfInputKind gf_recognize(const char *path, const char *text, GfRole *role);

/* Whether a file is called slurm.conf, gres.conf or cgroup.conf, perhaps with .txt after it. */
gboolean gf_recognize_name(const char *path, GfRole *role);
