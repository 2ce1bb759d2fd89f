/* For a build without BPF: no fence is ever up, and none can be loaded. */
#include "fence/kernel.h"

#include "base/base.h"

// NOLINTBEGIN(misc-unused-parameters)
#pragma GCC diagnostic ignored "-Wunused-parameter"

GfKernel *gf_kernel_open(void)
{
    return NULL;
}

GfKernel *gf_kernel_open_for_job(void)
{
    return NULL;
}

GfKernel *gf_kernel_load(const GfKernel *former, GError **error)
{
    gf_fail(error, "this gpufence was built without BPF; it needs libbpf, clang and bpftool");
    return NULL;
}

GfKernel *gf_kernel_load_into(int cgroup, GError **error)
{
    return gf_kernel_load(NULL, error);
}

void gf_kernel_detach(void)
{
}

void gf_kernel_free(GfKernel *kernel)
{
}

/* The rest take a GfKernel, of which there is none. */

gboolean gf_kernel_attach(GfKernel *kernel, GError **error)
{
    g_assert_not_reached();
}

GHashTable *gf_kernel_read(const GfKernel *kernel, GfMap map)
{
    g_assert_not_reached();
}

gboolean gf_kernel_get(const GfKernel *kernel, GfMap map, const void *key, void *value)
{
    g_assert_not_reached();
}

gboolean gf_kernel_take(const GfKernel *kernel, GfMap map, const void *key, void *value)
{
    g_assert_not_reached();
}

gboolean gf_kernel_put(const GfKernel *kernel, GfMap map, const void *key, const void *value)
{
    g_assert_not_reached();
}

void gf_kernel_delete(const GfKernel *kernel, GfMap map, const void *key)
{
    g_assert_not_reached();
}

GByteArray *gf_kernel_scan(const GfKernel *kernel)
{
    g_assert_not_reached();
}
// NOLINTEND(misc-unused-parameters)
