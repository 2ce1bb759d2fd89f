/* What slurmd's command line says of its node. */
#pragma once

#include "base/base.h"

typedef struct {
    char *node;          /* -N, or NULL */
    char *gres;          /* the Gres= of --conf, or NULL */
    gboolean is_dynamic; /* -Z */
} GfSlurmdLine;

/* `root` is "" or a captured machine. All is empty if the process has gone. */
GfSlurmdLine gf_slurmd_line_read(const char *root, gint64 pid);
void gf_slurmd_line_clear(GfSlurmdLine *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfSlurmdLine, gf_slurmd_line_clear)
