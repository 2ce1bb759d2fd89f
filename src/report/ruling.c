#include "report/ruling.h"

#include "base/text.h"
#include "report/report.h"

static const char *const outcome_names[] = {"accept", "warn", "refuse"};
static const char *const outcome_words[] = {"accepted", "accepted with a warning", "refused"};

static void append_line(GString *out, const char *label, const char *text)
{
    g_autofree char *printable = gf_text_printable(text);
    g_string_append_printf(out, "  %-10s %s\n", label, printable);
}

static void add_count(GPtrArray *items, const char *prefix, gint64 count)
{
    if (count)
        g_ptr_array_add(items, g_strdup_printf("%s%" PRId64, prefix, count));
}

typedef struct {
    const char *option, *key;
    size_t offset;
} Count;

/* The counts that a ruling can write into a job. */
static const Count counts[] = {
    {"--mem=", "mem", offsetof(GfRuling, memory.memory_per_node)},
    {"--mem-per-cpu=", "mem_per_cpu", offsetof(GfRuling, memory.memory_per_cpu)},
    {"--mem-per-gpu=", "mem_per_gpu", offsetof(GfRuling, memory.memory_per_gpu)},
    {"--nodes=", "nodes", offsetof(GfRuling, pins.nodes)},
    {"--ntasks=", "ntasks", offsetof(GfRuling, tasks)},
    {"--ntasks-per-node=", "ntasks_per_node", offsetof(GfRuling, pins.tasks_per_node)},
    {"--cpus-per-task=", "cpus_per_task", offsetof(GfRuling, cpus_per_task)},
    {"--gpus=", "gpus", offsetof(GfRuling, gpus)},
    {"--gpus-per-node=", "gpus_per_node", offsetof(GfRuling, pins.gpus_per_node)},
};

static void append_changes(GString *out, const GfRuling *ruling)
{
    g_autoptr(GPtrArray) options = gf_strings_new();
    g_autoptr(GPtrArray) charges = gf_strings_new();
    if (ruling->partitions)
        g_ptr_array_add(options, g_strconcat("--partition=", ruling->partitions, NULL));
    if (ruling->excluded_nodes)
        g_ptr_array_add(options, g_strconcat("--exclude=", ruling->excluded_nodes, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        add_count(options, counts[i].option, G_STRUCT_MEMBER(gint64, ruling, counts[i].offset));
    add_count(charges, GF_SPARE_CPUS ":", ruling->charge.cpus);
    add_count(charges, GF_SPARE_MEMORY ":", ruling->charge.memory);

    g_autofree char *held = gf_strings_join(options, " ");
    g_autofree char *charged = gf_strings_join(charges, ",");
    if (*held)
        append_line(out, "held to", held);
    if (*charged)
        g_string_append_printf(out, "  %-10s %s %s\n", "charged", charged,
                               ruling->is_per_task ? "for each task" : "on each node");
}

GString *gf_report_rulings(const GPtrArray *rulings)
{
    GString *out = g_string_new(NULL);
    GF_FOREACH (const GfRuling, ruling, rulings) {
        if (rulings->len > 1)
            g_string_append_printf(out, "component %u: ", ruling_index);
        g_string_append_printf(out, "%s\n", outcome_words[ruling->outcome]);
        GF_FOREACH (const char, message, ruling->messages)
            append_line(out, "gpufence:", message);
        append_changes(out, ruling);
        if (ruling->doubt)
            append_line(out, "logged", ruling->doubt);
    }
    return out;
}

static json_t *ruling_to_json(const GfRuling *ruling)
{
    json_t *object = json_pack(
        "{s:s, s:o, s:o, s:o, s:o, s:I, s:I}", "verdict", outcome_names[ruling->outcome],
        "messages", gf_json_texts(ruling->messages), "logged", gf_json_text(ruling->doubt),
        "partitions", gf_json_text(ruling->partitions), "excluded_nodes",
        gf_json_text(ruling->excluded_nodes), GF_SPARE_CPUS, (json_int_t)ruling->charge.cpus,
        GF_SPARE_MEMORY, (json_int_t)ruling->charge.memory);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        gint64 count = G_STRUCT_MEMBER(gint64, ruling, counts[i].offset);
        json_object_set_new(object, counts[i].key, count ? json_integer(count) : json_null());
    }
    return object;
}

json_t *gf_report_rulings_json(const GPtrArray *rulings)
{
    json_t *components = json_array();
    GF_FOREACH (const GfRuling, ruling, rulings)
        json_array_append_new(components, ruling_to_json(ruling));
    return json_pack("{s:i, s:s, s:o}", "schema", GF_JSON_SCHEMA, "verdict",
                     outcome_names[gf_rulings_outcome(rulings)], "components", components);
}
