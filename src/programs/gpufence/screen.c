#include "programs/gpufence/screen.h"

#include "base/text.h"
#include "report/columns.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The alternate screen, with no cursor and no wrapping; and back. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define USUAL_COLUMNS 80
#define USUAL_ROWS 24

static const int signals[] = {SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP};

/* Signal handlers take no argument of ours. */
static struct {
    struct termios before;
    int events[2]; /* a pipe: each byte is a signal's number, or 0 from gf_screen_wake() */
    int fatal_signal;
    char **lines;
    guint count, heading, first;
} screen;

static struct winsize measure(void)
{
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || size.ws_col == 0 || size.ws_row == 0)
        return (struct winsize){.ws_row = USUAL_ROWS, .ws_col = USUAL_COLUMNS};
    return size;
}

guint gf_screen_width(void)
{
    return isatty(STDOUT_FILENO) ? measure().ws_col : 0;
}

gboolean gf_screen_is_possible(void)
{
    const char *terminal = g_getenv("TERM");
    return isatty(STDOUT_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp() && terminal && *terminal &&
           !g_str_equal(terminal, "dumb");
}

static void post(int number)
{
    int saved = errno;
    G_GNUC_UNUSED ssize_t written = write(screen.events[1], &(char){(char)number}, 1);
    errno = saved;
}

void gf_screen_wake(void)
{
    post(0);
}

static void show(const char *text)
{
    (void)fputs(text, stdout);
    (void)fflush(stdout);
}

static void enter(void)
{
    struct termios keys = screen.before;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    show(ENTER);
}

static void leave(void)
{
    show(LEAVE);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &screen.before);
}

static void handle(int number, void (*handler)(int))
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

gboolean gf_screen_open(GError **error)
{
    if (tcgetattr(STDIN_FILENO, &screen.before) < 0 ||
        pipe2(screen.events, O_CLOEXEC | O_NONBLOCK) < 0)
        return gf_fail_errno(error, "cannot take the terminal");
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        handle(signals[i], post);
    enter();
    return TRUE;
}

void gf_screen_close(void)
{
    leave();
    g_clear_pointer(&screen.lines, g_strfreev);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        handle(signals[i], SIG_DFL);
    if (screen.fatal_signal)
        (void)raise(screen.fatal_signal);
}

void gf_screen_set_text(const char *text, guint heading)
{
    g_strfreev(screen.lines);
    screen.lines = g_strsplit(text, "\n", -1);
    screen.count = MAX(g_strv_length(screen.lines), 1) - 1;
    screen.heading = heading;
}

/* The lines between the status and the keys. */
static guint count_rows(void)
{
    return MAX(measure().ws_row, 3) - 2U;
}

void gf_screen_draw(const char *status, gboolean alarming)
{
    guint rows = count_rows(), width = measure().ws_col;
    screen.first = MIN(screen.first, screen.count - MIN(screen.count, rows));
    g_autofree char *top = gf_columns_shorten(status, width);
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "\033[H\033[2K%s%s%s", alarming ? "\033[7m" : "", top,
                    alarming ? "\033[0m" : "");
    for (guint row = 0; row < rows; row++) {
        guint line = row == 0 ? MIN(screen.first, screen.heading) : screen.first + row;
        g_string_append_printf(out, "\r\n\033[2K%s", line < screen.count ? screen.lines[line] : "");
    }
    g_string_append(out, "\r\n\033[2Kq quits");
    if (screen.count > rows)
        g_string_append_printf(out, "; arrows, PgUp and PgDn scroll (lines %u-%u of %u)",
                               screen.first + 1, screen.first + rows, screen.count);
    show(out->str);
}

/* Returns how many bytes the first key has. */
static size_t scroll_by_key(const char *keys)
{
    gint64 page = MAX(count_rows(), 2) - 1, all = screen.count;
    const struct {
        const char *keys;
        gint64 lines;
    } moves[] = {
        {"\033[A,\033OA,k", -1},
        {"\033[B,\033OB,j,\n", 1},
        {"\033[5~,b", -page},
        {"\033[6~, ", page},
        {"\033[H,\033OH,\033[1~,g", -all},
        {"\033[F,\033OF,\033[4~,G", all},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
        g_autoptr(GPtrArray) spellings = gf_text_words(moves[i].keys, ",");
        GF_FOREACH (const char, key, spellings) {
            if (!g_str_has_prefix(keys, key))
                continue;
            screen.first = (guint)CLAMP(screen.first + moves[i].lines, 0, all);
            return strlen(key);
        }
    }
    return 1;
}

static GfScreenEvent read_keys(void)
{
    char keys[256] = "";
    if (read(STDIN_FILENO, keys, sizeof keys - 1) <= 0 || strchr(keys, 'q'))
        return GF_SCREEN_QUIT;
    for (const char *key = keys; *key;)
        key += scroll_by_key(key);
    return GF_SCREEN_KEY;
}

static GfScreenEvent read_signal(void)
{
    char number = 0;
    if (read(screen.events[0], &number, 1) != 1 || number == 0)
        return GF_SCREEN_WOKEN;
    if (number == SIGTSTP) {
        leave();
        handle(SIGTSTP, SIG_DFL);
        (void)raise(SIGTSTP);
        handle(SIGTSTP, post);
        enter();
    } else if (number != SIGWINCH) {
        screen.fatal_signal = (unsigned char)number;
        return GF_SCREEN_QUIT;
    }
    return GF_SCREEN_RESIZED;
}

GfScreenEvent gf_screen_wait(int milliseconds)
{
    struct pollfd sources[] = {{screen.events[0], POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    if (poll(sources, G_N_ELEMENTS(sources), milliseconds) <= 0)
        return GF_SCREEN_TIMEOUT;
    return sources[0].revents ? read_signal() : read_keys();
}
