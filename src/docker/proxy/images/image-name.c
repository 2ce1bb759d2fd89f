#include "docker/proxy/images/image-name.h"

#include "base/text.h"
#include "docker/proxy/schema.h"

#include <string.h>

#define LONGEST_REPOSITORY 255
#define LABEL "[a-zA-Z0-9]++(-++[a-zA-Z0-9]++)*+"
#define REGISTRY "(" LABEL "(\\." LABEL ")*+|\\[[a-fA-F0-9:]++\\])(:\\d{1,5})?"
#define COMPONENT "[a-z0-9]++((\\.|__?|-++)[a-z0-9]++)*+"
#define VERSION "(:[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,127})?(@sha256:[0-9a-f]{64})?"
#define OFFICIAL "library/"

/* Where the tag or digest starts, with its mark; else the end. */
static const char *find_version(const char *text)
{
    const char *last = text;
    for (const char *at = text; *at && *at != '@'; at++)
        last = *at == '/' ? at : last;
    return last + strcspn(last, ":@");
}

/* What follows the registry, if a name starts with one. */
static const char *find_path(const char *name)
{
    const char *slash = strchr(name, '/');
    gboolean has_registry = slash && (g_str_has_prefix(name, "localhost/") ||
                                      name + strcspn(name, ".:ABCDEFGHIJKLMNOPQRSTUVWXYZ") < slash);
    return has_registry ? slash + 1 : name;
}

static const char *shorten(const char *repository)
{
    if (g_str_has_prefix(repository, GF_HUB "/") ||
        g_str_has_prefix(repository, "index." GF_HUB "/"))
        repository = find_path(repository);
    return g_str_has_prefix(repository, OFFICIAL) && !strchr(repository + strlen(OFFICIAL), '/')
               ? repository + strlen(OFFICIAL)
               : repository;
}

static gboolean is_repository(const char *repository)
{
    const char *path = find_path(repository);
    g_autofree char *registry = g_strndup(repository, (gsize)(path - repository));
    return strlen(repository) <= LONGEST_REPOSITORY && gf_matches("(" REGISTRY "/)?", registry) &&
           gf_matches("(?!([0-9a-f]{64}|sha256)\\z)" COMPONENT "(/" COMPONENT ")*+", path) &&
           !g_str_has_prefix(repository, GF_HOLDER_PREFIX);
}

char *gf_image_name_parse(const char *text, const char *version, GError **error)
{
    text = text ? text : "";
    g_autofree char *whole = g_strndup(text, (gsize)(find_version(text) - text));
    g_autofree char *ending = version ? g_strconcat(strchr(version, ':') ? "@" : ":", version, NULL)
                                      : g_strdup(find_version(text));
    const char *repository = shorten(whole), *digest = strchr(ending, '@');
    /* A name such as docker.io/docker.io/x has no short form of its own. */
    if (is_repository(repository) && shorten(repository) == repository &&
        gf_matches(VERSION, ending))
        return g_strconcat(repository, digest ? digest : *ending ? ending : ":latest", NULL);
    g_autofree char *shown = gf_text_clip(text);
    gf_http_fail(error, GF_HTTP_BAD_REQUEST,
                 "invalid reference format: %s%s is not the name of an image", shown,
                 version ? " with that tag" : "");
    return NULL;
}

gboolean gf_image_name_is_bare(const char *text)
{
    return !*find_version(text);
}

gboolean gf_image_name_is_tag(const char *name)
{
    return !strchr(name, '@');
}

char *gf_image_name_repository(const char *name)
{
    return g_strndup(name, (gsize)(find_version(name) - name));
}

const char *gf_image_name_version(const char *name)
{
    const char *mark = find_version(name);
    return mark + (*mark != '\0');
}

char *gf_image_name_in_full(const char *name)
{
    if (find_path(name) != name)
        return g_strdup(name);
    return g_strconcat(GF_HUB "/", strchr(name, '/') ? "" : OFFICIAL, name, NULL);
}
