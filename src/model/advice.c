#include "model/advice.h"

const char *const gf_action_names[] = {
    [GF_ACTION_NOTHING] = "nothing",
    [GF_ACTION_DEFAULT] = "default",
    [GF_ACTION_WARN] = "warn",
    [GF_ACTION_REJECT] = "reject",
    [GF_ACTION_SHARE_CORES] = "share-cores",
    [GF_ACTION_RESTRICTED_CORES] = "restricted-cores",
    [GF_ACTION_RESERVE] = "reserve",
    [GF_ACTION_UNSHARE_CORES] = "unshare-cores",
};

void gf_advice_free(GfAdvice *advice)
{
    if (!advice)
        return;
    g_free(advice->partition);
    g_free(advice->headline);
    g_free(advice->reason);
    g_free(advice->risk);
    g_ptr_array_unref(advice->commands);
    g_free(advice);
}
