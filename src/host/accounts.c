#include "host/accounts.h"

#include "host/file.h"

#include <grp.h>
#include <pwd.h>

struct GfAccounts {
    const char *root;
    GHashTable *names; /* a look-up may go over the network, so each is made once */
};

GfAccounts *gf_accounts_new(const char *root)
{
    GfAccounts *accounts = g_new(GfAccounts, 1);
    *accounts = (GfAccounts){root, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return accounts;
}

void gf_accounts_free(GfAccounts *accounts)
{
    if (!accounts)
        return;
    g_hash_table_unref(accounts->names);
    g_free(accounts);
}

static FILE *open_captured(const char *root, const char *name)
{
    g_autofree char *path = gf_root_path(root, "/etc/%s", name);
    return fopen(path, "re");
}

static const struct passwd *find_user(const char *root, uid_t uid)
{
    if (gf_root_is_live(root))
        return getpwuid(uid);
    g_autoptr(FILE) file = open_captured(root, "passwd");
    const struct passwd *user = NULL;
    while (file && (user = fgetpwent(file)) && user->pw_uid != uid)
        continue;
    return user;
}

static const struct group *find_group(const char *root, const char *name)
{
    if (gf_root_is_live(root))
        return getgrnam(name);
    g_autoptr(FILE) file = open_captured(root, "group");
    const struct group *group = NULL;
    while (file && (group = fgetgrent(file)) && !g_str_equal(group->gr_name, name))
        continue;
    return group;
}

const char *gf_accounts_user(GfAccounts *accounts, gint64 uid)
{
    char *name = g_hash_table_lookup(accounts->names, GUINT_TO_POINTER(uid));
    if (!name) {
        const struct passwd *user = find_user(accounts->root, (uid_t)uid);
        name = user ? g_strdup(user->pw_name) : g_strdup_printf("%" PRId64, uid);
        g_hash_table_insert(accounts->names, GUINT_TO_POINTER(uid), name);
    }
    return name;
}

void gf_accounts_list_group(const GfAccounts *accounts, const char *name, GPtrArray *members)
{
    const struct group *group = find_group(accounts->root, name);
    for (char **member = group ? group->gr_mem : NULL; member && *member; member++)
        if (!g_str_equal(*member, "root"))
            g_ptr_array_add(members, g_strdup(*member));
}
