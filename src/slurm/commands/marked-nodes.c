/*
 * A node's record has one text of a user's: the MCS label of the job that has it, which Slurm takes
 * unchecked under mcs/none. It can imitate the rest of the record, and whole further ones.
 *
 *     NodeName=n1 ... State=MIXED ... Owner=N/A MCS_label=TEXT
 *        Partitions=gpu
 *        BootTime=MARK ...
 *
 * So a record is closed, and the next one true, once a mark has come. A node that has not booted
 * may have no mark. After such a node, the next record must be the only one of a known name.
 */
#include "slurm/commands/marked-nodes.h"

#include "base/text.h"
#include "model/hostlist.h"
#include "slurm/saved/saved-record.h"

#include <string.h>

#define LINE "\n   "
#define START "\nNodeName="
#define LABEL " MCS_label="

/* What gpufence-slurm reports, and Slurm 20.11's word for POWERED_DOWN. */
#define STATE_FLAGS                                                                                \
    "CLOUD,DRAIN,DYNAMIC_FUTURE,DYNAMIC_NORM,INVALID_REG,FAIL,MAINTENANCE,PLANNED,RESERVED,"       \
    "POWERED_DOWN,NOT_RESPONDING,POWERING_UP,POWERING_DOWN,POWER"

/* Each stretch from a NodeName at a line's start to the next. */
static GPtrArray *split_pieces(const char *text)
{
    GPtrArray *pieces = gf_strings_new();
    const char *end = text + strlen(text);
    const char *at = g_str_has_prefix(text, &START[1]) ? text : NULL;
    while (at) {
        const char *next = memmem(at, (size_t)(end - at), START, strlen(START));
        next = next ? next + 1 : NULL;
        g_ptr_array_add(pieces, g_strndup(at, (gsize)((next ? next : end) - at)));
        at = next;
    }
    return pieces;
}

/* A node has had no job if it has none now, and its slurmd has never registered. */
static gboolean is_open(const char *piece, const char *mark)
{
    const char *label = strstr(piece, LABEL);
    return label && !strstr(label, mark) &&
           (!g_strstr_len(piece, label - piece, LINE "CPUAlloc=0 ") ||
            g_strstr_len(piece, label - piece, " Version="));
}

gboolean gf_marked_nodes_need_names(const char *text, const char *mark)
{
    g_autoptr(GPtrArray) pieces = split_pieces(text);
    GF_FOREACH (const char, piece, pieces)
        if (is_open(piece, mark))
            return TRUE;
    return FALSE;
}

static void set_state(GfNodeState *node)
{
    g_autoptr(GPtrArray) words = gf_text_words(node->state, "+");
    for (guint i = words->len; i-- > 1;) {
        /* Slurm 20.11 puts a star after the last word of a node that does not respond. */
        const char *word = words->pdata[i];
        if (!gf_text_list_has(STATE_FLAGS, word) && !strchr(word, '*'))
            g_ptr_array_remove_index(words, i);
    }
    g_autofree char *state = gf_strings_join(words, "+");
    gf_node_state_set(node, state);
    node->available = node->available && !strpbrk(state, "~#%$");
}

static GfNodeState *read_node(const char *record)
{
    const char *end = record + strlen(record), *label = strstr(record, LABEL);
    label = label ? label : end;
    const char *tail = g_strrstr(label, LINE "BootTime=");
    tail = tail ? tail : end;
    const char *line = tail > label ? memrchr(label, '\n', (size_t)(tail - label)) : NULL;
    const char *partitions = line && g_str_has_prefix(line, LINE "Partitions=") ? line : tail;

    g_autofree char *facts = g_strdup_printf("%.*s%.*s", (int)(label - record), record,
                                             (int)(tail - partitions), partitions);
    g_autoptr(GPtrArray) list = gf_text_words(facts, " \n");
    g_ptr_array_add(list, NULL);
    char **words = (char **)list->pdata;
    GfNodeState *node = gf_saved_node_parse(words, tail);
    set_state(node);
    const char *owner = gf_saved_find(words, "Owner");
    if (owner && strchr(owner, '('))
        node->owner = gf_text_number_between(strrchr(owner, '('), "(", ")");
    if (label < end) {
        label += strlen(LABEL);
        const char *next_state = g_strrstr_len(label, partitions - label, LINE "NextState=");
        node->mcs_label = g_strndup(label, (gsize)((next_state ? next_state : partitions) - label));
    }
    if (g_strcmp0(node->mcs_label, "N/A") == 0)
        g_clear_pointer(&node->mcs_label, g_free);
    return node;
}

static char *copy_name(const char *piece)
{
    piece += strlen(&START[1]);
    return g_strndup(piece, strcspn(piece, " \n"));
}

/* For each known name, how many pieces have it, plus one. */
static GHashTable *count_names(const GPtrArray *pieces, const char *names)
{
    GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) lists = gf_text_words(names, " \n");
    GF_FOREACH (const char, list, lists) {
        g_autoptr(GPtrArray) known = gf_hostlist_names(list);
        GF_FOREACH (const char, name, known)
            g_hash_table_insert(counts, g_strdup(name), GUINT_TO_POINTER(1));
    }
    GF_FOREACH (const char, piece, pieces) {
        g_autofree char *name = copy_name(piece);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, name));
        if (count > 0)
            g_hash_table_insert(counts, g_steal_pointer(&name), GUINT_TO_POINTER(count + 1));
    }
    return counts;
}

static gboolean is_only_one(GHashTable *counts, const char *piece)
{
    g_autofree char *name = copy_name(piece);
    return GPOINTER_TO_UINT(g_hash_table_lookup(counts, name)) == 2;
}

void gf_marked_nodes_read(GPtrArray *nodes, const char *text, const char *mark, const char *names)
{
    g_autoptr(GPtrArray) pieces = split_pieces(text);
    g_autoptr(GHashTable) counts = count_names(pieces, names);
    for (guint i = 0; i < pieces->len;) {
        g_autoptr(GString) record = g_string_new(pieces->pdata[i++]);
        gboolean may_go_on = is_open(record->str, mark);
        for (; may_go_on && i < pieces->len && !is_only_one(counts, pieces->pdata[i]); i++) {
            g_string_append(record, pieces->pdata[i]);
            may_go_on = !strstr(pieces->pdata[i], mark);
        }
        g_ptr_array_add(nodes, read_node(record->str));
    }
}
