#include "report/advice.h"

#include "base/text.h"
#include "report/losses.h"
#include "report/report.h"

#define WIDTH 100

char *gf_advice_stake(const GfAdvice *advice)
{
    if (advice->at_stake < 0)
        return NULL;
    g_autofree char *hours = gf_hours_format(advice->at_stake);
    return g_strdup_printf("At stake: %s GPU-hours in this history.", hours);
}

static void put_paragraph(GString *out, const char *label, const char *text)
{
    g_autofree char *whole = g_strconcat(label, text, NULL), *printable = gf_text_printable(whole);
    gf_text_append_wrapped(out, printable, "  ", WIDTH);
}

void gf_advice_text(GString *out, const GfAdvice *advice)
{
    g_autofree char *headline = gf_text_printable(advice->headline);
    g_autofree char *stake = gf_advice_stake(advice);
    g_string_append_printf(out, "\nRecommendation: %s.\n", headline);
    put_paragraph(out, "", advice->reason);
    if (stake)
        put_paragraph(out, "", stake);
    put_paragraph(out, "Risk: ", advice->risk);
    if (advice->commands->len > 0)
        put_paragraph(out, "", GF_ADVICE_WHERE);
    GF_FOREACH (const char, command, advice->commands) {
        g_autofree char *printable = gf_text_printable(command);
        g_string_append_printf(out, "    %s\n", printable);
    }
}

json_t *gf_advice_json(const GfAdvice *advice)
{
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}", "action", gf_action_names[advice->action],
                     "partition", gf_json_text(advice->partition), "gpu_hours",
                     advice->at_stake < 0 ? json_null() : gf_hours_json(advice->at_stake), "reason",
                     gf_json_text(advice->reason), "risk", gf_json_text(advice->risk), "commands",
                     gf_json_texts(advice->commands));
}
