#include "slurm/saved/saved-record.h"

#include "base/text.h"
#include "model/gres.h"

#include <string.h>

const char *gf_saved_match(const char *word, const char *key)
{
    size_t length = strlen(key);
    return strncmp(word, key, length) == 0 && word[length] == '=' ? word + length + 1 : NULL;
}

const char *gf_saved_find(char **words, const char *key)
{
    for (; *words; words++) {
        const char *value = gf_saved_match(*words, key);
        if (value)
            return g_str_equal(value, "(null)") ? NULL : value;
    }
    return NULL;
}

gboolean gf_saved_has(char **words, const char *key)
{
    for (; *words; words++)
        if (gf_saved_match(*words, key))
            return TRUE;
    return FALSE;
}

static gint64 find_number(char **words, const char *key)
{
    return gf_text_number(gf_saved_find(words, key));
}

/* Reason is the first free text. Its first line ends in " [user@time]", if Slurm has a time. */
static char *read_reason(const char *text)
{
    const char *start = strstr(text, "Reason=");
    if (!start || g_strstr_len(text, start - text, "Comment=") ||
        g_strstr_len(text, start - text, "Extra="))
        return NULL;
    start += strlen("Reason=");
    char *reason = g_strndup(start, strcspn(start, "\r\n"));
    for (char *at = reason; (at = strchr(at, ' ')); at++) {
        gboolean is_stamp = at[1] == '[' && at[1 + strcspn(at + 1, "@] ")] == '@';
        if (is_stamp || gf_saved_match(at + 1, "Comment") || gf_saved_match(at + 1, "Extra")) {
            *at = '\0';
            break;
        }
    }
    return g_strchomp(reason);
}

static char *read_allocated_gres(char **words)
{
    g_autofree char *configured = gf_tres_to_gres(gf_saved_find(words, "CfgTRES"));
    char *allocated = gf_tres_to_gres(gf_saved_find(words, "AllocTRES"));
    return allocated || gf_gres_count_in(configured, "gpu") == 0 ? allocated : g_strdup("");
}

/* The free text in a node's record (Reason, Comment, Extra) follows every other field that is read.
 */
GfNodeState *gf_saved_node_parse(char **words, const char *text)
{
    GfNodeState *node = gf_record_new(&gf_node_state_type);
    node->name = g_strdup(gf_saved_match(words[0], "NodeName"));
    node->release = g_strdup(gf_saved_find(words, "Version"));
    node->hostname = g_strdup(gf_saved_find(words, "NodeHostName"));
    gf_node_state_set(node, gf_saved_find(words, "State"));
    node->reason = read_reason(text);
    node->features = g_strdup(gf_saved_find(words, "AvailableFeatures"));
    node->sockets = find_number(words, "Sockets");
    node->cores_per_socket = find_number(words, "CoresPerSocket");
    node->threads_per_core = find_number(words, "ThreadsPerCore");
    node->cpus = find_number(words, gf_saved_find(words, "CPUEfctv") ? "CPUEfctv" : "CPUTot");
    node->cpus_allocated = find_number(words, "CPUAlloc");
    node->memory = find_number(words, "RealMemory");
    node->memory -= CLAMP(find_number(words, "MemSpecLimit"), 0, MAX(node->memory, 0));
    node->memory_allocated = find_number(words, "AllocMem");
    node->gres = g_strdup(gf_saved_find(words, "Gres"));
    node->gres_used = g_strdup(gf_saved_find(words, "GresUsed"));
    node->gres_allocated = read_allocated_gres(words);

    g_ptr_array_extend_and_steal(node->partitions,
                                 gf_text_words(gf_saved_find(words, "Partitions"), ","));
    return node;
}
