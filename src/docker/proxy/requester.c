#include "docker/proxy/requester.h"

#include "base/text.h"
#include "docker/engine.h"

#include <grp.h>

// clang-format off
GF_DEFINE_RECORD(GfRequester, gf_requester, NULL,
    GF_FIELD_OF(GfRequester, caller, PART, gf_caller_type),
    GF_FIELD_OF(GfRequester, entry, PART, gf_entry_type),
    GF_FIELD_OF(GfRequester, settings, PART, gf_guard_settings_type));
// clang-format on

void gf_requester_label(const GfRequester *who, json_t *request)
{
    const GfCaller *caller = who->caller;
    json_object_update_new(gf_json_part(request, "Labels"),
                           json_pack("{s:o, s:o, s:s, s:s}", GF_LABEL_UID,
                                     json_sprintf("%" PRId64, caller->uid), GF_LABEL_JOB,
                                     json_sprintf("%" PRId64, caller->job), GF_LABEL_NODE,
                                     caller->node, GF_LABEL_CGROUP, caller->cgroup));
}

gboolean gf_requester_owns(const GfRequester *who, const json_t *object, const char *labels)
{
    return gf_text_number(gf_json_text_at(gf_json_at(object, labels), GF_LABEL_UID)) ==
           who->caller->uid;
}

/* The engine wants every label of a filter to match, so the client's own can only narrow this. */
json_t *gf_requester_narrow(const GfRequester *who, json_t *filters)
{
    g_autofree char *label = g_strdup_printf(GF_LABEL_UID "=%" PRId64, who->caller->uid);
    json_object_set_new(gf_json_part(filters, "label"), label, json_true());
    return filters;
}

gint64 gf_requester_group(const GfRequester *who, const char *name)
{
    gint64 gid = gf_text_number(name);
    const struct group *group = gid == GF_UNKNOWN ? getgrnam(name) : NULL;
    gid = group ? group->gr_gid : gid;
    return gid != GF_UNKNOWN && gf_caller_has_group(who->caller, gid) ? gid : GF_UNKNOWN;
}
