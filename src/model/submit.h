/* The site's submit policy: the [submit] group of gpufence.conf, and a partition's own. */
#pragma once

#include "base/record.h"

/* The count-only GRES to which `reserve` charges what exceeds a job's shares. */
#define GF_SPARE_CPUS "sparecpu"
#define GF_SPARE_MEMORY "sparemem"
/* Takes a name, or an item of a list such as sparecpu:4. */
gboolean gf_gres_is_spare(const char *item);

typedef enum {
    GF_RESPONSE_UNSET,
    GF_RESPONSE_ALLOW,
    GF_RESPONSE_WARN,
    GF_RESPONSE_REJECT,
    GF_RESPONSE_RESERVE, /* for stranding only */
} GfResponse;
extern const char *const gf_response_names[];

/* Whether reject and reserve also refuse what they otherwise only warn of. */
typedef enum {
    GF_STRICT_UNSET,
    GF_STRICT_NO,
    GF_STRICT_YES,
} GfStrictness;

typedef struct {
    char *partition; /* NULL for the whole site */
    GfResponse no_gpu, stranding;
    GfStrictness strict;
    GPtrArray *exempt_users, *exempt_accounts, *exempt_qos, *exempt_reservations;
} GfSubmitRules;
GF_DECLARE_RECORD(GfSubmitRules, gf_submit_rules);

/* Under which names a job is submitted. Any may be NULL. */
typedef struct {
    const char *user, *account, *qos;
    const char *reservations; /* a comma list */
} GfSubmitter;

/* What holds in a partition: its own responses, else the site's, and the exemptions of both. */
GfSubmitRules *gf_submit_rules_for(const GPtrArray *all, const char *partition);

/* Whether the site, or any partition, has stranding = reserve. */
gboolean gf_submit_rules_reserve(const GPtrArray *all);

gboolean gf_submit_rules_exempt(const GfSubmitRules *rules, const GfSubmitter *submitter);

typedef struct {
    gint64 cpus, memory; /* MiB */
} GfAmount;
