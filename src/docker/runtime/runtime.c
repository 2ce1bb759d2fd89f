#include "docker/runtime/runtime.h"

#include "base/text.h"
#include "docker/runtime/groups.h"
#include "host/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NVIDIA_RUNTIME "nvidia-container-runtime"

void gf_runtime_init(GfRuntime *runtime, char **arguments)
{
    *runtime = (GfRuntime){.words = g_ptr_array_new(), .verb = ""};
    /* systemd would put the container into a slice of its own. */
    for (char **word = arguments; *word; word++)
        if (!g_str_equal(*word, "--systemd-cgroup"))
            g_ptr_array_add(runtime->words, *word);

    const char **words = (const char **)runtime->words->pdata;
    guint at = 0;
    while (at < runtime->words->len && words[at][0] == '-')
        at += gf_text_list_has("--root,--log,--log-format,--criu,--rootless", words[at]) ? 2 : 1;
    runtime->verb_at = MIN(at, runtime->words->len);
    if (at < runtime->words->len) {
        runtime->verb = words[at];
        runtime->container = words[runtime->words->len - 1];
    }
    for (; at < runtime->words->len; at++)
        if (gf_is_container_id(words[at]))
            runtime->container = words[at];
}

void gf_runtime_clear(GfRuntime *runtime)
{
    g_ptr_array_unref(runtime->words);
    g_free(runtime->program);
}

const char *gf_runtime_option(const GfRuntime *runtime, const char *name)
{
    GF_FOREACH (const char, word, runtime->words) {
        if (!g_str_has_prefix(word, "--") || !g_str_has_prefix(word + 2, name))
            continue;
        const char *rest = word + 2 + strlen(name);
        if (*rest == '=')
            return rest + 1;
        if (!*rest && word_index + 1 < runtime->words->len)
            return runtime->words->pdata[word_index + 1];
    }
    return NULL;
}

gboolean gf_runtime_choose(GfRuntime *runtime, const char *choice, GError **error)
{
    const char *const usual[] = {NVIDIA_RUNTIME, "runc", "crun"};
    runtime->program = choice ? g_find_program_in_path(choice) : NULL;
    for (size_t i = 0; !choice && !runtime->program && i < G_N_ELEMENTS(usual); i++)
        runtime->program = g_find_program_in_path(usual[i]);
    return runtime->program ||
           gf_fail(error,
                   "the engine cannot find %s; ask the administrators to set [docker] runtime",
                   choice ? choice : "runc");
}

gboolean gf_runtime_is_nvidias(const GfRuntime *runtime)
{
    return strstr(runtime->program, NVIDIA_RUNTIME) != NULL;
}

void gf_runtime_hand_over(const GfRuntime *runtime, const GfCaller *user, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_copy(runtime->words, NULL, NULL);
    g_ptr_array_insert(words, 0, runtime->program);
    g_ptr_array_add(words, NULL);
    if (user && !gf_groups_fix(user, error))
        return;
    execv(runtime->program, (char **)words->pdata);
    gf_fail_errno(error, "cannot run %s", runtime->program);
}

int gf_runtime_run(const GfRuntime *runtime, const GfCaller *user)
{
    pid_t pid = fork();
    if (pid == 0) {
        g_autoptr(GError) error = NULL;
        gf_runtime_hand_over(runtime, user, &error);
        gf_runtime_complain(runtime, error);
        _exit(EXIT_FAILURE);
    }
    int status;
    return pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && WIFEXITED(status)
               ? WEXITSTATUS(status)
               : EXIT_FAILURE;
}

void gf_runtime_discard(const GfRuntime *runtime)
{
    g_autoptr(GPtrArray) words = g_ptr_array_copy(runtime->words, NULL, NULL);
    g_ptr_array_set_size(words, (gint)runtime->verb_at);
    const char *const rest[] = {"delete", "--force", runtime->container};
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++)
        g_ptr_array_add(words, (gpointer)rest[i]);
    gf_runtime_run(&(GfRuntime){.words = words, .program = runtime->program}, NULL);
}

void gf_runtime_complain(const GfRuntime *runtime, const GError *error)
{
    g_autofree char *printable = gf_text_printable(error->message);
    g_autofree char *message = g_strconcat("gpufence: ", printable, NULL);
    const char *path = gf_runtime_option(runtime, "log");
    g_autoptr(FILE) log = path ? fopen(path, "ae") : NULL;
    g_autoptr(json_t) line = json_pack("{s:s, s:s}", "level", "error", "msg", message);
    if (!log || json_dumpf(line, log, JSON_COMPACT) != 0 || fputc('\n', log) == EOF)
        (void)fprintf(stderr, "%s\n", message);
}
