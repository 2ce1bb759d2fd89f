/* GRES and TRES strings, in every spelling that slurm.conf, the controller and scontrol use. */
#pragma once

#include "base/base.h"

/* One item of a list such as "gpu:a100:2(IDX:0-1),shard:3(1/4,2/4)". */
typedef struct {
    char *name;
    char *type; /* NULL if untyped */
    gint64 count;
    GArray *indexes; /* the devices in use, or NULL if the text does not say which */
    GArray *sockets; /* from "(S:0-1)", or NULL */
    char *shares;    /* "1/4,2/4": how many are held of each GPU, and how many it has; or NULL */
    gboolean no_consume;
} GfGres;

/* The items of a list. NULL, "", "(null)" and "N/A" have none. Returns NULL for a bad count. */
GPtrArray *gf_gres_parse(const char *text, GError **error);

/* Like gf_gres_parse(), but a list that is refused has no items. */
GPtrArray *gf_gres_items(const char *text);

/* Writes items back as slurm.conf spells them. */
char *gf_gres_format(const GPtrArray *items);

/* Reads "4", "4K" (4096) or "4KB" (4000). GF_UNKNOWN for any other text. */
gint64 gf_gres_parse_count(const char *text);

/* The total of the items called `name`. */
gint64 gf_gres_count(const GPtrArray *items, const char *name);
/* Of those, the ones of one type; or for NULL, all. */
gint64 gf_gres_count_type(const GPtrArray *items, const char *name, const char *type);
gint64 gf_gres_count_in(const char *text, const char *name);

/* Shards and MPS slices: parts of a GPU that several jobs may hold at once. */
gboolean gf_gres_is_shared(const char *name);
gint64 gf_gres_count_shared(const GPtrArray *items);

/* The GPUs that `items` use in parts (`shared`) or whole. NULL if an item does not say which. */
GArray *gf_gres_gpu_indexes(const GPtrArray *items, gboolean shared);

/*
 * For a node's GresUsed. Where each shard item of a job lists every GPU, a node's lists only the
 * GPUs of its type, which need not be neighbours. So with several types the GPUs in use in parts
 * can be counted, but not found. GF_UNKNOWN and NULL if the items do not say.
 */
gint64 gf_gres_count_gpus_in_parts(const GPtrArray *used);
GArray *gf_gres_find_gpus_in_parts(const GPtrArray *used);

/*
 * How many shards a job's items have of the GPU `idx`, or GF_UNKNOWN. Sets `total` to how many that
 * GPU has, if the items say so, as newer releases of Slurm's do.
 */
gint64 gf_gres_count_shards_of(const GPtrArray *items, gint64 idx, gint64 *total);

/* The GRES in a TRES list ("cpu=4,gres/gpu=2") as a GRES list ("gpu:2"). NULL if it has none. */
char *gf_tres_to_gres(const char *tres);

/* The memory in a TRES list ("mem=1.50G") in MiB, or GF_UNKNOWN. */
gint64 gf_tres_memory(const char *tres);

/* Reads "512", "512M" or "1.5G" as MiB. GF_UNKNOWN for any other text. */
gint64 gf_memory_parse(const char *text);
/* "4G" or "3900M"; "-" for GF_UNKNOWN. */
char *gf_memory_format(gint64 mebibytes);
