#include "docker/proxy/images/registry-settings.h"

#include "base/text.h"
#include "docker/proxy/images/image-name.h"

#include <arpa/inet.h>
#include <limits.h>
#include <netdb.h>
#include <string.h>

static gboolean is_in_range(const struct addrinfo *address, const char *range)
{
    g_auto(GStrv) parts = g_strsplit(range ? range : "", "/", 2);
    gboolean is_old = address->ai_family == AF_INET;
    guchar first[sizeof(struct in6_addr)];
    if (g_strv_length(parts) != 2 || inet_pton(address->ai_family, parts[0], first) != 1)
        return FALSE;
    const guchar *own = is_old ? (guchar *)&((struct sockaddr_in *)address->ai_addr)->sin_addr
                               : (guchar *)&((struct sockaddr_in6 *)address->ai_addr)->sin6_addr;
    gint64 bits = MIN(gf_text_number(parts[1]),
                      (gint64)(is_old ? sizeof(struct in_addr) : sizeof first) * CHAR_BIT);
    for (gint64 bit = 0; bit < bits; bit++)
        if ((own[bit / CHAR_BIT] ^ first[bit / CHAR_BIT]) >> (CHAR_BIT - 1 - bit % CHAR_BIT) & 1)
            return FALSE;
    return bits >= 0;
}

/* As the engine decides it: by the host's own entry, else by the ranges of addresses. */
static gboolean is_insecure(const json_t *settings, const char *host)
{
    const json_t *entry = json_object_get(json_object_get(settings, "IndexConfigs"), host), *range;
    if (entry)
        return json_is_false(json_object_get(entry, "Secure"));
    g_autofree char *name = *host == '[' ? g_strndup(host + 1, strcspn(host + 1, "]"))
                                         : g_strndup(host, strcspn(host, ":"));
    const json_t *ranges = json_object_get(settings, "InsecureRegistryCIDRs");
    struct addrinfo *addresses;
    if (json_array_size(ranges) == 0 ||
        getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses) != 0)
        return FALSE;
    gboolean is_listed = FALSE;
    size_t at;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        json_array_foreach (ranges, at, range)
            is_listed |= is_in_range(address, json_string_value(range));
    freeaddrinfo(addresses);
    return is_listed;
}

static void append_table(GString *text, const char *table, const char *location, gboolean insecure)
{
    g_autofree char *escaped = g_strescape(location, NULL);
    g_string_append_printf(text, "[[%s]]\nlocation = \"%s\"\ninsecure = %s\n", table, escaped,
                           insecure ? "true" : "false");
}

char *gf_registry_settings_write(const json_t *info, const char *host, gboolean with_mirrors)
{
    const json_t *settings = json_object_get(info, "RegistryConfig"), *mirror;
    GString *text = g_string_new(NULL);
    append_table(text, "registry", host, is_insecure(settings, host));
    size_t at;
    json_array_foreach (
        with_mirrors &&g_str_equal(host, GF_HUB) ? json_object_get(settings, "Mirrors") : NULL, at,
        mirror) {
        const char *address = json_string_value(mirror);
        const char *start = address ? strstr(address, "://") : NULL;
        if (!start)
            continue;
        start += strlen("://");
        g_autofree char *place =
            g_strndup(start, strlen(start) - (g_str_has_suffix(start, "/") ? 1 : 0));
        g_autofree char *own_host = g_strndup(start, strcspn(start, "/"));
        append_table(text, "registry.mirror", place,
                     g_str_has_prefix(address, "http:") || is_insecure(settings, own_host));
    }
    return g_string_free(text, FALSE);
}
