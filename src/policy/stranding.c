#include "policy/stranding.h"

static gint64 count_served(gint64 gpus, gint64 available, gint64 share)
{
    return available == GF_UNKNOWN || share == 0 ? gpus : MIN(gpus, available / share);
}

GfStranding gf_stranding(GfFree free, GfShare share)
{
    gint64 by_cpus = free.gpus - count_served(free.gpus, free.cpus, share.cpus);
    gint64 by_memory = free.gpus - count_served(free.gpus, free.memory, share.memory);
    gint64 gpus = MAX(by_cpus, by_memory);
    return (GfStranding){gpus, gpus > 0 && by_cpus == gpus, gpus > 0 && by_memory == gpus};
}

gboolean gf_stranding_blames(GfStranding stranding, GfShare share, gint64 gpus, gint64 cpus,
                             gint64 memory)
{
    gpus = MIN(gpus, G_MAXUINT16);
    return (stranding.by_cpus && cpus > gpus * share.cpus) ||
           (stranding.by_memory && memory > gpus * share.memory);
}

static gint64 keep(gint64 share, gint64 size, gint64 gpus)
{
    return gpus == 0 || size == GF_UNKNOWN ? 0 : MIN(share, size / gpus);
}

GfShare gf_share_kept(GfShare share, GfFree node)
{
    return (GfShare){NULL, keep(share.cpus, node.cpus, node.gpus),
                     keep(share.memory, node.memory, node.gpus)};
}
