/* Tells what kind of input a file is. */
#pragma once

#include "model/source.h"

typedef enum {
    GF_INPUT_UNKNOWN,
    GF_INPUT_CONFIG,
    GF_INPUT_SAVED_OUTPUT,
    GF_INPUT_SAVED_JSON,
    GF_INPUT_SNAPSHOT,
    /* Alone, those from here on give nothing to audit. */
    GF_INPUT_RELEASE,      /* `scontrol show config`, of which only the release is read */
    GF_INPUT_OTHER_FILE,   /* such as slurmdbd.conf */
    GF_INPUT_OTHER_OUTPUT, /* such as sinfo's */
} GfInputKind;

typedef struct {
    GfInputKind kind;
    GfRole role;        /* of a CONFIG */
    gboolean is_part;   /* a CONFIG with no sign of being a whole slurm.conf */
    gboolean has_nodes; /* a SAVED_JSON that starts with them */
    const char *what;   /* the usual name of an OTHER_FILE, or the command of an OTHER_OUTPUT */
} GfRecognition;

/* By the name for Slurm's files, else by `text`, which may be only the file's start. */
GfRecognition gf_recognize(const char *path, const char *text);

/* Whether a file is called slurm.conf, gres.conf or cgroup.conf, perhaps with .txt after it. */
gboolean gf_recognize_name(const char *path, GfRole *role);
