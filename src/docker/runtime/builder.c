#include "docker/runtime/builder.h"

#include "docker/channel.h"
#include "docker/records.h"
#include "docker/root/ids.h"
#include "docker/root/userns.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* The guard listens in the user's folder of records, which no user can reach. */
static gboolean call_guard(const GfLease *lease, int namespace, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, GF_RECORDS_FOLDER "/%" PRId64 "/%s",
               lease->caller->uid, lease->container);
    GF_AUTOCLOSE int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int ends[2];
    if (connect(channel, (struct sockaddr *)&address, sizeof address) != 0 ||
        pipe2(ends, O_CLOEXEC) != 0)
        return gf_fail_errno(error, "the build's client has gone");
    GF_AUTOCLOSE int reading = ends[0], writing = ends[1];
    g_autoptr(json_t) nothing = json_object();
    return gf_channel_send(channel, nothing, reading, error) &&
           gf_channel_send(channel, nothing, namespace, error) &&
           ((dup2(channel, STDIN_FILENO) >= 0 && dup2(writing, STDOUT_FILENO) >= 0 &&
             dup2(writing, STDERR_FILENO) >= 0) ||
            gf_fail_errno(error, "cannot connect the build to the guard"));
}

/* Buildah mounts, and makes namespaces. It gives each step a seccomp filter of its own. */
static void allow_mounts(json_t *spec)
{
    json_t *filter = gf_json_at(spec, "linux/seccomp");
    if (g_strcmp0(gf_json_text_at(filter, "defaultAction"), "SCMP_ACT_ALLOW") != 0)
        json_array_append_new(json_object_get(filter, "syscalls"),
                              json_pack("{s:[s, s, s, s, s, s, s, s], s:s}", "names", "chroot",
                                        "clone", "mount", "pivot_root", "sethostname", "setns",
                                        "umount2", "unshare", "action", "SCMP_ACT_ALLOW"));
    json_object_del(json_object_get(spec, "process"), "apparmorProfile");
    json_object_del(json_object_get(spec, "process"), "selinuxLabel");
}

gboolean gf_builder_prepare(json_t *spec, const GfLease *lease, const GfGuardSettings *settings,
                            GError **error)
{
    if (settings->refuses_builds)
        return gf_fail(error, "docker build is refused; the site has turned it off, so build "
                              "elsewhere, and use docker pull or docker load");
    const GfUserMap map = {.first = gf_ids_claim(settings, lease->caller->uid, error)};
    GF_AUTOCLOSE int namespace =
        map.first == GF_UNKNOWN ? -1 : gf_userns_open(&map, lease->caller, error);
    if (namespace < 0)
        return FALSE;
    /*
     * It starts with no capability, as the namespace's owner. Its mounts are nosuid, so a set-uid
     * program such as sudo works only on those that it makes in there. NVIDIA's toolkit gets no
     * variable, as no step would see its libraries.
     */
    json_int_t owner = gf_ids_owner(map.first);
    json_object_update_new(json_object_get(spec, "process"),
                           json_pack("{s:{s:I, s:I}, s:[], s:b}", "user", "uid", owner, "gid",
                                     owner, "env", "noNewPrivileges", FALSE));
    allow_mounts(spec);
    return call_guard(lease, namespace, error);
}
