#include "model/ruling.h"

void gf_ruling_free(GfRuling *ruling)
{
    if (!ruling)
        return;
    g_ptr_array_unref(ruling->messages);
    g_free(ruling->doubt);
    g_free(ruling->partitions);
    g_free(ruling->excluded_nodes);
    g_free(ruling->gpu_type);
    g_free(ruling);
}

GfDecision gf_rulings_outcome(const GPtrArray *rulings)
{
    GfDecision worst = GF_RULING_ACCEPT;
    GF_FOREACH (const GfRuling, ruling, rulings)
        worst = MAX(worst, ruling->outcome);
    return worst;
}
