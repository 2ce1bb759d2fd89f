#include "docker/proxy/networks/subnets.h"

#include "base/text.h"
#include "docker/network-plan.h"

#include <arpa/inet.h>

#define MOST_SUBNETS 4096
#define SUBNET_MASK (G_MAXUINT32 << (32 - GF_SUBNET_BITS))
/* VPNs cover all addresses with a few routes that are wider than this. */
#define WIDEST_ROUTE 0xff000000U

/* A part of what the engine takes by default; then, for sites that route that, RFC 2544's. */
static const char *const usual_pools[] = {"172.24.0.0/14", "198.18.0.0/15"};

gint64 gf_subnet_parse(const char *text, gint64 *bits)
{
    g_auto(GStrv) parts = g_strsplit(text ? text : "", "/", 2);
    gint64 length = parts[0] ? gf_text_number(parts[1]) : GF_UNKNOWN;
    struct in_addr address;
    if (length < 1 || length > 32 || inet_pton(AF_INET, parts[0], &address) != 1)
        return GF_UNKNOWN;
    if (bits)
        *bits = length;
    return ntohl(address.s_addr) & G_MAXUINT32 << (32 - length);
}

static void add_pool(GArray *subnets, const char *pool)
{
    gint64 bits, first = gf_subnet_parse(pool, &bits);
    if (first == GF_UNKNOWN || bits > GF_SUBNET_BITS)
        return;
    for (guint32 i = 0; i < 1U << (GF_SUBNET_BITS - bits) && subnets->len < MOST_SUBNETS; i++) {
        guint32 start = (guint32)first + (i << (32 - GF_SUBNET_BITS));
        g_array_append_val(subnets, start);
    }
}

GArray *gf_subnets_of_pools(const json_t *pools)
{
    GArray *subnets = g_array_new(FALSE, FALSE, sizeof(guint32));
    size_t at;
    const json_t *pool;
    json_array_foreach (pools, at, pool)
        add_pool(subnets, gf_json_text_at(pool, "Base"));
    for (size_t i = 0; json_array_size(pools) == 0 && i < G_N_ELEMENTS(usual_pools); i++)
        add_pool(subnets, usual_pools[i]);
    return subnets;
}

static void avoid(GArray *subnets, guint32 target, guint32 mask)
{
    for (guint i = subnets->len; i-- > 0;)
        if (!((g_array_index(subnets, guint32, i) ^ target) & mask & SUBNET_MASK))
            g_array_remove_index(subnets, i);
}

void gf_subnets_avoid_routes(GArray *subnets, const char *routes)
{
    enum {
        TARGET = 1,
        MASK = 7
    };
    g_autoptr(GPtrArray) lines = gf_text_words(routes, "\n");
    for (guint line = 1; line < lines->len; line++) {
        g_autoptr(GPtrArray) words = gf_text_words(lines->pdata[line], " \t");
        if (words->len <= MASK)
            continue;
        guint32 target = ntohl((guint32)g_ascii_strtoull(words->pdata[TARGET], NULL, 16));
        guint32 mask = ntohl((guint32)g_ascii_strtoull(words->pdata[MASK], NULL, 16));
        if (mask >= WIDEST_ROUTE)
            avoid(subnets, target, mask);
    }
}

void gf_subnets_avoid_addresses(GArray *subnets, const char *text)
{
    g_autoptr(GPtrArray) words = gf_text_words(text, " \t\r\n");
    struct in_addr address;
    GF_FOREACH (const char, word, words)
        if (inet_pton(AF_INET, word, &address) == 1)
            avoid(subnets, ntohl(address.s_addr), G_MAXUINT32);
}
