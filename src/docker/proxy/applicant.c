#include "docker/proxy/applicant.h"

#include "base/text.h"
#include "docker/engine.h"

#include <grp.h>

// clang-format off
GF_DEFINE_RECORD(GfApplicant, gf_applicant, NULL,
    GF_FIELD_OF(GfApplicant, caller, PART, gf_caller_type),
    GF_FIELD_OF(GfApplicant, entry, PART, gf_entry_type),
    GF_FIELD_OF(GfApplicant, settings, PART, gf_guard_settings_type));
// clang-format on

void gf_applicant_label(const GfApplicant *who, json_t *request)
{
    const GfCaller *caller = who->caller;
    json_object_update_new(gf_json_part(request, "Labels"),
                           json_pack("{s:o, s:o, s:s, s:s}", GF_LABEL_UID,
                                     json_sprintf("%" PRId64, caller->uid), GF_LABEL_JOB,
                                     json_sprintf("%" PRId64, caller->job), GF_LABEL_NODE,
                                     caller->node, GF_LABEL_CGROUP, caller->cgroup));
}

gboolean gf_applicant_owns(const GfApplicant *who, const json_t *object, const char *labels)
{
    return gf_text_number(gf_json_text_at(gf_json_at(object, labels), GF_LABEL_UID)) ==
           who->caller->uid;
}

/* The engine wants every label of a filter to match, so the client's own can only narrow this. */
json_t *gf_applicant_narrow(const GfApplicant *who, json_t *filters)
{
    g_autofree char *label = g_strdup_printf(GF_LABEL_UID "=%" PRId64, who->caller->uid);
    json_object_set_new(gf_json_part(filters, "label"), label, json_true());
    return filters;
}

gint64 gf_applicant_group(const GfApplicant *who, const char *name)
{
    gint64 gid = gf_text_number(name);
    const struct group *group = gid == GF_UNKNOWN ? getgrnam(name) : NULL;
    gid = group ? group->gr_gid : gid;
    return gid != GF_UNKNOWN && gf_caller_has_group(who->caller, gid) ? gid : GF_UNKNOWN;
}
