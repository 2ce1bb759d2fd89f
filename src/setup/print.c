/* A plan, for people and patch(1) at once, and for programs. */
#include "setup/plan.h"

#include "base/text.h"
#include "report/diff.h"
#include "report/report.h"

static gboolean is_shown(const GfPlan *plan, const GfDraft *draft)
{
    return gf_draft_is_changed(draft) && draft != plan->record;
}

static char *make_patch(const GfPlan *plan, const GfDraft *draft)
{
    g_autoptr(GfSource) original = gf_source_of_text(draft->original);
    g_autoptr(GPtrArray) edits = gf_edits_between(original, draft->source);
    GString *patch = g_string_new(NULL);
    gf_diff_append_file(patch, gf_plan_name(plan, draft) + 1, original, edits,
                        draft->source->text != NULL);
    return g_string_free(patch, FALSE);
}

/* As comments, so that patch(1) leaves the cache alone too. */
static void append_cached(GString *out, const char *patch)
{
    gf_diff_append_comment(
        out, "This is a cached copy of a file of the controller's. Run setup there, for:");
    g_autoptr(GPtrArray) lines = gf_text_words(patch, "\n");
    GF_FOREACH (const char, line, lines)
        gf_diff_append_comment(out, "  %s", line);
}

static void append_advice(GString *out, const GfPlan *plan)
{
    if (plan->steps->len > 0)
        gf_diff_append_comment(
            out, "Once the machines have the files, in this order; jobs that are running go on:");
    GF_FOREACH (const GfStep, step, plan->steps)
        gf_diff_append_comment(out, "  on %s: %s", step->where, step->what);
    GF_FOREACH (const char, note, plan->notes)
        gf_diff_append_comment(out, "%s", note);
}

static const char *name_goal(const GfSetupChoice *choice)
{
    if (!choice->partition)
        return gf_level_names[choice->level];
    return choice->level == GF_LEVEL_LOOK ? "unshared cores" : "shared cores";
}

void gf_plan_text(GString *out, const GfPlan *plan, gboolean applied, const char *backup)
{
    guint count = 0, cached = 0;
    GF_FOREACH (const GfDraft, draft, plan->drafts) {
        if (!is_shown(plan, draft))
            continue;
        g_autofree char *patch = make_patch(plan, draft);
        if (gf_plan_is_cached(draft))
            append_cached(out, patch);
        else
            g_string_append(out, patch);
        (*(gf_plan_is_cached(draft) ? &cached : &count))++;
    }
    const char *level = name_goal(&plan->choice);
    if (count + cached == 0 && !plan->waits)
        gf_diff_append_comment(out, "The files are as they should be for %s.", level);
    else if (count > 0 && applied)
        gf_diff_append_comment(out, "%u file%s changed%s%s", count, gf_plural(count),
                               backup ? "; the former are in " : ".", backup ? backup : "");
    else if (count > 0)
        gf_diff_append_comment(
            out, "Nothing is written yet. For %s, add --apply, or pipe this to: patch -p1 -d %s/",
            level, plan->choice.root);
    append_advice(out, plan);
}

json_t *gf_plan_json(const GfPlan *plan, gboolean applied, const char *backup)
{
    json_t *files = json_array(), *steps = json_array();
    GF_FOREACH (const GfDraft, draft, plan->drafts) {
        g_autofree char *patch = is_shown(plan, draft) ? make_patch(plan, draft) : NULL;
        if (patch)
            json_array_append_new(
                files, json_pack("{s:o, s:o, s:b}", "path", gf_json_text(gf_plan_name(plan, draft)),
                                 "patch", gf_json_text(patch), "cached", gf_plan_is_cached(draft)));
    }
    GF_FOREACH (const GfStep, step, plan->steps)
        json_array_append_new(steps, json_pack("{s:o, s:o}", "where", gf_json_text(step->where),
                                               "do", gf_json_text(step->what)));
    return json_pack("{s:i, s:s?, s:b, s:o, s:o, s:o, s:o, s:b}", "schema", GF_JSON_SCHEMA, "rung",
                     plan->choice.partition ? NULL : gf_level_names[plan->choice.level], "applied",
                     applied, "backup", gf_json_text(backup), "files", files, "steps", steps,
                     "notes", gf_json_texts(plan->notes), "waits", plan->waits);
}
