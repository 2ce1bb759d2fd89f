#include "ledger/types/lease.h"

#include "base/text.h"

#include <string.h>

const char *const gf_limit_names[] = {
    "CPU", "FSIZE", "DATA",       "STACK",    "CORE", "RSS",    "NPROC",  "NOFILE", "MEMLOCK",
    "AS",  "LOCKS", "SIGPENDING", "MSGQUEUE", "NICE", "RTPRIO", "RTTIME", NULL,
};

// clang-format off
GF_DEFINE_RECORD(GfCaller, gf_caller, NULL,
    GF_FIELD(GfCaller, node, NAME, PRIVATE_NODES),
    GF_FIELD(GfCaller, job, INT, PUBLIC),
    GF_FIELD(GfCaller, uid, INT, PUBLIC),
    GF_FIELD(GfCaller, gid, INT, PUBLIC),
    GF_FIELD(GfCaller, groups, NAMES, PUBLIC),
    GF_FIELD(GfCaller, cgroup, NAME, PRIVATE_PATH),
    GF_FIELD(GfCaller, controllers, NAMES, PUBLIC),
    GF_FIELD(GfCaller, limits, NAMES, PUBLIC),
    GF_FIELD(GfCaller, imex_device, TEXT, PUBLIC));

GF_DEFINE_RECORD(GfBind, gf_bind, NULL,
    GF_FIELD(GfBind, source, NAME, PRIVATE_PATH),
    GF_FIELD(GfBind, target, NAME, PRIVATE_PATH),
    GF_FIELD(GfBind, read_only, BOOL, PUBLIC),
    GF_FIELD(GfBind, make_source, BOOL, PUBLIC));

GF_DEFINE_RECORD(GfLease, gf_lease, NULL,
    GF_FIELD(GfLease, container, NAME, PRIVATE_CONTAINER),
    GF_FIELD_OF(GfLease, caller, PART, gf_caller_type),
    GF_FIELD(GfLease, gpus, NAMES, PUBLIC),
    GF_FIELD(GfLease, driver_capabilities, TEXT, PUBLIC),
    GF_FIELD_OF(GfLease, binds, RECORDS, gf_bind_type),
    GF_FIELD(GfLease, unfilled, NAMES, PRIVATE_PATH),
    GF_FIELD(GfLease, as_image_user, BOOL, PUBLIC),
    GF_FIELD(GfLease, infiniband, BOOL, PUBLIC),
    GF_FIELD(GfLease, builds, BOOL, PUBLIC),
    GF_FIELD(GfLease, has_network_plan, BOOL, PUBLIC),
    GF_FIELD(GfLease, runtime, TEXT, PRIVATE_PATH));
// clang-format on

gboolean gf_caller_has_group(const GfCaller *caller, gint64 gid)
{
    GF_FOREACH (const char, group, caller->groups)
        if (gf_text_number(group) == gid)
            return TRUE;
    return gid == caller->gid;
}

gboolean gf_caller_limit(const GfCaller *caller, const char *name, guint64 *limit)
{
    for (guint i = 0; gf_limit_names[i] && i < caller->limits->len; i++) {
        if (g_ascii_strcasecmp(name, gf_limit_names[i]) != 0)
            continue;
        const char *text = caller->limits->pdata[i];
        *limit = g_str_equal(text, "unlimited") ? G_MAXUINT64 : g_ascii_strtoull(text, NULL, 10);
        return TRUE;
    }
    return FALSE;
}

char *gf_lease_cgroup(const GfLease *lease)
{
    return g_strconcat(lease->caller->cgroup, "/gpufence-", lease->container, NULL);
}

gboolean gf_is_container_id(const char *text)
{
    return text && strspn(text, "0123456789abcdef") == GF_CONTAINER_ID_LENGTH &&
           !text[GF_CONTAINER_ID_LENGTH];
}
