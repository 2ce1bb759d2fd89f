/*
 * sacct quotes nothing, so a job's name or command may hold the delimiter, or a line break. A
 * record with too many fields is read if just one reading of it is sound, and one that stops short
 * inside such a column goes on in the next line.
 */
#include "slurm/sacct/sacct-layout.h"

#include "base/text.h"

#include <string.h>

#define MAX_RECORD (1 << 20)
#define LINES_PER_PROGRESS 4096

typedef struct {
    GfSacctReader *reader;
    GfSacctLayout layout;
    const char *columns;
    gboolean has_final_delimiter; /* sacct --parsable */
    GPtrArray *cells;
    GString *scratch;
    gint64 number; /* of the line */
    GString *unfinished;
    gint64 unfinished_lines;
    guint unfinished_cells;
} Table;

static void split(Table *table, const char *text)
{
    gf_sacct_split(&table->layout, g_string_assign(table->scratch, text)->str, table->cells);
}

static gboolean is_free_text(const GfSacctLayout *layout, guint column)
{
    for (guint i = 0; i < layout->free_text->len; i++)
        if (g_array_index(layout->free_text, guint, i) == column)
            return TRUE;
    return FALSE;
}

static gboolean choose_reading(Table *table, GfSacctRecord *chosen)
{
    const GfSacctLayout *layout = &table->layout;
    gboolean found = FALSE;
    for (guint i = 0; i < layout->free_text->len; i++) {
        GfSacctRecord record =
            gf_sacct_pick(layout, table->cells, g_array_index(layout->free_text, guint, i));
        if (!gf_sacct_is_sound(table->reader, &record))
            continue;
        if (found &&
            memcmp(record.fields, chosen->fields, GF_SACCT_ACCOUNT * sizeof *record.fields) != 0)
            return FALSE;
        for (GfSacctField field = GF_SACCT_ACCOUNT; found && field < GF_SACCT_FIELD_COUNT; field++)
            if (record.fields[field] != chosen->fields[field])
                record.fields[field] = "";
        *chosen = record;
        found = TRUE;
    }
    return found;
}

static gboolean is_cut(const Table *table, const GfSacctRecord *record)
{
    if (!table->layout.widths || strchr(record->fields[GF_SACCT_ID], '.'))
        return FALSE;
    for (GfSacctField field = 0; field < GF_SACCT_USER; field++)
        if (record->fields[field] && g_str_has_suffix(record->fields[field], "+"))
            return TRUE;
    return FALSE;
}

/* The record in the table's cells, which ends with this line. */
static gboolean take_record(Table *table, gint64 lines, GError **error)
{
    GPtrArray *cells = table->cells;
    gint64 first = table->number - lines + 1;
    if (table->has_final_delimiter && cells->len > table->layout.count &&
        !*(char *)cells->pdata[cells->len - 1])
        g_ptr_array_set_size(cells, (gint)cells->len - 1);

    GfSacctRecord record = {0};
    if (cells->len == table->layout.count) {
        record = gf_sacct_pick(&table->layout, cells, G_MAXUINT);
    } else if (cells->len < table->layout.count || !choose_reading(table, &record)) {
        gf_sacct_leave_out(table->reader, GF_FLAW_FIELDS, first, lines);
        return TRUE;
    }
    if (!is_cut(table, &record))
        return gf_sacct_add(table->reader, &record, first, lines, error);
    gf_sacct_leave_out(table->reader, GF_FLAW_CUT, first, lines);
    return TRUE;
}

static void drop_unfinished(Table *table)
{
    if (table->unfinished_lines > 0)
        gf_sacct_leave_out(table->reader, GF_FLAW_FIELDS, table->number - table->unfinished_lines,
                           table->unfinished_lines);
    table->unfinished_lines = 0;
}

static gboolean take_short_line(Table *table, const char *line, GError **error)
{
    if (table->unfinished_lines == 0) {
        g_string_truncate(table->unfinished, 0);
        table->unfinished_cells = 1;
    }
    g_string_append(table->unfinished, line);
    table->unfinished_cells += MAX(table->cells->len, 1) - 1;
    table->unfinished_lines++;
    if (table->unfinished_cells < table->layout.count && table->layout.delimiter &&
        is_free_text(&table->layout, table->unfinished_cells - 1) &&
        table->unfinished->len < MAX_RECORD)
        return TRUE;
    gint64 lines = table->unfinished_lines;
    table->unfinished_lines = 0;
    split(table, table->unfinished->str);
    return take_record(table, lines, error);
}

static void note_layout(Table *table, const char *line)
{
    const GfSacctLayout *layout = &table->layout;
    GfSacctRecord sample = {0};
    for (GfSacctField field = 0; field < GF_SACCT_FIELD_COUNT; field++)
        sample.fields[field] = layout->columns[field] == GF_UNKNOWN ? NULL : "";
    gf_sacct_note_lacks(table->reader, &sample);
    split(table, line);
    table->has_final_delimiter = table->cells->len > layout->count;
}

static gboolean is_blank(const Table *table, const char *line)
{
    const char *delimiter = table->layout.delimiter;
    while (*line && (g_ascii_isspace(*line) || (delimiter && strchr(delimiter, *line))))
        line++;
    return !*line;
}

static gboolean take_line(Table *table, const char *line, GError **error)
{
    if (table->unfinished_lines == 0 && is_blank(table, line))
        return TRUE;
    /* Files that were joined have a header each. */
    if (gf_sacct_is_header(line)) {
        drop_unfinished(table);
        if (!gf_sacct_layout_from_header(&table->layout, line, error))
            return FALSE;
        note_layout(table, line);
        return TRUE;
    }
    if (table->layout.count == 0) {
        g_autofree char *delimiter = table->columns ? gf_sacct_guess_delimiter(line) : NULL;
        if (!delimiter) {
            gf_sacct_leave_out(table->reader, GF_FLAW_FIELDS, table->number, 1);
            return TRUE;
        }
        if (!gf_sacct_layout_from_names(&table->layout, table->columns, delimiter, error))
            return FALSE;
        note_layout(table, line);
    }
    if (gf_sacct_layout_take_rule(&table->layout, line))
        return TRUE;
    split(table, line);
    if (table->cells->len < table->layout.count)
        return take_short_line(table, line, error);
    drop_unfinished(table);
    return take_record(table, 1, error);
}

static gboolean take_lines(Table *table, FILE *file, GfProgress *progress, gint64 size,
                           GError **error)
{
    g_autofree char *line = g_malloc(MAX_RECORD);
    while (fgets(line, MAX_RECORD, file)) {
        size_t length = strlen(line);
        if (length == MAX_RECORD - 1)
            return gf_fail(error, "line %" PRId64 " is longer than gpufence's limit of 1 MiB",
                           table->number + 1);
        while (length > 0 && strchr("\r\n", line[length - 1]))
            line[--length] = '\0';
        if (table->number == 0 && strchr(line, '\r'))
            return gf_fail(error, "its lines end in CR alone; save it with Unix line ends");
        if (table->number++ % LINES_PER_PROGRESS == 0 && progress)
            progress("reading sacct's output", size ? ftello(file) : table->number, size);
        if (!take_line(table, gf_text_skip_mark(line), error))
            return FALSE;
    }
    table->number++;
    drop_unfinished(table);
    if (ferror(file))
        return gf_fail_errno(error, "cannot read it");
    return table->layout.count > 0 ||
           gf_fail(error,
                   "it has no header line; give --columns the list that sacct's --format had");
}

gboolean gf_sacct_read_table(GfSacctReader *reader, FILE *file, const char *columns,
                             GfProgress *progress, gint64 size, GError **error)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    g_autoptr(GString) scratch = g_string_new(NULL), unfinished = g_string_new(NULL);
    Table table = {.reader = reader,
                   .columns = columns,
                   .cells = cells,
                   .scratch = scratch,
                   .unfinished = unfinished};
    gboolean is_read = take_lines(&table, file, progress, size, error);
    gf_sacct_layout_clear(&table.layout);
    return is_read;
}
