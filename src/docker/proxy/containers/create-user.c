/*
 * A request's "User". The caller's own name or number means the caller, with the node's ids. Any
 * other user, or none, is the image's: the engine looks it up, and the runtime maps it.
 */
#include "docker/proxy/containers/create.h"

#include "base/text.h"
#include "docker/http.h"

#include <pwd.h>

/* Many images give their own user this number, whoever has it on the node. */
#define FIRST_ACCOUNT 1000
#define NOBODY 65534

static gboolean names_caller(const GfRequester *who, const char *name)
{
    gint64 uid = gf_text_number(name);
    const struct passwd *user = uid == GF_UNKNOWN ? getpwnam(name) : NULL;
    return (user ? user->pw_uid : uid) == who->caller->uid;
}

/* Whoever gives such a number expects that account's files, and must not be left to believe so. */
static gboolean names_other_account(const char *name)
{
    gint64 uid = gf_text_number(name);
    return uid > FIRST_ACCOUNT && uid != NOBODY && uid <= G_MAXUINT32 && getpwuid((uid_t)uid);
}

static gboolean set_caller(const GfRequester *who, json_t *request, const char *group,
                           GError **error)
{
    gint64 gid = group ? gf_requester_group(who, group) : who->caller->gid;
    if (gid == GF_UNKNOWN)
        return gf_refuse(error,
                         "--user %.64s is refused, as you are not in that group; give one of yours",
                         gf_json_text_at(request, "User"));
    json_object_set_new(request, "User",
                        json_sprintf("%" PRId64 ":%" PRId64, who->caller->uid, gid));
    return TRUE;
}

static GStrv split_user(const json_t *request)
{
    const char *asked = gf_json_text_at(request, "User");
    return g_strsplit(asked ? asked : "", ":", 2);
}

gboolean gf_create_take_user(const GfRequester *who, json_t *request, GfLease *lease,
                             GError **error)
{
    g_auto(GStrv) names = split_user(request);
    lease->as_image_user = !names[0] || !names_caller(who, names[0]);
    if (!lease->as_image_user)
        return set_caller(who, request, names[1], error);
    return !names[0] || !names_other_account(names[0]) ||
           gf_refuse(error,
                     "--user %.64s is refused, as that is another's account on the node; give "
                     "your own number, or the name of a user of the image's",
                     gf_json_text_at(request, "User"));
}

gboolean gf_create_take_exec_user(const GfRequester *who, json_t *request, gboolean has_image_users,
                                  GError **error)
{
    g_auto(GStrv) names = split_user(request);
    if (!names[0])
        return TRUE;
    if (!names_caller(who, names[0]))
        return has_image_users ||
               gf_refuse(error,
                         "--user %.64s is refused, as this container was made to run as you "
                         "alone; make one without --user",
                         gf_json_text_at(request, "User"));
    /* There, the container's own user is the caller. */
    return has_image_users ? json_object_del(request, "User") == 0
                           : set_caller(who, request, names[1], error);
}
