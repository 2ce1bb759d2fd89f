#include "model/node/gpu-use.h"

#include "base/moment.h"

static const char *const state_names[] = {"closed", "open", "no-work", "working", "unknown", NULL};

// clang-format off
GF_DEFINE_RECORD(GfJobGpu, gf_job_gpu, NULL,
    GF_FIELD(GfJobGpu, node, NAME, PRIVATE_NODES),
    GF_FIELD(GfJobGpu, job, INT, PUBLIC),
    GF_FIELD(GfJobGpu, started, INT, PUBLIC),
    GF_FIELD(GfJobGpu, user, NAME, PRIVATE_USER),
    GF_FIELD(GfJobGpu, device, NAME, PRIVATE_PATH),
    GF_FIELD_AMONG(GfJobGpu, state, state_names),
    GF_FIELD(GfJobGpu, unused, INT, PUBLIC),
    GF_FIELD(GfJobGpu, idle, BOOL, PUBLIC),
    GF_FIELD(GfJobGpu, idle_total, INT, PUBLIC),
    GF_FIELD(GfJobGpu, is_part, BOOL, PUBLIC),
    GF_FIELD(GfJobGpu, shards, INT, PUBLIC),
    GF_FIELD(GfJobGpu, card_shards, INT, PUBLIC),
    GF_FIELD(GfJobGpu, memory, INT, PUBLIC),
    GF_FIELD(GfJobGpu, card_memory, INT, PUBLIC));

GF_DEFINE_RECORD(GfUseReport, gf_use_report, NULL,
    GF_FIELD(GfUseReport, time, INT, PUBLIC),
    GF_FIELD(GfUseReport, period, INT, PUBLIC),
    GF_FIELD_OF(GfUseReport, gpus, RECORDS, gf_job_gpu_type));
// clang-format on

gint64 gf_job_gpu_memory_limit(const GfJobGpu *use)
{
    if (use->shards <= 0 || use->card_shards < use->shards || use->card_memory <= 0)
        return GF_UNKNOWN;
    return (gint64)((guint64)use->card_memory * (guint64)use->shards / (guint64)use->card_shards);
}

gboolean gf_job_gpu_is_over_memory(const GfJobGpu *use)
{
    gint64 limit = gf_job_gpu_memory_limit(use);
    return limit != GF_UNKNOWN && use->memory > limit;
}

char *gf_job_gpu_describe_memory(const GfJobGpu *use)
{
    return g_strdup_printf("%" PRId64 " MiB of %s, where its part is %" PRId64 " MiB (%" PRId64
                           " of %" PRId64 " shards)",
                           use->memory, use->device, gf_job_gpu_memory_limit(use), use->shards,
                           use->card_shards);
}

char *gf_job_gpu_describe_idle(const GfJobGpu *use)
{
    g_autofree char *span = gf_seconds_describe(use->unused);
    return g_strdup_printf("%s for %s (%s)", use->device, span,
                           use->state == GF_USE_CLOSED ? "not open"
                           : use->state == GF_USE_OPEN ? "open, with nothing loaded"
                                                       : "loaded, with no work");
}
