#include "report/use.h"

#include "report/report.h"

gboolean gf_use_is_known(GfUse use)
{
    return use.cpus >= 0 || use.memory >= 0;
}

void gf_grid_put_use(GfGrid *grid, GfUse use)
{
    if (use.cpus < 0)
        gf_grid_put_number(grid, GF_UNKNOWN);
    else
        gf_grid_put(grid, "%.1f", use.cpus);
    gf_grid_put_memory(grid, use.memory);
}

json_t *gf_json_with_use(json_t *object, GfUse use)
{
    json_object_set_new(object, "cpus_used",
                        use.cpus < 0 ? json_null()
                                     : json_real((double)(gint64)(use.cpus * 100 + 0.5) / 100));
    json_object_set_new(object, "memory_used", gf_json_number(use.memory));
    return object;
}
