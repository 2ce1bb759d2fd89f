/* Fills a history from Slurm's accounting: by running sacct, or from its saved output. */
#pragma once

#include "host/file.h"
#include "model/history.h"

#define GF_SACCT_COLUMNS                                                                           \
    "JobIDRaw,User,Partition,Eligible,Start,End,Elapsed,NodeList,AllocTRES,ReqTRES,Timelimit,"     \
    "State"
#define GF_SACCT_COMMAND "sacct -aDP -S now-30days -o " GF_SACCT_COLUMNS ",TotalCPU,TRESUsageInTot"
/* The same, with what `usage` needs. */
#define GF_SACCT_USAGE_COLUMNS GF_SACCT_COLUMNS ",TotalCPU,TRESUsageInTot,Account"
#define GF_SACCT_USAGE_COMMAND "sacct -aDP -S now-30days -o " GF_SACCT_USAGE_COLUMNS

/* `total` is 0 if it is not known. */
typedef void GfProgress(const char *what, gint64 done, gint64 total);

/* A file or pipe of sacct's output, opened. */
typedef struct {
    char *path;
    FILE *file;
    gboolean is_json;
    gboolean is_named; /* and not just found in a folder */
} GfSacctFile;

/*
 * Opens those of `paths`, and of the files in its folders, that hold sacct's output. `others`
 * borrows the paths that have anything else to give.
 */
GPtrArray *gf_sacct_find_files(char **paths, GPtrArray *others);

/* The history must have its nodes already. `columns` names those of a file with no header line. */
gboolean gf_sacct_read_file(GfHistory *history, const GfSacctFile *saved, const char *columns,
                            GfProgress *progress, GError **error);
gboolean gf_sacct_query(GfHistory *history, gint64 since, gint64 until, GfProgress *progress,
                        GError **error);
