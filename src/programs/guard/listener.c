#include "programs/guard/listener.h"

#include "docker/channel.h"
#include "docker/proxy/reply.h"
#include "docker/proxy/session.h"
#include "docker/root/broker.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CONNECTIONS_PER_USER 256

typedef struct {
    int socket, brokers, exits;
    GHashTable *users;  /* by the pid that serves each connection */
    GHashTable *counts; /* of connections, by uid */
} Listener;

static gboolean drop_privileges(const struct passwd *user, GError **error)
{
    pid_t parent = getppid();
    /* Other processes of that account must not read or steer these. */
    if (setgroups(0, NULL) != 0 || setresgid(user->pw_gid, user->pw_gid, user->pw_gid) != 0 ||
        setresuid(user->pw_uid, user->pw_uid, user->pw_uid) != 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_DUMPABLE, 0) != 0 ||
        prctl(PR_SET_PDEATHSIG, SIGTERM) != 0)
        return gf_fail_errno(error, "the guard cannot become %s", user->pw_name);
    return getppid() == parent || gf_fail(error, "gpufenced has ended");
}

static int count(Listener *listener, gpointer uid, int change)
{
    int sum = GPOINTER_TO_INT(g_hash_table_lookup(listener->counts, uid)) + change;
    g_hash_table_insert(listener->counts, uid, GINT_TO_POINTER(sum));
    return sum;
}

static void reap(Listener *listener)
{
    struct signalfd_siginfo notice;
    while (read(listener->exits, &notice, sizeof notice) > 0)
        continue;
    gpointer uid;
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;)
        if (g_hash_table_steal_extended(listener->users, GINT_TO_POINTER(pid), NULL, &uid))
            count(listener, uid, -1);
}

static gboolean start_session(Listener *listener, int client, gpointer uid, GError **error)
{
    if (count(listener, uid, 0) >= CONNECTIONS_PER_USER)
        return gf_http_fail(error, GF_HTTP_TOO_MANY,
                            "you have %d connections to Docker on this node; close some",
                            CONNECTIONS_PER_USER);
    int ends[2];
    if (!gf_channel_open(ends, error))
        return FALSE;
    GF_AUTOCLOSE int own = ends[0], brokers = ends[1];
    g_autoptr(json_t) nothing = json_object();
    if (!gf_channel_send(listener->brokers, nothing, brokers, error))
        return FALSE;

    pid_t pid = fork();
    if (pid == 0) {
        int others[] = {listener->socket, listener->brokers, listener->exits, brokers};
        for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
            close(others[i]);
        gf_session_serve(client, own);
        _exit(EXIT_SUCCESS);
    }
    if (pid < 0)
        return gf_fail_errno(error, "the guard cannot take another connection");
    g_hash_table_insert(listener->users, GINT_TO_POINTER(pid), uid);
    count(listener, uid, 1);
    return TRUE;
}

static void admit(Listener *listener)
{
    GF_AUTOCLOSE int client = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;
    socklen_t size = sizeof peer;
    g_autoptr(GError) error = NULL;
    if (client >= 0 && getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        !start_session(listener, client, GUINT_TO_POINTER(peer.uid), &error))
        gf_reply_error(client, error, FALSE, TRUE);
}

static gboolean accept_all(int socket, int brokers, GError **error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    GF_AUTOCLOSE int exits = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    g_autoptr(GHashTable) users = g_hash_table_new(NULL, NULL),
                          counts = g_hash_table_new(NULL, NULL);
    Listener listener = {socket, brokers, exits, users, counts};
    for (;;) {
        struct pollfd watched[] = {
            {.fd = socket, .events = POLLIN}, {.fd = exits, .events = POLLIN}, {.fd = brokers}};
        if (TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), -1)) < 0 || watched[2].revents)
            return gf_fail(error, "the guard has lost the part of it that is root");
        reap(&listener);
        if (watched[0].revents)
            admit(&listener);
    }
}

gboolean gf_listener_run(int socket, const char *account, GError **error)
{
    const struct passwd *user = getpwnam(account);
    if (!user || user->pw_uid == 0)
        return gf_fail(error, "[docker] user must name an account other than root, not %s",
                       account);
    int ends[2];
    if (!gf_channel_open(ends, error))
        return FALSE;
    /* Root and the account each read the records that the other wrote. */
    umask(022);
    pid_t pid = fork();
    if (pid == 0) {
        close(socket);
        close(ends[0]);
        gf_brokers_serve(ends[1], user->pw_gid);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    GF_AUTOCLOSE int brokers = ends[0];
    if (pid < 0)
        return gf_fail_errno(error, "the guard cannot start");
    return drop_privileges(user, error) && accept_all(socket, brokers, error);
}
