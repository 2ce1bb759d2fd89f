#include "ledger/leases.h"

#include "ledger/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const char *folder_of(gboolean revoked)
{
    return revoked ? "revoked" : "leases";
}

static char *name_of(const char *container, gboolean revoked)
{
    return g_strconcat(folder_of(revoked), "/", container, ".json", NULL);
}

static GfLease *find(const char *container, gboolean revoked)
{
    if (!gf_is_container_id(container))
        return NULL;
    g_autofree char *name = name_of(container, revoked);
    return gf_store_read(&gf_lease_type, name, NULL);
}

GfLease *gf_leases_find(const char *container)
{
    return find(container, FALSE);
}

GfLease *gf_leases_find_revoked(const char *container)
{
    return find(container, TRUE);
}

GfEntry *gf_leases_read_job(const GfCaller *caller, GError **error)
{
    g_autoptr(GfEntry) entry = gf_entry_read(caller->node, caller->job);
    if (entry && !gf_entry_has_ended(entry) && entry->uid == caller->uid &&
        g_strcmp0(entry->cgroup, caller->cgroup) == 0)
        return g_steal_pointer(&entry);
    gf_fail(error, "job %" PRId64 " has ended; start another, and run docker in that", caller->job);
    return NULL;
}

static gboolean add_under_lock(const GfLease *lease, GError **error)
{
    g_autoptr(GfLease) former = gf_leases_find(lease->container);
    if (former || !gf_is_container_id(lease->container))
        return gf_fail(error, "that is not the id of a new container");
    g_autoptr(GfEntry) entry = gf_leases_read_job(lease->caller, error);
    g_autofree char *name = name_of(lease->container, FALSE);
    return entry && gf_store_write(&gf_lease_type, lease, name, GF_READERS_NONE, error);
}

gboolean gf_leases_add(const GfLease *lease, GError **error)
{
    int lock = gf_store_lock_job(lease->caller->job, error);
    if (lock < 0)
        return FALSE;
    gboolean added = add_under_lock(lease, error);
    close(lock);
    return added;
}

int gf_leases_open_lock(const char *container, GError **error)
{
    g_autofree char *name = name_of(container, FALSE);
    g_autofree char *path = g_build_filename(GF_LEDGER_FOLDER, name, NULL);
    int lock = gf_is_container_id(container) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (lock < 0)
        gf_fail(error, "that container's job has ended");
    return lock;
}

GPtrArray *gf_leases_list(gboolean revoked)
{
    GPtrArray *leases = g_ptr_array_new_with_free_func(gf_lease_free);
    g_autoptr(GPtrArray) names = gf_store_list(folder_of(revoked));
    GF_FOREACH (const char, name, names) {
        GfLease *lease = gf_store_read(&gf_lease_type, name, NULL);
        if (lease)
            g_ptr_array_add(leases, lease);
    }
    return leases;
}

gboolean gf_leases_any_revoked(void)
{
    g_autoptr(GPtrArray) names = gf_store_list(folder_of(TRUE));
    return names->len > 0;
}

void gf_leases_drop(const GfLease *lease)
{
    g_autofree char *live = name_of(lease->container, FALSE);
    g_autofree char *revoked = name_of(lease->container, TRUE);
    gf_store_remove(live);
    gf_store_remove(revoked);
}

GPtrArray *gf_leases_revoke(const char *node, gint64 job)
{
    GPtrArray *leases = gf_leases_list(FALSE);
    for (guint i = leases->len; i-- > 0;) {
        const GfLease *lease = leases->pdata[i];
        g_autofree char *live = name_of(lease->container, FALSE);
        g_autofree char *revoked = name_of(lease->container, TRUE);
        /* A move needs no room on the disk. */
        if (lease->caller->job == job && g_str_equal(lease->caller->node, node))
            gf_store_move(live, revoked);
        else
            g_ptr_array_remove_index_fast(leases, i);
    }
    return leases;
}
