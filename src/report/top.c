/*
 * Each model of each node is a block: its cells and what is free on the left, its jobs on the right
 * in as many columns as fit, and below them any remarks.
 */
#include "report/top.h"

#include "base/moment.h"
#include "base/text.h"
#include "model/gres.h"
#include "report/columns.h"
#include "report/table.h"

#include <string.h>

#define CELLS_ON_A_LINE 16
#define WIDE_TERMINAL 120
#define NARROW_USER 12
#define MAX_JOB_COLUMNS 8
#define JOB_GAP "   "

#define BOLD "\033[1m"
#define PLAIN "\033[0m"
#define YELLOW "\033[33m"

/* By GfCellState, and then for a GPU that is shared. */
#define SHARED GF_CELL_STATE_COUNT
static const struct {
    char sign;
    const char *colour, *words;
} looks[] = {
    {'#', "\033[97;44m", "in use"},   {'.', "\033[30;42m", "free"},
    {'!', "\033[30;43m", "stranded"}, {'r', "\033[97;45m", "reserved"},
    {'x', "\033[97;41m", "down"},     {'?', "\033[7m", "unknown"},
    {'+', "\033[30;46m", "shared"},
};

enum {
    NODE,
    MODEL,
    CELLS,
    CPUS,
    MEMORY,
    SHARDS,
    MPS,
    NODE_COLUMNS
};
static const char *const node_headings[] = {"NODE", "MODEL",   "GPUS", " CPUS",
                                            " MEM", " SHARDS", " MPS", NULL};

enum {
    IDX,
    JOB,
    USER,
    SINCE,
    UNTIL,
    USE,
    JOB_COLUMNS
};
static const char *const job_headings[] = {"IDX", " JOB", "USER", "SINCE", "UNTIL", "USE", NULL};

/* Rows of texts, in one array: a row's cells follow each other. */
typedef struct {
    GPtrArray *left, *jobs;
    GPtrArray *remarks;
    char *name;
} Block;

typedef struct {
    const GfOverview *overview;
    GfTopStyle style;
    GPtrArray *blocks;
    GfColumns left, jobs;
    guint signs; /* a bit for each of `looks` that is shown */
    gboolean has_parts;
    guint jobs_on_a_line;
    gboolean jobs_below; /* they do not fit beside the cells */
} Sheet;

static void block_free(gpointer data)
{
    Block *block = data;
    g_ptr_array_unref(block->left);
    g_ptr_array_unref(block->jobs);
    g_ptr_array_unref(block->remarks);
    g_free(block->name);
    g_free(block);
}

static char **add_cells(GPtrArray *rows, guint count)
{
    g_ptr_array_set_size(rows, (int)(rows->len + count));
    return (char **)rows->pdata + rows->len - count;
}

static gboolean is_narrow(const Sheet *sheet)
{
    return sheet->style.width > 0 && sheet->style.width < WIDE_TERMINAL;
}

static void draw_sign(GString *out, const Sheet *sheet, guint look)
{
    g_string_append(out, sheet->style.colour ? looks[look].colour : "");
    g_string_append_c(out, looks[look].sign);
    g_string_append(out, sheet->style.colour ? PLAIN : "");
}

static char *draw_cells(Sheet *sheet, const GPtrArray *cells, guint first)
{
    GString *text = g_string_new(NULL);
    for (guint i = first; i < MIN(first + CELLS_ON_A_LINE, cells->len); i++) {
        const GfCell *cell = cells->pdata[i];
        guint look = cell->state == GF_CELL_IN_USE && !cell->is_whole ? SHARED : cell->state;
        if (i > first && sheet->style.width >= WIDE_TERMINAL)
            g_string_append_c(text, ' ');
        draw_sign(text, sheet, look);
        sheet->signs |= 1U << look;
    }
    return g_string_free(text, FALSE);
}

/* Rounded down, so that what is shown can be asked for. */
static char *format_memory(gint64 mebibytes)
{
    return gf_memory_format(mebibytes >= 1024 ? mebibytes / 1024 * 1024 : mebibytes);
}

static void add_left(Sheet *sheet, Block *block, const GfOverviewNode *node, const GfModelRow *row)
{
    for (guint first = 0; first < row->cells->len; first += CELLS_ON_A_LINE) {
        char **cells = add_cells(block->left, NODE_COLUMNS);
        cells[CELLS] = draw_cells(sheet, row->cells, first);
        if (sheet->style.width == 0 || (first == 0 && row == node->rows->pdata[0]))
            cells[NODE] = g_strdup(block->name);
        if (first == 0) {
            cells[MODEL] = gf_text_printable(row->count.model);
            cells[SHARDS] = gf_table_number(row->count.free_shards);
            cells[MPS] = gf_table_number(row->count.free_mps);
        }
        if (first == 0 && row == node->rows->pdata[0]) {
            gint64 cpus = node->census->free_cpus;
            cells[CPUS] = cpus == GF_UNKNOWN ? g_strdup("-") : gf_table_number(cpus);
            cells[MEMORY] = format_memory(node->census->free_memory);
        }
        gf_columns_fit(&sheet->left, cells);
    }
}

/* "0-2,5", and after it a job's shards as ":2" or its MPS as ":50%". */
static char *list_indexes(Sheet *sheet, const GPtrArray *cells, const GfJobOnNode *job_on_node)
{
    GString *text = g_string_new(NULL);
    for (guint first = 0, last = 0; first < cells->len; first = ++last) {
        gint64 idx = ((const GfCell *)cells->pdata[first])->idx;
        while (last + 1 < cells->len &&
               ((const GfCell *)cells->pdata[last + 1])->idx == idx + last + 1 - first)
            last++;
        g_string_append_printf(text, "%s%" PRId64, first ? "," : "", idx);
        if (last > first)
            g_string_append_printf(text, "-%" PRId64, idx + last - first);
    }
    gint64 parts = job_on_node ? gf_gres_count_shared(job_on_node->gres) : 0;
    if (parts > 0)
        g_string_append_printf(text, ":%" PRId64 "%s", parts,
                               gf_gres_count(job_on_node->gres, "mps") ? "%" : "");
    sheet->has_parts |= parts > 0;
    return g_string_free(text, FALSE);
}

/* What a job does with its cells: "computes 12G", "computes on 1 of 4", "holds", "not open". */
static char *describe_use(const GfOverviewNode *node, const GPtrArray *cells, const GfJob *job)
{
    guint computing = 0;
    gint64 memory = 0;
    gboolean is_open = FALSE, is_unknown = FALSE, is_unseen = !node->sees_all;
    GF_FOREACH (const GfCell, cell, cells) {
        gboolean computes = FALSE;
        is_unseen |= !cell->holders;
        for (guint i = 0; cell->holders && i < cell->holders->len; i++) {
            const GfHolder *holder = &g_array_index(cell->holders, GfHolder, i);
            if (holder->process->job != job->id)
                continue;
            is_open = TRUE;
            is_unknown |= holder->hold->activity == GF_ACTIVITY_UNKNOWN;
            computes |= holder->hold->activity == GF_ACTIVITY_COMPUTES;
            memory += MAX(holder->hold->memory, 0);
        }
        computing += (guint)computes;
    }
    if (computing == 0 && is_open)
        return g_strdup(is_unknown ? "open" : "holds");
    if (computing == 0)
        return g_strdup(is_unseen ? "-" : "not open");
    GString *text = g_string_new("computes");
    g_autofree char *size = format_memory(memory);
    if (computing < cells->len && !is_unknown)
        g_string_append_printf(text, " on %u of %u", computing, cells->len);
    else if (memory > 0)
        g_string_append_printf(text, " %s", size);
    return g_string_free(text, FALSE);
}

/* `job` is NULL for the cells whose jobs are not known. */
static void add_job(Sheet *sheet, Block *block, const GfOverviewNode *node, const GPtrArray *own,
                    const GfJobOnNode *job_on_node)
{
    char **cells = add_cells(block->jobs, JOB_COLUMNS);
    const GfJob *job = job_on_node ? job_on_node->job : NULL;
    g_autofree char *user = gf_text_printable(job ? job->user : "hidden");
    cells[IDX] = list_indexes(sheet, own, job_on_node);
    cells[JOB] = job ? gf_table_number(job->id) : g_strdup("-");
    cells[USER] = gf_columns_shorten(user, is_narrow(sheet) ? NARROW_USER : G_MAXUINT);
    if (job && job->started != GF_UNKNOWN) {
        cells[SINCE] = gf_moment_brief(job->started, sheet->style.now);
        cells[UNTIL] = job->state == GF_JOB_SUSPENDED
                           ? g_strdup("suspended")
                           : gf_moment_brief(job->ends, sheet->style.now);
    }
    if (job && sheet->overview->has_holders)
        cells[USE] = describe_use(node, own, job);
    gf_columns_fit(&sheet->jobs, cells);
}

static void add_jobs(Sheet *sheet, Block *block, const GfOverviewNode *node, const GfModelRow *row)
{
    const char *user = sheet->overview->user;
    g_autoptr(GPtrArray) jobs_on_node = g_ptr_array_new(), own = g_ptr_array_new();
    GF_FOREACH (const GfCell, cell, row->cells)
        GF_FOREACH (GfJobOnNode, job_on_node, cell->jobs_on_node)
            if ((!user || g_str_equal(job_on_node->job->user, user)) &&
                !g_ptr_array_find(jobs_on_node, job_on_node, NULL))
                g_ptr_array_add(jobs_on_node, job_on_node);
    GF_FOREACH (const GfJobOnNode, job_on_node, jobs_on_node) {
        GF_FOREACH (GfCell, cell, row->cells)
            if (g_ptr_array_find(cell->jobs_on_node, job_on_node, NULL))
                g_ptr_array_add(own, cell);
        add_job(sheet, block, node, own, job_on_node);
        g_ptr_array_set_size(own, 0);
    }
    GF_FOREACH (GfCell, cell, row->cells)
        if (cell->state == GF_CELL_IN_USE && cell->jobs_on_node->len == 0)
            g_ptr_array_add(own, cell);
    if (own->len > 0 && !user)
        add_job(sheet, block, node, own, NULL);
}

static void remark_on_holder(Block *block, const GfHolder *holder, const char *gpu)
{
    if (holder->verdict == GF_VERDICT_ENTITLED || holder->verdict == GF_VERDICT_EXPECTED ||
        holder->verdict == GF_VERDICT_ONLY_HOLDS ||
        (holder->verdict == GF_VERDICT_UNKNOWN && holder->process->place == GF_PLACE_JOB))
        return;
    g_autofree char *process = gf_process_describe(holder->process);
    g_ptr_array_add(
        block->remarks,
        g_strdup_printf("%s: %s %s %s", gf_verdict_names[holder->verdict], process,
                        holder->hold->activity == GF_ACTIVITY_COMPUTES ? "computes on" : "holds",
                        gpu));
}

static void add_remarks(Block *block, const GfOverviewNode *node, const GfModelRow *row)
{
    GF_FOREACH (const GfCell, cell, row->cells) {
        for (guint i = 0; cell->holders && i < cell->holders->len; i++) {
            g_autofree char *gpu = g_strdup_printf("IDX %" PRId64, cell->idx);
            remark_on_holder(block, &g_array_index(cell->holders, GfHolder, i), gpu);
        }
    }
    if (row != node->rows->pdata[node->rows->len - 1])
        return;
    GF_FOREACH (const GfHolder, holder, node->strays)
        remark_on_holder(block, holder, holder->hold->device);
    char *why = gf_overview_node_explain(node);
    if (why)
        g_ptr_array_add(block->remarks, why);
    if (node->absence)
        g_ptr_array_add(block->remarks, g_strconcat("unchecked: ", node->absence->detail, NULL));
}

static void add_block(Sheet *sheet, const GfOverviewNode *node, const GfModelRow *row)
{
    Block *block = g_new(Block, 1);
    *block = (Block){gf_strings_new(), gf_strings_new(), gf_strings_new(),
                     gf_text_printable(node->state->name)};
    g_ptr_array_add(sheet->blocks, block);
    add_left(sheet, block, node, row);
    add_jobs(sheet, block, node, row);
    add_remarks(block, node, row);
}

static void lay_out(Sheet *sheet)
{
    guint width = sheet->style.width, most = 1;
    guint left = gf_columns_width(&sheet->left);
    guint job = gf_columns_width(&sheet->jobs) + (guint)strlen(JOB_GAP);
    GF_FOREACH (const Block, block, sheet->blocks)
        most = MAX(most, block->jobs->len / JOB_COLUMNS);
    sheet->jobs_below = width > 0 && left + job > width;
    guint room = width - MIN(width, sheet->jobs_below ? 1 : left);
    sheet->jobs_on_a_line = CLAMP(room / job, 1, MIN(most, MAX_JOB_COLUMNS));
}

static const char *paint(const Sheet *sheet, const char *code)
{
    return sheet->style.colour ? code : "";
}

static void write_sentence(GString *out, const Sheet *sheet, const char *indent, const char *text,
                           const char *colour)
{
    g_autofree char *printable = gf_text_printable(text);
    g_autoptr(GString) lines = g_string_new(NULL);
    gf_text_append_wrapped(lines, printable, indent,
                           sheet->style.width ? sheet->style.width : G_MAXUINT);
    g_autoptr(GPtrArray) each = gf_text_words(lines->str, "\n");
    GF_FOREACH (const char, line, each)
        g_string_append_printf(out, "%s%s%s\n", paint(sheet, colour), line,
                               *colour ? paint(sheet, PLAIN) : "");
}

/* Writes the jobs of one line, from `first` on. With no block, their headings. */
static void write_jobs(GString *out, const Sheet *sheet, const Block *block, guint first)
{
    for (guint i = first; i < first + sheet->jobs_on_a_line; i++) {
        g_string_append(out, JOB_GAP);
        if (!block)
            gf_columns_append_headings(out, &sheet->jobs);
        else if (i < block->jobs->len / JOB_COLUMNS)
            gf_columns_append(out, &sheet->jobs,
                              (char **)block->jobs->pdata + (gsize)i * JOB_COLUMNS);
    }
}

static void write_headings(GString *out, const Sheet *sheet)
{
    g_string_append(out, paint(sheet, BOLD));
    gf_columns_append_headings(out, &sheet->left);
    if (sheet->jobs_below && gf_columns_width(&sheet->jobs) > 0) {
        gf_columns_end_line(g_string_append(out, paint(sheet, PLAIN)));
        g_string_append_printf(out, "%s ", paint(sheet, BOLD));
    }
    write_jobs(out, sheet, NULL, 0);
    gf_columns_end_line(g_string_append(out, paint(sheet, PLAIN)));
}

static void write_block(GString *out, const Sheet *sheet, const Block *block)
{
    guint rows = block->left->len / NODE_COLUMNS, jobs = block->jobs->len / JOB_COLUMNS;
    char *blank[NODE_COLUMNS] = {[NODE] = sheet->style.width ? NULL : block->name};
    for (guint line = 0, job = 0; line < rows || job < jobs; line++) {
        gboolean has_left = line < rows || !sheet->jobs_below;
        if (has_left)
            gf_columns_append(out, &sheet->left,
                              line < rows ? (char **)block->left->pdata + (gsize)line * NODE_COLUMNS
                                          : blank);
        if (!has_left || !sheet->jobs_below) {
            write_jobs(g_string_append(out, has_left ? "" : " "), sheet, block, job);
            job += sheet->jobs_on_a_line;
        }
        gf_columns_end_line(out);
    }
    GF_FOREACH (const char, remark, block->remarks) {
        g_autofree char *indent = g_strdup_printf("%-*s  ", (int)sheet->left.widths[NODE],
                                                  sheet->style.width ? "" : block->name);
        write_sentence(out, sheet, indent, remark, YELLOW);
    }
}

static void write_summary(GString *out, const Sheet *sheet)
{
    GfModelCount sum = gf_model_count_empty(NULL);
    GF_FOREACH (const GfModelCount, count, sheet->overview->models)
        gf_model_count_add(&sum, count);
    guint nodes = sheet->overview->nodes->len;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " GPU%s on %u node%s: %" PRId64 " in use", sum.total,
                    gf_plural(sum.total), nodes, gf_plural(nodes), sum.by_state[GF_CELL_IN_USE]);
    for (GfCellState state = GF_CELL_FREE; state < GF_CELL_STATE_COUNT; state++)
        if (state == GF_CELL_FREE || sum.by_state[state] > 0)
            g_string_append_printf(text, ", %" PRId64 " %s", sum.by_state[state],
                                   looks[state].words);
    write_sentence(out, sheet, "", text->str, BOLD);
}

static void write_totals(GString *out, const Sheet *sheet)
{
    static const char *const headings[] = {"MODEL",        " GPUS",     " FREE NOW", " ON ONE NODE",
                                           " FREE SHARDS", " FREE MPS", "NEXT END",  NULL};
    GfColumns columns = gf_columns_new(headings);
    g_autoptr(GPtrArray) rows = gf_strings_new();
    GF_FOREACH (const GfModelCount, count, sheet->overview->models) {
        char *cells[] = {
            gf_text_printable(count->model),
            gf_table_number(count->total),
            gf_table_number(count->by_state[GF_CELL_FREE]),
            gf_table_number(count->most_free),
            gf_table_number(count->free_shards),
            gf_table_number(count->free_mps),
            count->next_end == GF_UNKNOWN ? NULL
                                          : gf_moment_brief(count->next_end, sheet->style.now),
        };
        gf_columns_fit(&columns, cells);
        memcpy(add_cells(rows, columns.count), cells, sizeof cells);
    }
    gf_columns_append_headings(g_string_append(out, paint(sheet, BOLD)), &columns);
    gf_columns_end_line(g_string_append(out, paint(sheet, PLAIN)));
    for (guint i = 0; i < rows->len; i += columns.count) {
        gf_columns_append(out, &columns, (char **)rows->pdata + i);
        gf_columns_end_line(out);
    }
}

static void write_legend(GString *out, const Sheet *sheet)
{
    for (guint look = 0; look < G_N_ELEMENTS(looks); look++) {
        if (!(sheet->signs & 1U << look))
            continue;
        draw_sign(out, sheet, look);
        g_string_append_printf(out, " %s  ", looks[look].words);
    }
    gf_columns_end_line(out);
    write_sentence(out, sheet, "",
                   sheet->has_parts
                       ? "CPUS, MEM and SHARDS are what is free. IDX 0:2 is 2 shards of GPU 0."
                       : "CPUS and MEM are what is free.",
                   "");
}

static guint count_lines(const char *text)
{
    guint count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

guint gf_top_text(GString *out, const GfOverview *overview, GfTopStyle style)
{
    g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func(block_free);
    Sheet sheet = {.overview = overview,
                   .style = style,
                   .blocks = blocks,
                   .left = gf_columns_new(node_headings),
                   .jobs = gf_columns_new(job_headings)};
    GF_FOREACH (const GfOverviewNode, node, overview->nodes)
        GF_FOREACH (const GfModelRow, row, node->rows)
            add_block(&sheet, node, row);
    lay_out(&sheet);

    guint heading = 0;
    if (blocks->len == 0) {
        g_string_append(out, "No GPU matches.\n");
    } else {
        write_summary(out, &sheet);
        write_totals(g_string_append_c(out, '\n'), &sheet);
        heading = count_lines(g_string_append_c(out, '\n')->str);
        write_headings(out, &sheet);
        GF_FOREACH (const Block, block, blocks)
            write_block(out, &sheet, block);
        write_legend(g_string_append_c(out, '\n'), &sheet);
    }
    GF_FOREACH (const char, note, overview->notes) {
        g_autofree char *line = g_strconcat("note: ", note, NULL);
        write_sentence(out, &sheet, "", line, "");
    }
    return heading;
}
