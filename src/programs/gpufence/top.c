#include "programs/gpufence/cli.h"

#include "base/moment.h"
#include "base/text.h"
#include "conf/slurm/conf-reader.h"
#include "overview/overview.h"
#include "programs/gpufence/progress.h"
#include "programs/gpufence/screen.h"
#include "report/top.h"

#include <unistd.h>

#define USUAL_INTERVAL 10
#define MIN_INTERVAL 2
#define MAX_SECONDS 3600
/* A busy controller answers slowly, and is then asked less often. */
#define REST_FACTOR 10
#define LONGEST_REST (300 * G_TIME_SPAN_SECOND)
/* A terminal that nobody has touched for so long is probably not being watched. */
#define UNATTENDED (30 * G_TIME_SPAN_MINUTE)

typedef struct {
    GfOptions options;
    GfOverviewFilter filter;
    char *partitions, *models, *nodelist, *user;
    int interval;
    gboolean once;
} Arguments;

static void arguments_clear(Arguments *arguments)
{
    gf_options_clear(&arguments->options);
    char *texts[] = {arguments->partitions, arguments->models, arguments->nodelist,
                     arguments->user};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static gboolean validate(const Arguments *arguments, GError **error)
{
    if (arguments->interval != G_MININT &&
        (arguments->interval < MIN_INTERVAL || arguments->interval > MAX_SECONDS))
        return gf_fail(error, "--interval takes from %d to %d seconds", MIN_INTERVAL, MAX_SECONDS);
    return TRUE;
}

static gboolean parse_arguments(Arguments *arguments, char **words, GError **error)
{
    const GOptionEntry own[] = {
        {"partition", 'p', 0, G_OPTION_ARG_FILENAME, &arguments->partitions,
         "Show only the nodes of these partitions", "NAMES"},
        {"nodelist", 'w', 0, G_OPTION_ARG_FILENAME, &arguments->nodelist, "Only these nodes",
         "HOSTLIST"},
        {"user", 'u', 0, G_OPTION_ARG_FILENAME, &arguments->user, "Only this user's jobs", "NAME"},
        {"model", 'm', 0, G_OPTION_ARG_FILENAME, &arguments->models, "Only these types of GPU",
         "NAMES"},
        {"free", 'f', 0, G_OPTION_ARG_NONE, &arguments->filter.only_free,
         "Only where a GPU or a shard can be had now", NULL},
        {"once", '1', 0, G_OPTION_ARG_NONE, &arguments->once, "Print once, as into a pipe", NULL},
        {"interval", 'i', 0, G_OPTION_ARG_INT, &arguments->interval,
         "Refresh this often (default " G_STRINGIFY(USUAL_INTERVAL) ")", "SECONDS"},
        {0},
    };
    if (!gf_options_parse(&arguments->options, words,
                          "Shows every GPU of the cluster: who has it, until when, and what can be "
                          "had now.\nIn a terminal it refreshes. With paths, it reads saved output "
                          "of scontrol or snapshots.",
                          own, error) ||
        !validate(arguments, error))
        return FALSE;
    GfOverviewFilter *filter = &arguments->filter;
    filter->partitions = arguments->partitions;
    filter->models = arguments->models;
    filter->user = arguments->user;
    filter->nodes = arguments->nodelist;
    const char *nodes = arguments->options.nodes;
    if (!filter->nodes && nodes && g_ascii_strcasecmp(nodes, "all") != 0)
        filter->nodes = nodes;
    return TRUE;
}

/* One look at the cluster. */
typedef struct {
    GPtrArray *snapshots;
    GfOverview *overview; /* NULL if it failed */
    GError *error;
    gint64 time;
    GTimeSpan duration;
} Picture;

static void picture_free(Picture *picture)
{
    if (!picture)
        return;
    gf_overview_free(picture->overview);
    g_clear_pointer(&picture->snapshots, g_ptr_array_unref);
    g_clear_error(&picture->error);
    g_free(picture);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Picture, picture_free)

static Picture *take_picture(const Arguments *arguments)
{
    Picture *picture = g_new0(Picture, 1);
    gint64 start = g_get_monotonic_time();
    picture->snapshots = gf_options_collect(&arguments->options, &picture->error);
    if (picture->snapshots) {
        GfSnapshot *first = picture->snapshots->pdata[0];
        if (!first->config)
            gf_conf_parse(first, NULL);
        picture->overview =
            gf_overview_build(picture->snapshots, &arguments->filter, &picture->error);
    }
    if (picture->overview)
        gf_overview_add_holders(picture->overview, picture->snapshots, gf_conf_parse_part);
    picture->time = gf_now();
    picture->duration = g_get_monotonic_time() - start;
    return picture;
}

static guint write_picture(GString *out, const Arguments *arguments, const Picture *picture)
{
    return gf_top_text(
        out, picture->overview,
        (GfTopStyle){gf_screen_width(), gf_options_colour(&arguments->options), gf_now()});
}

/* The terminal's state. Pictures are taken in a thread, so that keys work while Slurm is slow. */
typedef struct {
    const Arguments *arguments;
    Picture *shown;
    char *failure; /* of the latest try; NULL if that gave `shown` */
    GThread *thread;
    gint64 tried, touched; /* on the monotonic clock */
    GTimeSpan duration;    /* of the latest try */
} Watch;

static gpointer take_and_wake(gpointer arguments)
{
    Picture *picture = take_picture(arguments);
    gf_screen_wake();
    return picture;
}

static void set_text(const Watch *watch)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *failure = watch->failure ? gf_text_printable(watch->failure) : NULL;
    if (failure)
        gf_text_append_wrapped(text, failure, "", gf_screen_width());
    guint heading = write_picture(text, watch->arguments, watch->shown);
    gf_screen_set_text(text->str, heading);
}

static void finish_try(Watch *watch)
{
    g_autoptr(Picture) picture = g_thread_join(g_steal_pointer(&watch->thread));
    watch->tried = g_get_monotonic_time();
    watch->duration = picture->duration;
    gf_replace(&watch->failure, picture->error ? g_strdup(picture->error->message) : NULL);
    if (picture->overview) {
        picture_free(watch->shown);
        watch->shown = g_steal_pointer(&picture);
    }
    set_text(watch);
}

static GTimeSpan choose_rest(const Watch *watch)
{
    int interval = watch->arguments->interval;
    if (interval == G_MININT && watch->tried - watch->touched > UNATTENDED)
        return LONGEST_REST;
    GTimeSpan least = (interval == G_MININT ? USUAL_INTERVAL : interval) * G_TIME_SPAN_SECOND;
    return MAX(least, MIN(watch->duration * REST_FACTOR, LONGEST_REST));
}

static void draw(const Watch *watch, GTimeSpan rest)
{
    gboolean is_today = gf_moment_next_day(watch->shown->time) > gf_now();
    g_autofree char *time = gf_moment_format(watch->shown->time, is_today ? "%T" : "%F %T");
    g_autofree char *status = g_strdup_printf(
        watch->failure ? "OLD: this is the picture of %s; trying again every %" PRId64 " s"
                       : "gpufence top at %s, every %" PRId64 " s",
        time, rest / G_TIME_SPAN_SECOND);
    gf_screen_draw(status, watch->failure != NULL);
}

/* Takes `first`. */
static void watch_cluster(const Arguments *arguments, Picture *first)
{
    gint64 start = g_get_monotonic_time();
    Watch watch = {arguments, first, NULL, NULL, start, start, first->duration};
    set_text(&watch);
    for (GfScreenEvent event = GF_SCREEN_TIMEOUT; event != GF_SCREEN_QUIT;) {
        GTimeSpan rest = choose_rest(&watch), left = watch.tried + rest - g_get_monotonic_time();
        if (!watch.thread && left <= 0)
            watch.thread = g_thread_new("picture", take_and_wake, (gpointer)arguments);
        draw(&watch, rest);
        event = gf_screen_wait(watch.thread ? -1 : (int)(left / G_TIME_SPAN_MILLISECOND) + 1);
        if (event == GF_SCREEN_WOKEN && watch.thread)
            finish_try(&watch);
        else if (event == GF_SCREEN_RESIZED)
            set_text(&watch);
        else if (event == GF_SCREEN_KEY)
            watch.touched = g_get_monotonic_time();
    }
    gf_screen_close();
    /* The thread may wait long for Slurm, and uses what a return would free. */
    if (watch.thread)
        _exit(GF_EXIT_CLEAN);
    picture_free(watch.shown);
    g_free(watch.failure);
}

int gf_command_top(char **words, GError **error)
{
    g_auto(Arguments) arguments = {
        .options = {.only_gpus = TRUE,
                    .only_cluster = TRUE,
                    .packed = TRUE,
                    .unparsed = TRUE,
                    .takes_nodes = TRUE},
        .interval = G_MININT,
    };
    if (!parse_arguments(&arguments, words, error))
        return GF_EXIT_TROUBLE;
    GfOptions *options = &arguments.options;
    /* No job is submitted over and over. */
    gboolean refreshes = !options->json && !arguments.once && !options->paths && !options->root &&
                         options->via != GF_VIA_SRUN && gf_screen_is_possible();
    if (refreshes && options->via == GF_VIA_ANY)
        options->via = GF_VIA_LOGIN;
    g_autoptr(Picture) picture = take_picture(&arguments);
    gf_progress_end();
    if (!picture->overview) {
        g_propagate_error(error, g_steal_pointer(&picture->error));
        return GF_EXIT_TROUBLE;
    }
    if (options->json)
        return gf_print_json(gf_top_json(picture->overview), GF_EXIT_CLEAN, error);
    if (!refreshes) {
        g_autoptr(GString) out = g_string_new(NULL);
        write_picture(out, &arguments, picture);
        return gf_print_text(out, GF_EXIT_CLEAN, error);
    }
    if (!gf_screen_open(error))
        return GF_EXIT_TROUBLE;
    options->hides_progress = TRUE;
    watch_cluster(&arguments, g_steal_pointer(&picture));
    return GF_EXIT_CLEAN;
}
