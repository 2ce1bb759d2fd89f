#include "conf/settings-file.h"

#include "abi/places.h"
#include "base/moment.h"
#include "base/path.h"
#include "base/text.h"
#include "host/file.h"
#include "model/config.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/rule-names.h"
#include "model/secrets.h"

#include <string.h>

#define FORMAT 1
#define MAX_BYTES (1 << 20)
#define LONGEST_SPAN (366 * GF_DAY)
#define PARTITION_PREFIX "partition "
#define LIST_SEPARATORS "; \t"

typedef struct {
    GfSettings *settings;
    const char *partition; /* of a [partition NAME] group */
    const char *key, *value;
    const char *choices;
    const GPtrArray *rules;
    const char *group;
} Entry;

typedef struct {
    const char *group, *key;
    gboolean (*read)(const Entry *entry, GError **error);
    const char *choices;
} Key;

static gboolean read_format(const Entry *entry, GError **error)
{
    return gf_text_number(entry->value) == FORMAT ||
           gf_fail(error, "this gpufence reads format %d only", FORMAT);
}

static GfShare *add_share(const Entry *entry)
{
    GfShare *share = gf_record_append(entry->settings->shares, &gf_share_type);
    share->partition = g_strdup(entry->partition);
    return share;
}

static gboolean read_cpus(const Entry *entry, GError **error)
{
    add_share(entry)->cpus = gf_text_number(entry->value);
    return gf_text_number(entry->value) != GF_UNKNOWN || gf_fail(error, "expected a whole number");
}

static gboolean read_memory(const Entry *entry, GError **error)
{
    add_share(entry)->memory = gf_memory_parse(entry->value);
    return gf_memory_parse(entry->value) != GF_UNKNOWN ||
           gf_fail(error, "expected a size such as 4G or 512M");
}

static gboolean read_choice(const Entry *entry, GError **error)
{
    return gf_text_list_has(entry->choices, entry->value) ||
           gf_fail(error, "expected one of %s", entry->choices);
}

static gboolean read_nodes(const char *list, char **nodes, GError **error)
{
    GfHostlistSize size;
    if (!gf_hostlist_measure(list, &size, error))
        return FALSE;
    if (size.names == 0 || strpbrk(list, "#;\"'*") || !g_str_is_ascii(list) ||
        g_str_has_suffix(list, "."))
        return gf_fail(error, "expected a host list such as gpu[01-04],viz1, or ALL");
    *nodes = g_ascii_strcasecmp(list, "ALL") == 0 ? NULL : g_strdup(list);
    return TRUE;
}

static gboolean read_silence(const Entry *entry, GError **error)
{
    GfSilence *silence = gf_record_append(entry->settings->silences, &gf_silence_type);
    silence->rule = g_strdup(entry->key);
    return read_nodes(entry->value, &silence->nodes, error);
}

static gboolean read_set_aside(const Entry *entry, GError **error)
{
    g_autoptr(GPtrArray) items = gf_text_words(entry->value, LIST_SEPARATORS);
    GF_FOREACH (const char, item, items) {
        GfSetAside *card = gf_record_append(entry->settings->set_aside, &gf_set_aside_type);
        card->gpu = g_strndup(item, strcspn(item, "@"));
        if (!g_regex_match_simple("^((GPU|MIG)-[-\\w]+|/dev/[^,]+|\\w{4}:\\w\\w:\\w\\w\\.\\d)$",
                                  card->gpu, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return gf_fail(error, "expected UUIDs, device files or PCI addresses such as "
                                  "0000:65:00.0, with ; between them");
        if (strchr(item, '@') && !read_nodes(strchr(item, '@') + 1, &card->nodes, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_names(const Entry *entry, GPtrArray *names, GError **error)
{
    /* A list that is pasted from a web page may have no-break spaces. */
    g_autoptr(GString) list = g_string_new(entry->value);
    g_string_replace(list, "\u00a0", " ", 0);
    g_ptr_array_extend_and_steal(names, gf_text_words(list->str, "," LIST_SEPARATORS));
    return !strpbrk(entry->value, "#\"'") || gf_fail(error, "expected names, with ; between them");
}

static gboolean read_expected(const Entry *entry, GError **error)
{
    GPtrArray *names = entry->settings->expected_containers;
    if (g_str_equal(entry->key, "users"))
        names = entry->settings->expected_users;
    else if (g_str_equal(entry->key, "units"))
        names = entry->settings->expected_units;
    return read_names(entry, names, error);
}

static gboolean read_cgroups(const Entry *entry, GError **error)
{
    g_autoptr(GPtrArray) paths = gf_text_words(entry->value, LIST_SEPARATORS);
    GF_FOREACH (const char, path, paths) {
        g_autoptr(GPtrArray) names = gf_text_words(path, "/");
        if (names->len == 0 || names->len > GF_LISTED_CGROUP_DEPTH || strpbrk(path, "#\"',*") ||
            g_str_has_prefix(path, "/sys/fs/"))
            return gf_fail(error, "expected paths as in /proc/PID/cgroup, such as /monitor.slice, "
                                  "at most three names long and with ; between them");
        g_autofree char *joined = gf_strings_join(names, "/");
        g_ptr_array_add(entry->settings->expected_cgroups, g_strconcat("/", joined, NULL));
    }
    return TRUE;
}

static gboolean read_boot_mode(const Entry *entry, GError **error)
{
    gf_replace(&entry->settings->boot_mode, g_ascii_strdown(entry->value, -1));
    return read_choice(entry, error);
}

static gboolean read_answer(const Entry *entry, gboolean *setting, GError **error)
{
    GfYesNo answer = gf_config_parse_boolean(entry->value);
    *setting = answer == GF_YES;
    return answer != GF_UNSURE || gf_fail(error, "expected yes or no");
}

static gboolean read_fence_switch(const Entry *entry, GError **error)
{
    GfSettings *settings = entry->settings;
    return read_answer(
        entry, g_str_equal(entry->key, "own_gpus") ? &settings->own_gpus : &settings->nvidia_drm,
        error);
}

static GfGuardSettings *guard_of(const Entry *entry)
{
    if (!entry->settings->guard)
        entry->settings->guard = gf_record_new(&gf_guard_settings_type);
    return entry->settings->guard;
}

static gboolean read_guard_switch(const Entry *entry, GError **error)
{
    GfGuardSettings *guard = guard_of(entry);
    return read_answer(
        entry, g_str_equal(entry->key, "infiniband") ? &guard->infiniband : &guard->host_network,
        error);
}

static gboolean read_build(const Entry *entry, GError **error)
{
    gboolean allows = TRUE;
    gboolean is_read = read_answer(entry, &allows, error);
    guard_of(entry)->refuses_builds = !allows;
    return is_read;
}

static gboolean read_engine(const Entry *entry, GError **error)
{
    if (!g_path_is_absolute(entry->value) || strpbrk(entry->value, "#;\"'"))
        return gf_fail(error, "expected an absolute path, such as /run/docker.sock");
    gf_replace(&guard_of(entry)->engine, g_canonicalize_filename(entry->value, NULL));
    return !gf_path_is_within(guard_of(entry)->engine, GF_LEDGER_FOLDER) ||
           gf_fail(error, "expected the engine's socket, not the guard's");
}

static gboolean read_guard_word(const Entry *entry, GError **error)
{
    GfGuardSettings *guard = guard_of(entry);
    gboolean is_user = g_str_equal(entry->key, "user");
    gf_replace(is_user ? &guard->user : &guard->runtime, g_strdup(entry->value));
    if (!g_regex_match_simple(is_user ? "^\\w[-\\w.@]*$" : "^(\\w[-\\w.]*|/[-\\w.+/]+)$",
                              entry->value, G_REGEX_RAW, 0))
        return gf_fail(error, "expected %s",
                       is_user ? "an account's name" : "a program, such as crun");
    return is_user || !g_str_has_suffix(entry->value, "gpufence-runtime") ||
           gf_fail(error, "expected the runtime to which gpufence-runtime hands over");
}

static gboolean read_keep_days(const Entry *entry, GError **error)
{
    guard_of(entry)->keep_days = gf_text_number(entry->value);
    return guard_of(entry)->keep_days != GF_UNKNOWN || gf_fail(error, "expected a whole number");
}

/* Only whole blocks count, so that those of two ranges never overlap in part. */
static gboolean read_id_range(const Entry *entry, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(entry->value, "-", 2);
    gint64 first = ends[0] ? gf_text_number(g_strstrip(ends[0])) : GF_UNKNOWN;
    gint64 last = ends[0] && ends[1] ? gf_text_number(g_strstrip(ends[1])) : GF_UNKNOWN;
    if (first < GF_IDS_LOWEST || last < first || last > GF_IDS_HIGHEST)
        return gf_fail(error, "expected FIRST-LAST, from %" PRId64 " to %" PRId64, GF_IDS_LOWEST,
                       GF_IDS_HIGHEST);
    GfGuardSettings *guard = guard_of(entry);
    guard->first_id = (first + GF_IDS_BLOCK - 1) / GF_IDS_BLOCK * GF_IDS_BLOCK;
    guard->last_id = (last + 1) / GF_IDS_BLOCK * GF_IDS_BLOCK - 1;
    return guard->first_id < guard->last_id ||
           gf_fail(error, "expected a wider range: each user takes %d ids, from a multiple of that",
                   GF_IDS_BLOCK);
}

static gboolean read_disk_limit(const Entry *entry, GError **error)
{
    GfGuardSettings *guard = guard_of(entry);
    /* A bare number could be meant as a share. */
    guard->disk_mib = gf_text_number(entry->value) < 0 ? gf_memory_parse(entry->value) : GF_UNKNOWN;
    guard->disk_percent = gf_text_number_between(entry->value, "", "%");
    return guard->disk_mib > 0 || (guard->disk_percent > 0 && guard->disk_percent <= 100) ||
           gf_fail(error, "expected a size such as 200G, or a share such as 25%%");
}

static gboolean read_leftovers(const Entry *entry, GError **error)
{
    entry->settings->kill_leftovers = gf_text_list_has("kill", entry->value);
    entry->settings->kill_computing_leftovers = !gf_text_list_has("report", entry->value);
    return read_choice(entry, error);
}

static gboolean read_telling(const Entry *entry, GError **error)
{
    for (GfTelling each = 0; gf_telling_names[each]; each++)
        if (gf_text_list_has(gf_telling_names[each], entry->value))
            entry->settings->tell_jobs = each;
    return read_choice(entry, error);
}

static gboolean read_tell_owner(const Entry *entry, GError **error)
{
    gboolean tells = TRUE;
    gboolean is_read = read_answer(entry, &tells, error);
    entry->settings->hides_stranding = !tells;
    return is_read;
}

static GfHealthSettings *health_of(const Entry *entry)
{
    if (!entry->settings->health)
        entry->settings->health = gf_record_new(&gf_health_settings_type);
    return entry->settings->health;
}

static gboolean read_drain(const Entry *entry, GError **error)
{
    return read_answer(entry, &health_of(entry)->drain, error);
}

static gboolean read_drain_rules(const Entry *entry, GError **error)
{
    g_autoptr(GPtrArray) names = gf_text_words(entry->value, "," LIST_SEPARATORS);
    if (gf_text_list_has("all", entry->value))
        return TRUE;
    GF_FOREACH (const char, name, names) {
        if (!gf_strings_contain(entry->rules, name))
            return gf_fail(error, "%s is no rule; the nearest is %s", name,
                           gf_text_nearest(name, entry->rules));
        gf_strings_add_once(health_of(entry)->rules, name);
    }
    return names->len > 0 || gf_fail(error, "expected rules' names with ; between them, or all");
}

static gboolean read_drain_limit(const Entry *entry, GError **error)
{
    GfHealthSettings *health = health_of(entry);
    health->max_nodes = gf_text_number(entry->value);
    health->max_percent = gf_text_number_between(entry->value, "", "%");
    return health->max_nodes > 0 || (health->max_percent > 0 && health->max_percent <= 100) ||
           gf_fail(error, "expected a number of nodes from 1 up, or a share such as 10%%");
}

static GfSubmitRules *add_submit_rules(const Entry *entry)
{
    GfSubmitRules *rules = gf_record_append(entry->settings->submit, &gf_submit_rules_type);
    rules->partition = g_strdup(entry->partition);
    return rules;
}

static gboolean read_response(const Entry *entry, GError **error)
{
    GfSubmitRules *rules = add_submit_rules(entry);
    for (GfResponse each = 0; gf_response_names[each]; each++)
        if (gf_text_list_has(gf_response_names[each], entry->value))
            *(g_str_equal(entry->key, "no_gpu") ? &rules->no_gpu : &rules->stranding) = each;
    return read_choice(entry, error);
}

static gboolean read_strict(const Entry *entry, GError **error)
{
    gboolean is_strict;
    if (!read_answer(entry, &is_strict, error))
        return FALSE;
    add_submit_rules(entry)->strict = is_strict ? GF_STRICT_YES : GF_STRICT_NO;
    return TRUE;
}

static gboolean read_exempt(const Entry *entry, GError **error)
{
    GfSubmitRules *rules = add_submit_rules(entry);
    GPtrArray *names = rules->exempt_reservations;
    if (g_str_equal(entry->key, "exempt_users"))
        names = rules->exempt_users;
    else if (g_str_equal(entry->key, "exempt_accounts"))
        names = rules->exempt_accounts;
    else if (g_str_equal(entry->key, "exempt_qos"))
        names = rules->exempt_qos;
    return read_names(entry, names, error);
}

static GfUseSettings *use_of(const Entry *entry)
{
    GfUseSettings **use =
        g_str_equal(entry->group, "idle") ? &entry->settings->idle : &entry->settings->shards;
    if (!*use)
        *use = gf_record_new(&gf_use_settings_type);
    return *use;
}

static gboolean read_span(const Entry *entry, gint64 *seconds, GError **error)
{
    g_autofree char *text = g_ascii_strdown(entry->value, -1);
    *seconds = gf_span_of_time_parse(text);
    return (*seconds > 0 && *seconds <= LONGEST_SPAN) ||
           gf_fail(error, "expected a time such as 30s, 90m, 2h or 1d, of at most a year");
}

static gboolean read_idle_after(const Entry *entry, GError **error)
{
    use_of(entry)->after = 0;
    return gf_text_list_has("never", entry->value) ||
           read_span(entry, &use_of(entry)->after, error);
}

static gboolean read_grace(const Entry *entry, GError **error)
{
    return read_span(entry, &use_of(entry)->grace, error);
}

static gboolean read_cancel(const Entry *entry, GError **error)
{
    return read_answer(entry, &use_of(entry)->cancel, error);
}

static gboolean read_spared(const Entry *entry, GError **error)
{
    GfUseSettings *use = use_of(entry);
    GPtrArray *names = g_str_equal(entry->key, "exempt_users")        ? use->exempt_users
                       : g_str_equal(entry->key, "exempt_accounts")   ? use->exempt_accounts
                       : g_str_equal(entry->key, "exempt_qos")        ? use->exempt_qos
                       : g_str_equal(entry->key, "exempt_partitions") ? use->exempt_partitions
                                                                      : use->exempt_reservations;
    return read_names(entry, names, error);
}

static const Key keys[] = {
    {"gpufence", "format", read_format, NULL},
    {"share", "cpus_per_gpu", read_cpus, NULL},
    {"share", "memory_per_gpu", read_memory, NULL},
    {"share", "tell_owner", read_tell_owner, NULL},
    {PARTITION_PREFIX "NAME", "cpus_per_gpu", read_cpus, NULL},
    {PARTITION_PREFIX "NAME", "memory_per_gpu", read_memory, NULL},
    {"silence", NULL, read_silence, NULL},
    {"gpus", "set_aside", read_set_aside, NULL},
    {"holders", "users", read_expected, NULL},
    {"holders", "units", read_expected, NULL},
    {"holders", "containers", read_expected, NULL},
    {"holders", "cgroups", read_cgroups, NULL},
    {"fence", "mode", read_boot_mode, "off,audit,enforce"},
    {"fence", "own_gpus", read_fence_switch, NULL},
    {"fence", "nvidia_drm", read_fence_switch, NULL},
    {"fence", "leftovers", read_leftovers, "report,kill,computing"},
    {"fence", "tell_jobs", read_telling, "all,without_gpus,none"},
    {"submit", "no_gpu", read_response, "allow,warn,reject"},
    {"submit", "stranding", read_response, "allow,warn,reject,reserve"},
    {"submit", "strict", read_strict, NULL},
    {"submit", "exempt_users", read_exempt, NULL},
    {"submit", "exempt_accounts", read_exempt, NULL},
    {"submit", "exempt_qos", read_exempt, NULL},
    {"submit", "exempt_reservations", read_exempt, NULL},
    {PARTITION_PREFIX "NAME", "no_gpu", read_response, "allow,warn,reject"},
    {PARTITION_PREFIX "NAME", "stranding", read_response, "allow,warn,reject,reserve"},
    {PARTITION_PREFIX "NAME", "strict", read_strict, NULL},
    {PARTITION_PREFIX "NAME", "exempt_users", read_exempt, NULL},
    {PARTITION_PREFIX "NAME", "exempt_accounts", read_exempt, NULL},
    {PARTITION_PREFIX "NAME", "exempt_qos", read_exempt, NULL},
    {PARTITION_PREFIX "NAME", "exempt_reservations", read_exempt, NULL},
    {"idle", "after", read_idle_after, NULL},
    {"idle", "cancel", read_cancel, NULL},
    {"idle", "grace", read_grace, NULL},
    {"idle", "exempt_users", read_spared, NULL},
    {"idle", "exempt_accounts", read_spared, NULL},
    {"idle", "exempt_qos", read_spared, NULL},
    {"idle", "exempt_partitions", read_spared, NULL},
    {"idle", "exempt_reservations", read_spared, NULL},
    {"shards", "cancel", read_cancel, NULL},
    {"shards", "grace", read_grace, NULL},
    {"shards", "exempt_users", read_spared, NULL},
    {"shards", "exempt_accounts", read_spared, NULL},
    {"shards", "exempt_qos", read_spared, NULL},
    {"shards", "exempt_partitions", read_spared, NULL},
    {"shards", "exempt_reservations", read_spared, NULL},
    {"health", "drain", read_drain, NULL},
    {"health", "rules", read_drain_rules, NULL},
    {"health", "max_drained", read_drain_limit, NULL},
    {"docker", "engine", read_engine, NULL},
    {"docker", "user", read_guard_word, NULL},
    {"docker", "runtime", read_guard_word, NULL},
    {"docker", "id_range", read_id_range, NULL},
    {"docker", "disk_per_user", read_disk_limit, NULL},
    {"docker", "keep_days", read_keep_days, NULL},
    {"docker", "build", read_build, NULL},
    {"docker", "host_network", read_guard_switch, NULL},
    {"docker", "infiniband", read_guard_switch, NULL},
};

/* Finds the key, or else lists in `known` each that there is. A NULL key stands for any rule. */
static const Key *find_key(const char *group, const char *name, const GPtrArray *rules,
                           GPtrArray *known)
{
    for (const Key *key = keys; key < keys + G_N_ELEMENTS(keys); key++) {
        for (guint i = 0; i < (key->key ? 1 : rules->len); i++) {
            const char *candidate = key->key ? key->key : rules->pdata[i];
            if (g_str_equal(key->group, group) && g_str_equal(candidate, name))
                return key;
            g_ptr_array_add(known, g_strdup_printf("[%s] %s", key->group, candidate));
        }
    }
    return NULL;
}

static gboolean read_entry(GfSettings *settings, GKeyFile *file, const char *group,
                           const char *name, const GPtrArray *rules, GError **error)
{
    gboolean is_partition = g_str_has_prefix(group, PARTITION_PREFIX);
    g_autofree char *typed = g_strdup_printf("[%s] %s", group, name);
    g_autoptr(GPtrArray) known = gf_strings_new();
    const Key *key = find_key(is_partition ? PARTITION_PREFIX "NAME" : group, name, rules, known);
    if (!key)
        return gf_fail(error, "unknown key %s; the nearest known one is %s", typed,
                       gf_text_nearest(typed, known));

    g_autofree char *value = g_key_file_get_value(file, group, name, NULL);
    Entry entry = {settings,     is_partition ? group + strlen(PARTITION_PREFIX) : NULL,
                   name,         g_strstrip(value),
                   key->choices, rules,
                   group};
    if (key->read(&entry, error))
        return TRUE;
    g_prefix_error(error, "%s = %s: ", typed, value);
    return FALSE;
}

/* GKeyFile knows only comments that fill a line. A # in a partition's name is no comment. */
static char *drop_comments(const char *text)
{
    GString *kept = g_string_new(NULL);
    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n");
        const char *start = line + strspn(line, " \t");
        const char *after = *start == '[' ? start + strcspn(start, "]\n") : start;
        g_string_append_len(kept, line, after + strcspn(after, "#\n") - line);
        g_string_append_c(kept, '\n');
        line += length + (line[length] == '\n');
    }
    return g_string_free(kept, FALSE);
}

static gboolean read_file(GfSettings *settings, const char *path, const GPtrArray *rules,
                          GError **error)
{
    g_autofree char *text = gf_file_read(path, MAX_BYTES, error);
    if (!text)
        return FALSE;
    g_autofree char *bare = drop_comments(gf_text_skip_mark(text));
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_key_file_load_from_data(file, bare, (gsize)-1, G_KEY_FILE_KEEP_TRANSLATIONS, NULL)) {
        /* The message quotes the line, and this may be another file by mistake. */
        g_autofree char *shown = gf_secrets_withhold(bare, NULL);
        if (g_key_file_load_from_data(file, shown, (gsize)-1, G_KEY_FILE_KEEP_TRANSLATIONS, error))
            gf_fail(error, "it has a line that is neither a [group] nor key = value");
        return FALSE;
    }

    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        g_auto(GStrv) names = g_key_file_get_keys(file, *group, NULL, NULL);
        for (char **name = names; *name; name++)
            if (!read_entry(settings, file, *group, *name, rules, error))
                return FALSE;
    }
    return TRUE;
}

static GfSettings *new_defaults(void)
{
    GfSettings *settings = gf_record_new(&gf_settings_type);
    settings->kill_computing_leftovers = TRUE;
    return settings;
}

GfSettings *gf_settings_read(const char *path, GError **error)
{
    g_autoptr(GPtrArray) rules = gf_rule_names();
    g_autoptr(GfSettings) settings = new_defaults();
    if (read_file(settings, path, rules, error))
        return g_steal_pointer(&settings);
    g_prefix_error(error, "%s: ", path);
    return NULL;
}

GfSettings *gf_settings_read_usual(const char *root, GError **error)
{
    g_autofree char *path = g_strconcat(root, GF_SETTINGS_PATH, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? gf_settings_read(path, error) : new_defaults();
}
