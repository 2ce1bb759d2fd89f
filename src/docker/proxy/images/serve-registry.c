/* Pull, push, login, and the look at a registry's manifest. */
#include "docker/proxy/disk.h"
#include "docker/proxy/handlers.h"
#include "docker/proxy/images/image-name.h"
#include "docker/proxy/images/image-transfer.h"
#include "docker/proxy/images/registry.h"
#include "docker/proxy/messages.h"
#include "docker/proxy/schema.h"

#include <string.h>

#define LOGIN_HEADER "X-Registry-Auth"

/* Takes the message. */
static void tell(const GfRegistryTask *task, json_t *message)
{
    if (task->progress)
        task->progress(message, task->data);
    json_decref(message);
}

static json_t *status(json_t *text)
{
    return json_pack("{s:o}", "status", text);
}

static char *digest_of(const GString *manifest)
{
    g_autofree char *sum =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)manifest->str, manifest->len);
    return g_strconcat("sha256:", sum, NULL);
}

static GString *run(const GfCall *call, const GfRegistryTask *task, GError **error)
{
    g_autoptr(GfRegistry) registry = gf_registry_start(call, task, error);
    return registry ? gf_registry_finish(registry, error) : NULL;
}

/* Its system, architecture and variant. What the text leaves out is the engine's. */
static GStrv parse_platform(const GfCall *call, const char *text, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(text ? text : "", -1);
    if (!gf_matches("([\\w.-]+(/[\\w.-]+){0,2})?", lower)) {
        gf_http_fail(error, GF_HTTP_BAD_REQUEST, "--platform takes a text such as linux/arm64");
        return NULL;
    }
    g_autoptr(json_t) version = gf_engine_ask(&call->engine, "GET", NULL, error, "/version");
    g_autofree char *padded = g_strconcat(
        strchr(lower, '/') || g_str_equal(lower, "linux") ? "" : "linux/", lower, "//", NULL);
    g_auto(GStrv) parts = g_strsplit(padded, "/", -1);
    const char *own = gf_json_text_at(version, "Arch");
    const char *architecture = g_str_equal(parts[1], "x86_64")    ? "amd64"
                               : g_str_equal(parts[1], "aarch64") ? "arm64"
                               : *parts[1] || !own                ? parts[1]
                                                                  : own;
    const char *const whole[] = {parts[0], architecture, parts[2], NULL};
    return version ? g_strdupv((char **)whole) : NULL;
}

/* The id of an image of the user's or root's that the pull would only bring again, or NULL. */
static char *find_present(const GfCall *call, const char *pinned, char *const *platform)
{
    g_autoptr(json_t) image = gf_images_resolve(call, pinned, NULL);
    return g_strcmp0(gf_json_text_at(image, "Os"), platform[0]) == 0 &&
                   g_strcmp0(gf_json_text_at(image, "Architecture"), platform[1]) == 0 &&
                   (!*platform[2] || g_strcmp0(gf_json_text_at(image, "Variant"), platform[2]) == 0)
               ? g_strdup(gf_json_text_at(image, "Id"))
               : NULL;
}

static gboolean download(const GfCall *call, GfRegistryTask task, const char *pinned,
                         GError **error)
{
    g_autoptr(json_t) names = g_str_equal(task.name, pinned)
                                  ? json_pack("[s]", pinned)
                                  : json_pack("[s, s]", task.name, pinned);
    task.verb = "pull";
    task.name = pinned;
    g_autoptr(GfRegistry) registry =
        gf_disk_check(call, "docker pull", 0, error) ? gf_registry_start(call, &task, error) : NULL;
    /* The user's other loads need not wait for this download. */
    if (!registry || !gf_registry_await(registry, error))
        return FALSE;
    tell(&task, status(json_string("Extracting")));
    g_autoptr(json_t) images =
        gf_image_take(call, "docker pull", gf_registry_output(registry), names, error);
    return images != NULL;
}

gboolean gf_images_pull(GfCall *call, const char *name, const char *platform, const char *login,
                        GfProgress progress, gpointer data, GError **error)
{
    g_autofree char *parsed = gf_image_name_parse(name, NULL, error);
    g_auto(GStrv) wanted = parsed ? parse_platform(call, platform, error) : NULL;
    g_autoptr(json_t) account = gf_registry_read_login(login);
    const GfRegistryTask task = {"manifest", parsed, account, wanted, progress, data};
    g_autoptr(GString) manifest = wanted ? run(call, &task, error) : NULL;
    if (!manifest)
        return FALSE;
    g_autofree char *repository = gf_image_name_repository(parsed), *digest = digest_of(manifest);
    g_autofree char *pinned = g_strconcat(repository, "@", digest, NULL);
    g_autofree char *full = gf_image_name_in_full(repository);
    if (!gf_image_name_is_tag(parsed) && !g_str_equal(parsed, pinned))
        return gf_fail(error, "the registry's manifest does not have the digest of %s", parsed);
    tell(&task,
         json_pack("{s:o, s:s}", "status", json_sprintf("Pulling from %s", strchr(full, '/') + 1),
                   "id", gf_image_name_version(parsed)));

    g_autofree char *present = find_present(call, pinned, wanted);
    g_autoptr(json_t) named = present ? gf_images_resolve(call, parsed, NULL) : NULL;
    /* Where root's name has it already, the user goes on following root's. */
    gboolean is_current = present && g_strcmp0(gf_json_text_at(named, "Id"), present) == 0;
    if (!is_current && !(present ? gf_images_tag(call, present, parsed, error)
                                 : download(call, task, pinned, error)))
        return FALSE;
    tell(&task, status(json_sprintf("Digest: %s", digest)));
    tell(&task, status(json_sprintf(is_current ? "Status: Image is up to date for %s"
                                               : "Status: Downloaded newer image for %s",
                                    parsed)));
    return TRUE;
}

gboolean gf_serve_pull(GfCall *call, GError **error)
{
    const char *image = gf_call_parameter(call, "fromImage"), *tag = gf_call_parameter(call, "tag");
    g_autofree char *name = gf_image_name_parse(image, tag, error);
    if (!name)
        return FALSE;
    if (!tag && gf_image_name_is_bare(image))
        return gf_refuse(error, "docker pull --all-tags is refused; pull one tag at a time");
    GfMessages messages = {call, FALSE};
    return gf_messages_end(&messages,
                           gf_images_pull(call, name, gf_call_parameter(call, "platform"),
                                          gf_http_header(call->client, LOGIN_HEADER),
                                          gf_messages_send, &messages, error),
                           error);
}

static gboolean push(const GfCall *call, const GfRegistryTask *task, const char *id, GError **error)
{
    g_autoptr(GfRegistry) registry = gf_registry_start(call, task, error);
    g_autoptr(GError) unsent = NULL;
    if (!registry)
        return FALSE;
    /* If the task has ended early, its own words say more. */
    if (!gf_images_save(call, id, gf_registry_input(registry), &unsent) &&
        unsent->domain == GF_HTTP_ERROR) {
        g_propagate_error(error, g_steal_pointer(&unsent));
        return FALSE;
    }
    g_autoptr(GString) manifest = gf_registry_finish(registry, error);
    if (!manifest)
        return FALSE;
    g_autofree char *digest = digest_of(manifest),
                    *repository = gf_image_name_repository(task->name);
    g_autofree char *pinned = g_strconcat(repository, "@", digest, NULL);
    const char *tag = gf_image_name_version(task->name);
    gf_images_tag(call, id, pinned, NULL);
    tell(task, status(json_sprintf("%s: digest: %s size: %zu", tag, digest, manifest->len)));
    tell(task, json_pack("{s:{}, s:{s:s, s:s, s:I}}", "progressDetail", "aux", "Tag", tag, "Digest",
                         digest, "Size", (json_int_t)manifest->len));
    return TRUE;
}

gboolean gf_serve_push(GfCall *call, GError **error)
{
    const char *tag = gf_call_parameter(call, "tag");
    g_autofree char *name = gf_image_name_parse(call->subject, tag, error);
    g_autoptr(json_t) ids =
        name ? gf_images_find_tags(call, name, !tag && gf_image_name_is_bare(call->subject), error)
             : NULL;
    if (!ids)
        return FALSE;
    g_autofree char *repository = gf_image_name_repository(name);
    g_autofree char *full = gf_image_name_in_full(repository);
    if (json_object_size(ids) == 0)
        return gf_http_fail(error, GF_HTTP_NOT_FOUND,
                            "An image does not exist locally with the tag: %s", name);

    GfMessages messages = {call, FALSE};
    g_autoptr(json_t) login = gf_registry_read_login(gf_http_header(call->client, LOGIN_HEADER));
    GfRegistryTask task = {"push", NULL, login, NULL, gf_messages_send, &messages};
    tell(&task, status(json_sprintf("The push refers to repository [%s]", full)));
    gboolean is_pushed = TRUE;
    const json_t *id;
    json_object_foreach (ids, task.name, id)
        is_pushed = is_pushed && push(call, &task, json_string_value(id), error);
    return gf_messages_end(&messages, is_pushed, error);
}

gboolean gf_serve_login(GfCall *call, GError **error)
{
    const char *address = gf_json_text_at(call->body, "serveraddress");
    const char *start = !address || !*address    ? GF_HUB
                        : strstr(address, "://") ? strstr(address, "://") + strlen("://")
                                                 : address;
    g_autofree char *host = g_strndup(start, strcspn(start, "/"));
    if (!gf_matches("[\\w\\[][\\w.:\\]-]{0,255}", host))
        return gf_http_fail(error, GF_HTTP_BAD_REQUEST, "that is not the address of a registry");
    const GfRegistryTask task = {
        .verb = "login",
        .name = gf_matches("(index|registry-1)\\.docker\\.io", host) ? GF_HUB : host,
        .login = call->body};
    g_autoptr(GString) nothing = run(call, &task, error);
    return nothing && gf_call_answer(call, GF_HTTP_OK,
                                     json_pack("{s:s, s:s}", "IdentityToken", "", "Status",
                                               "Login Succeeded"));
}

gboolean gf_serve_distribution(GfCall *call, GError **error)
{
    g_autofree char *name = gf_image_name_parse(call->subject, NULL, error);
    g_autoptr(json_t) login = gf_registry_read_login(gf_http_header(call->client, LOGIN_HEADER));
    g_autoptr(GString) text =
        name ? run(call, &(GfRegistryTask){.verb = "manifest", .name = name, .login = login}, error)
             : NULL;
    if (!text)
        return FALSE;
    g_autofree char *digest = digest_of(text);
    g_autoptr(json_t) manifest = json_loadb(text->str, text->len, 0, NULL);
    const json_t *manifests = json_object_get(manifest, "manifests"), *each;
    const char *type = gf_json_text_at(manifest, "mediaType");
    if (!type)
        type = manifests ? "application/vnd.oci.image.index.v1+json"
                         : "application/vnd.oci.image.manifest.v1+json";
    json_t *platforms = json_array();
    size_t at;
    json_array_foreach (manifests, at, each)
        json_array_append(platforms, json_object_get(each, "platform"));
    return gf_call_answer(call, GF_HTTP_OK,
                          json_pack("{s:{s:s, s:s, s:I}, s:o}", "Descriptor", "mediaType", type,
                                    "digest", digest, "size", (json_int_t)text->len, "Platforms",
                                    platforms));
}
