#include "ledger/types/event.h"

#include "base/base.h"
#include "base/moment.h"
#include "base/text.h"

#include <inttypes.h>

#define FLOOD "too many kinds to list"

const char *const gf_outcome_names[] = {"notice",        "denied", "would-deny", "allowed",
                                        "left-to-slurm", "held",   "shared",     "leftover",
                                        "killed",        NULL};

// clang-format off
GF_DEFINE_RECORD(GfEvent, gf_event, NULL,
    GF_FIELD_AMONG(GfEvent, outcome, gf_outcome_names),
    GF_FIELD(GfEvent, time, INT, PUBLIC),
    GF_FIELD(GfEvent, last, INT, PUBLIC),
    GF_FIELD(GfEvent, count, INT, PUBLIC),
    GF_FIELD(GfEvent, reported, INT, PUBLIC),
    GF_FIELD(GfEvent, uid, INT, PRIVATE_USER),
    GF_FIELD(GfEvent, user, TEXT, PRIVATE_USER),
    GF_FIELD(GfEvent, pid, INT, PUBLIC),
    GF_FIELD(GfEvent, command, TEXT, PRIVATE_PROGRAM),
    GF_FIELD(GfEvent, job, INT, PUBLIC),
    GF_FIELD(GfEvent, gpu, TEXT, PRIVATE_PATH),
    GF_FIELD(GfEvent, text, TEXT, PRIVATE_PROSE));
// clang-format on

GfEvent *gf_event_new(GfOutcome outcome)
{
    GfEvent *event = gf_record_new(&gf_event_type);
    event->outcome = outcome;
    event->time = event->last = gf_now();
    event->count = 1;
    event->reported = 0;
    return event;
}

gboolean gf_event_is_like(const GfEvent *a, const GfEvent *b)
{
    return a->outcome == b->outcome && a->uid == b->uid && a->job == b->job &&
           g_strcmp0(a->command, b->command) == 0 && g_strcmp0(a->gpu, b->gpu) == 0 &&
           g_strcmp0(a->text, b->text) == 0;
}

/* Returns whether the event was counted in another. If not, `rivals` is how many its user has. */
static gboolean count_in(GPtrArray *events, const GfEvent *event, gint64 window, guint *rivals)
{
    *rivals = 0;
    GF_FOREACH (GfEvent, earlier, events) {
        if (event->time - earlier->time >= window || earlier->uid != event->uid)
            continue;
        if (gf_event_is_like(earlier, event)) {
            earlier->count = MIN(earlier->count + event->count, G_MAXUINT32);
            earlier->last = MAX(earlier->last, event->last);
            earlier->pid = event->pid;
            return TRUE;
        }
        (*rivals)++;
    }
    return FALSE;
}

void gf_events_add(GPtrArray *events, const GfEvent *event, GfEventLimits limits)
{
    guint rivals;
    if (count_in(events, event, limits.window, &rivals))
        return;
    /* Through JSON and back, a command's name is no longer the bytes that the kernel reports. */
    g_autoptr(GfEvent) copy = gf_record_copy(&gf_event_type, event);
    if (rivals >= limits.per_user) {
        g_clear_pointer(&copy->command, g_free);
        g_clear_pointer(&copy->gpu, g_free);
        copy->job = GF_UNKNOWN;
        gf_replace(&copy->text, g_strdup(FLOOD));
    }
    if (count_in(events, copy, limits.window, &rivals))
        return;
    g_ptr_array_add(events, g_steal_pointer(&copy));
    if (events->len > limits.total)
        g_ptr_array_remove_range(events, 0, events->len - limits.total);
}

static void append_subject(GString *line, const GfEvent *event)
{
    g_string_append(line, gf_outcome_names[event->outcome]);
    if (event->gpu)
        g_string_append_printf(line, " %s", event->gpu);
    if (event->user)
        g_string_append_printf(line, " user=%s", event->user);
    else
        g_string_append_printf(line, " uid=%" PRId64, event->uid);
    if (event->job != GF_UNKNOWN)
        g_string_append_printf(line, " job=%" PRId64, event->job);
    if (event->pid != GF_UNKNOWN)
        g_string_append_printf(line, " pid=%" PRId64, event->pid);
    if (event->command) {
        g_autofree char *escaped = g_strescape(event->command, NULL);
        g_string_append_printf(line, " command=\"%s\"", escaped);
    }
}

char *gf_event_describe_process(const GfEvent *event)
{
    g_autofree char *command = g_strescape(event->command ? event->command : "", NULL);
    g_autofree char *user =
        event->user ? g_strdup(event->user) : g_strdup_printf("uid %" PRId64, event->uid);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "pid %" PRId64 " (%s, \"%s\")", event->pid, user, command);
    if (event->job != GF_UNKNOWN)
        g_string_append_printf(text, " of job %" PRId64, event->job);
    return g_string_free(text, FALSE);
}

char *gf_event_describe(const GfEvent *event)
{
    g_autoptr(GString) line = g_string_new(NULL);
    if (event->outcome != GF_OUTCOME_NOTICE)
        append_subject(line, event);
    if (event->text)
        g_string_append_printf(line, "%s%s", line->len ? ": " : "", event->text);
    if (event->count > 1)
        g_string_append_printf(line, " (%" PRId64 " times in %" PRId64 " s)", event->count,
                               event->last - event->time + 1);
    return gf_text_printable(line->str);
}
