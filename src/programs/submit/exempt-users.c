#include "programs/submit/exempt-users.h"

#include "base/text.h"
#include "programs/submit/slurmctld.h"

#include <errno.h>
#include <glib-unix.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PASSWD_BUFFER_SIZE 16384

/* Prints a line for each name: its uid, or nothing. */
static const char *const command[] = {"/usr/bin/timeout",
                                      "--signal=KILL",
                                      "60",
                                      "/bin/sh",
                                      "-c",
                                      "for name; do /usr/bin/id -u -- \"$name\" || echo; done",
                                      "sh"};

static struct {
    GPtrArray *names;
    GHashTable *uids;  /* name -> uid */
    GPtrArray *asked;  /* the names on the command's line; NULL unless it runs */
    int answers;       /* its output */
    GString *received; /* from there so far */
} users;

static void set_uid(const char *name, guint32 uid)
{
    g_hash_table_insert(users.uids, g_strdup(name), GUINT_TO_POINTER(uid));
}

/* Returns the names that /etc/passwd lacks. */
static GPtrArray *read_local_users(void)
{
    GPtrArray *others = gf_strings_new();
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *buffer = g_malloc(PASSWD_BUFFER_SIZE);
    FILE *file = users.names->len > 0 ? fopen("/etc/passwd", "re") : NULL;
    struct passwd entry, *read;
    while (file && fgetpwent_r(file, &entry, buffer, PASSWD_BUFFER_SIZE, &read) == 0)
        if (gf_strings_contain(users.names, entry.pw_name) &&
            g_hash_table_add(found, g_strdup(entry.pw_name)))
            set_uid(entry.pw_name, entry.pw_uid);
    if (file)
        (void)fclose(file);
    GF_FOREACH (const char, name, users.names)
        if (!g_hash_table_contains(found, name))
            g_ptr_array_add(others, g_strdup(name));
    return others;
}

static void stop_listening(void)
{
    if (!users.asked)
        return;
    g_clear_pointer(&users.asked, g_ptr_array_unref);
    g_string_free(users.received, TRUE);
    close(users.answers);
}

/* GLib detaches the command, so slurmctld has no child of ours to reap. */
static void ask(GPtrArray *names)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(command); i++)
        g_ptr_array_add(words, (gpointer)command[i]);
    g_ptr_array_extend(words, names, NULL, NULL);
    g_ptr_array_add(words, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async_with_pipes("/", (char **)words->pdata, NULL, G_SPAWN_STDERR_TO_DEV_NULL,
                                  NULL, NULL, NULL, NULL, &users.answers, NULL, &error)) {
        slurm_error("gpufence: exempt_users: %s", error->message);
        return;
    }
    g_unix_set_fd_nonblocking(users.answers, TRUE, NULL);
    users.asked = g_ptr_array_ref(names);
    users.received = g_string_new(NULL);
}

static void take_answers(void)
{
    char *rest = users.received->str;
    GF_FOREACH (const char, name, users.asked) {
        gboolean is_answered = strchr(rest, '\n') != NULL;
        gint64 uid = is_answered ? gf_text_number(strsep(&rest, "\n")) : GF_UNKNOWN;
        g_autofree char *shown = gf_text_printable(name);
        if (uid != GF_UNKNOWN)
            set_uid(name, (guint32)uid);
        else if (is_answered)
            slurm_error("gpufence: exempt_users: there is no user %s", shown);
        else
            slurm_error("gpufence: exempt_users: the name service did not answer for %s", shown);
    }
}

static void listen_to_command(void)
{
    char chunk[BUFSIZ];
    ssize_t size;
    while ((size = read(users.answers, chunk, sizeof chunk)) > 0)
        g_string_append_len(users.received, chunk, size);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    take_answers();
    stop_listening();
}

static gboolean is_being_asked(const GPtrArray *names)
{
    GF_FOREACH (const char, name, names)
        if (!users.asked || !gf_strings_contain(users.asked, name))
            return FALSE;
    return TRUE;
}

void gf_exempt_look_up(const GfSettings *settings)
{
    if (!users.uids)
        users.uids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_clear_pointer(&users.names, g_ptr_array_unref);
    users.names = gf_strings_new();
    GF_FOREACH (const GfSubmitRules, rules, settings->submit)
        GF_FOREACH (const char, name, rules->exempt_users)
            gf_strings_add_once(users.names, name);
    if (users.asked)
        listen_to_command();
    g_autoptr(GPtrArray) others = read_local_users();
    if (is_being_asked(others))
        return;
    stop_listening();
    ask(others);
}

void gf_exempt_forget(void)
{
    stop_listening();
    g_clear_pointer(&users.names, g_ptr_array_unref);
    g_clear_pointer(&users.uids, g_hash_table_unref);
}

gboolean gf_exempt_is_pending(void)
{
    if (users.asked)
        listen_to_command();
    for (guint i = 0; users.asked && i < users.names->len; i++)
        if (!g_hash_table_contains(users.uids, users.names->pdata[i]))
            return TRUE;
    return FALSE;
}

const char *gf_exempt_name(guint32 uid)
{
    GF_FOREACH (const char, name, users.names) {
        gpointer known;
        if (g_hash_table_lookup_extended(users.uids, name, NULL, &known) &&
            GPOINTER_TO_UINT(known) == uid)
            return name;
    }
    return NULL;
}
