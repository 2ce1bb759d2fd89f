#include "report/ruling.h"

#include "model/text.h"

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

static void append_changes(GString *out, const GfRuling *ruling)
{
    g_autoptr(GPtrArray) options = gf_strings_new();
    g_autoptr(GPtrArray) charges = gf_strings_new();
    if (ruling->partitions)
        g_ptr_array_add(options, g_strconcat("--partition=", ruling->partitions, NULL));
    if (ruling->excluded_nodes)
        g_ptr_array_add(options, g_strconcat("--exclude=", ruling->excluded_nodes, NULL));
    add_count(options, "--mem=", ruling->memory.memory_per_node);
    add_count(options, "--mem-per-cpu=", ruling->memory.memory_per_cpu);
    add_count(options, "--mem-per-gpu=", ruling->memory.memory_per_gpu);
    add_count(options, "--nodes=", ruling->pins.nodes);
    add_count(options, "--ntasks-per-node=", ruling->pins.tasks_per_node);
    add_count(options, "--cpus-per-task=", ruling->cpus_per_task);
    add_count(options, "--gpus-per-node=", ruling->pins.gpus_per_node);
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

static json_t *count_to_json(gint64 count)
{
    return gf_json_number(count ? count : GF_UNKNOWN);
}

json_t *gf_report_rulings_json(const GPtrArray *rulings)
{
    json_t *components = json_array();
    GF_FOREACH (const GfRuling, ruling, rulings)
        json_array_append_new(
            components,
            json_pack("{ss so so so so so so so sI sI}", "verdict", outcome_names[ruling->outcome],
                      "messages", gf_json_texts(ruling->messages), "logged",
                      gf_json_text(ruling->doubt), "partitions", gf_json_text(ruling->partitions),
                      "excluded_nodes", gf_json_text(ruling->excluded_nodes), "nodes",
                      count_to_json(ruling->pins.nodes), "ntasks_per_node",
                      count_to_json(ruling->pins.tasks_per_node), "gpus_per_node",
                      count_to_json(ruling->pins.gpus_per_node), GF_SPARE_CPUS,
                      (json_int_t)ruling->charge.cpus, GF_SPARE_MEMORY,
                      (json_int_t)ruling->charge.memory));
    return json_pack("{si ss so}", "schema", 1, "verdict",
                     outcome_names[gf_rulings_outcome(rulings)], "components", components);
}
