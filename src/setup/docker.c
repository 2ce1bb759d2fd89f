/* The Docker guard: its runtime in daemon.json, and the engine's socket in gpufence.conf. */
#include "setup/parts.h"

#include "base/text.h"
#include "host/docker.h"
#include "host/file.h"
#include "host/programs.h"

#include <string.h>

#define ENGINE "/run/docker.sock"
#define USUAL_INDENT 4
#define REAL_DIGITS 15

/* Docker takes an empty file for no settings. */
static json_t *parse(const GfDraft *draft, GError **error)
{
    const char *text = gf_text_skip_mark(draft->source->text ? draft->source->text : "");
    if (!text[strspn(text, " \t\r\n")])
        return json_object();
    json_error_t fault;
    g_autoptr(json_t) object = json_loads(text, JSON_REJECT_DUPLICATES, &fault);
    const json_t *runtimes = json_object_get(object, "runtimes");
    if (!object)
        gf_fail(error, "%s:%d: %s", draft->path, fault.line, gf_json_explain(&fault));
    else if (!json_is_object(object) || (runtimes && !json_is_object(runtimes)))
        gf_fail(error, "%s: expected an object, whose \"runtimes\" is one too", draft->path);
    else
        return g_steal_pointer(&object);
    return NULL;
}

static void store(GfDraft *draft, const json_t *object)
{
    g_autofree char *second = gf_draft_line(draft, 2);
    size_t indent = strspn(second, " ");
    g_autofree char *text =
        json_dumps(object, JSON_INDENT(indent ? MIN(indent, JSON_MAX_INDENT) : USUAL_INDENT) |
                               JSON_REAL_PRECISION(REAL_DIGITS));
    gf_draft_set(draft, g_strconcat(text, "\n", NULL));
}

static gboolean add_runtime(GfPlan *plan, const char *runtime, GError **error)
{
    GfDraft *draft = gf_plan_open(plan, GF_DOCKER_SETTINGS, error);
    g_autoptr(json_t) object = draft ? parse(draft, error) : NULL;
    if (!object)
        return FALSE;
    const char *remap = gf_json_text_at(object, "userns-remap");
    if (remap && *remap)
        return gf_fail(error, "%s has userns-remap, with which the guard does not work",
                       draft->path);
    if (g_strcmp0(gf_json_text_at(object, "runtimes/" GF_RUNTIME_NAME "/path"), runtime) == 0)
        return TRUE;
    g_autofree char *flags = gf_docker_find_flag(plan->choice.root, "--add-runtime");
    if (flags)
        return gf_fail(error,
                       "dockerd would not start with runtimes both in daemon.json and in "
                       "the --add-runtime of %s; move those to daemon.json first",
                       flags);
    json_object_set_new(gf_json_part(gf_json_part(object, "runtimes"), GF_RUNTIME_NAME), "path",
                        gf_json_text(runtime));
    store(draft, object);
    return TRUE;
}

/* Only when asked: the guard gives Docker to every user with a job. */
static gboolean enable(GfPlan *plan, GError **error)
{
    const GfGuardSettings *guard = plan->snapshot->settings->guard;
    gboolean is_on = guard && guard->engine;
    if (!gf_plan_is_for_this_node(plan))
        return TRUE;
    if (!is_on && !plan->choice.docker) {
        if (gf_root_exists(plan->choice.root, "/usr/bin/dockerd") ||
            gf_root_exists(plan->choice.root, "/usr/sbin/dockerd"))
            gf_plan_note(plan, "Docker is installed. With --docker, every job can run containers, "
                               "and they stay inside it.");
        return TRUE;
    }
    g_autofree char *runtime = gf_program_find("gpufence-runtime");
    if (!runtime)
        return gf_fail(error, "gpufence-runtime is not installed here: it is in the package "
                              "gpufence-docker, and is built where its libraries are present");
    return add_runtime(plan, runtime, error) &&
           (is_on || gf_plan_set(plan, "docker", "engine", ENGINE, error));
}

static gboolean disable(GfPlan *plan, GError **error)
{
    if (!gf_plan_is_for_this_node(plan))
        return TRUE;
    GfDraft *draft = gf_plan_open(plan, GF_DOCKER_SETTINGS, error);
    if (!draft || !gf_plan_set(plan, "docker", "engine", NULL, error))
        return FALSE;
    if (!draft->source->text || !strstr(draft->source->text, "\"" GF_RUNTIME_NAME "\""))
        return TRUE;
    g_autoptr(json_t) object = parse(draft, error);
    json_t *runtimes = json_object_get(object, "runtimes");
    if (json_object_del(runtimes, GF_RUNTIME_NAME) != 0)
        return object != NULL;
    if (json_object_size(runtimes) == 0)
        json_object_del(object, "runtimes");
    if (g_strcmp0(gf_json_text_at(object, "default-runtime"), GF_RUNTIME_NAME) == 0)
        json_object_del(object, "default-runtime");
    store(draft, object);
    return TRUE;
}

static void advise(GfPlan *plan, gboolean changed)
{
    if (!changed)
        return;
    const char *nodes = plan->choice.nodes ? plan->choice.nodes : "each node with Docker";
    gf_plan_step(plan, nodes, "systemctl reload docker");
    gf_plan_step(plan, nodes, "systemctl try-reload-or-restart gpufenced");
    const GPtrArray *users = plan->snapshot->machine->host->docker_users;
    g_autofree char *names = gf_strings_summarize(users, 10);
    if (plan->choice.level != GF_LEVEL_LOOK && users->len > 0)
        gf_plan_note(plan, "The docker group gets round the guard; it has %s.", names);
}

const GfPartActions gf_docker_part = {enable, disable, advise, NULL};
