/* Tells scontrol's text that was cut short, by `head`, a full disk, a ticket or a terminal. */
#pragma once

#include "slurm/saved/saved-record.h"

typedef enum {
    GF_CUT_NONE,
    GF_CUT_TAIL,  /* what is left of the record still serves */
    GF_CUT_FACTS, /* what is left would mislead */
} GfCut;

/* Whether a record has the key that scontrol prints after all that is needed of its kind. */
gboolean gf_saved_is_whole(GfSavedKind kind, char **words);

/*
 * Judges the last record of a kind, from its words and its text. People also pick lines with grep,
 * so a record may be short by intent unless `peers_are_whole` or it has scontrol's lesser keys.
 */
GfCut gf_saved_find_cut(GfSavedKind kind, char **words, const char *text, gboolean peers_are_whole);

/* Whether a line belongs within a record; and whether it stands for lines that were left out. */
gboolean gf_saved_is_inner_line(const char *line);
gboolean gf_saved_is_ellipsis(const char *line);
