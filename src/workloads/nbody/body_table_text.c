/* Reads a text table: finds its columns, and refuses what could mean two things. */
#include "base/memory.h"
#include "base/text.h"
#include "workloads/nbody/body_table.h"
#include "workloads/nbody/fields.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_LINE = 1 << 20 };

typedef struct {
    int fields;              /* in a row */
    int field[BODY_COLUMNS]; /* that holds each of m x y z vx vy vz */
    int64_t line;            /* that showed this; 0 until one has */
} Columns;

typedef struct {
    BodyTable *table;
    int room;
    int64_t line;
    Columns columns, in_comment;
    bool has_header;
    int64_t doubtful_comment; /* the line of one that seems to list the columns in another order */
    double last_id;
    int64_t mark_line[MARK_COMMA_OR_THOUSANDS + 1]; /* the first line with each decimal mark */
} Reader;

/* Reads up to LF, CRLF or CR. At the end of the file, *length is -1. */
static bool read_line(FILE *file, char *line, int *length, Error *error) {
    int c;
    for (*length = 0; (c = getc_unlocked(file)) != EOF && c != '\n' && c != '\r';) {
        if (c == '\0')
            return fail(error,
                        "this is not plain text; save it as UTF-8, or name it *.npy if it is");
        if (*length == LONGEST_LINE - 1)
            return fail(error, "the line is longer than the limit of %s; give each body a line",
                        label_bytes(LONGEST_LINE).text);
        line[(*length)++] = (char)c;
    }
    line[*length] = '\0';
    if (c == '\r' && (c = getc_unlocked(file)) != '\n')
        ungetc(c, file);
    if (c == EOF && *length == 0)
        *length = -1;
    return !ferror(file) || fail(error, "cannot read the file: %s", strerror(errno));
}

static bool read_names(char *const *names, int count, Columns *columns, Error *error) {
    int found[BODY_COLUMNS] = {0};
    for (int i = 0; i < count; i++) {
        int column = fields_column(names[i]);
        if (column >= 0 && found[column]++)
            return fail(error, "the header names %s twice; rename one", column_names[column]);
        if (column >= 0)
            columns->field[column] = i;
    }
    for (int column = 0; column < BODY_COLUMNS; column++)
        if (!found[column])
            return fail(error,
                        "this is neither a row of numbers nor a header that names m x y z vx vy vz "
                        "(it lacks %s); start the line with # if it is a comment",
                        column_names[column]);
    columns->fields = count;
    return true;
}

/* True of "columns are x y z v_x v_y v_z mass": four or more names, out of the usual order, in a
 * stretch of about a row's length. */
static bool hints_at_another_order(const char *comment) {
    int words = 0, first = 0, last = 0, previous = -1, seen = 0;
    bool reordered = false;
    char word[8] = "";
    size_t length = 0;
    for (const char *c = comment; c == comment || c[-1]; c++) {
        if (isalnum((unsigned char)*c) || *c == '_') {
            if (*c != '_' && length + 1 < sizeof word)
                word[length++] = *c;
            continue;
        }
        word[length] = '\0';
        words += length > 0;
        length = 0;
        int column = fields_column(word);
        if (column < 0 || seen & 1 << column)
            continue;
        first = seen ? first : words;
        last = words;
        seen |= 1 << column;
        reordered = reordered || column < previous;
        previous = column;
    }
    int stretch = last - first + 1;
    return reordered && __builtin_popcount((unsigned)seen) >= 4 &&
           (stretch == BODY_COLUMNS || stretch == BODY_COLUMNS + 1);
}

/* NumPy's savetxt writes its header as a comment, so one that lists the columns counts as well. */
static void read_comment(Reader *reader, char *comment) {
    Fields fields;
    Columns columns = {.line = reader->line};
    Error not_a_header;
    /* Brackets may hold units, or the list itself. */
    bool hints = hints_at_another_order(comment);
    fields_blank_units(comment);
    if (hints || hints_at_another_order(comment))
        reader->doubtful_comment = reader->line;
    char *colon = strrchr(comment, ':');
    fields_split(colon ? colon + 1 : comment, &fields);
    if (fields.count <= BODY_COLUMNS + 1 &&
        read_names(fields.text, fields.count, &columns, &not_a_header))
        reader->in_comment = columns;
}

static bool is_in_usual_order(const Columns *columns) {
    for (int column = 1; column < BODY_COLUMNS; column++)
        if (columns->field[column] != columns->field[0] + column)
            return false;
    return true;
}

/* A row of a CSV file can leave its last cells empty. */
static bool fits(const Columns *columns, const Fields *fields) {
    return fields->count <= columns->fields && columns->fields <= fields->with_empty;
}

/* From the first row, where no header came before it. */
static bool infer_columns(Reader *reader, const Fields *fields, Error *error) {
    const Columns *listed = &reader->in_comment;
    if (listed->line && (listed->fields == fields->count || !is_in_usual_order(listed))) {
        reader->columns = *listed;
        reader->has_header = true;
        return fits(listed, fields) ||
               fail(error,
                    "the comment on line %lld reads as a list of %d columns, but this row has %d; "
                    "put a header above the row that names just its columns",
                    (long long)listed->line, listed->fields, fields->count);
    }
    if (reader->doubtful_comment && !listed->line)
        return fail(
            error,
            "the comment on line %lld seems to give the columns in another order; put a header "
            "above this row that names just them, such as x y z vx vy vz m",
            (long long)reader->doubtful_comment);
    /* An empty cell among the first seven is then refused by its name. */
    bool lacks_cells = fields->count < BODY_COLUMNS && fields->with_empty >= BODY_COLUMNS;
    int count = lacks_cells ? BODY_COLUMNS : fields->count;
    if (count != BODY_COLUMNS && count != BODY_COLUMNS + 1)
        return fail(error,
                    "there %s %d column%s, but a row is m x y z vx vy vz, with or without an id in "
                    "front; for other columns, add a header that names these seven",
                    count == 1 ? "is" : "are", count, text_plural(count));
    reader->columns = (Columns){.fields = count, .line = reader->line};
    for (int column = 0; column < BODY_COLUMNS; column++)
        reader->columns.field[column] = count - BODY_COLUMNS + column;
    return true;
}

/* An id is a name or a whole number; anything else suggests that the eighth column is the last. So
 * does one that repeats, unless it cannot be a mass, like the -1 that some programs write. */
static bool check_id(Reader *reader, const char *text, Error *error) {
    double id, before = reader->last_id;
    DecimalMark mark;
    if (!fields_parse_number(text, &id, &mark))
        return true;
    reader->last_id = id;
    bool repeats = id > 0 && id == before;
    return (id == floor(id) && fabs(id) < 1e20 && !repeats) ||
           fail(error,
                "the first of 8 columns should be an id, but is %.40s%s; add a header that names "
                "the columns",
                text, repeats ? " again" : "");
}

static bool append(Reader *reader, const double row[BODY_COLUMNS], Error *error) {
    BodyTable *table = reader->table;
    if (table->count == NBODY_MOST_BODIES)
        return fail(error, "there are more than the limit of %s bodies",
                    label_number(NBODY_MOST_BODIES).text);
    const Range kept = body_table_kept(table, ++table->count);
    const int64_t place = range_length(kept) - 1;
    if (kept.end != table->count || place < 0)
        return true;
    if (place == reader->room) {
        reader->room += reader->room / 2 + 64;
        Body *bodies = realloc(table->bodies, (size_t)reader->room * sizeof *bodies);
        table->bodies = bodies ? bodies : table->bodies;
        int64_t *lines = realloc(table->lines, (size_t)reader->room * sizeof *lines);
        table->lines = lines ? lines : table->lines;
        if (!bodies || !lines)
            return fail(error, "there is no memory for more bodies");
    }
    memcpy(&table->bodies[place], row, sizeof(Body));
    table->lines[place] = reader->line;
    return true;
}

static bool read_row(Reader *reader, const Fields *fields, Error *error) {
    const Columns *columns = &reader->columns;
    if (!columns->line && !infer_columns(reader, fields, error))
        return false;
    if (!fits(columns, fields))
        return fail(error, "there %s %d column%s, but line %lld has %d; give every row the same",
                    fields->count == 1 ? "is" : "are", fields->count, text_plural(fields->count),
                    (long long)columns->line, columns->fields);
    if (!reader->has_header && columns->fields > BODY_COLUMNS &&
        !check_id(reader, fields->text[0], error))
        return false;
    if (strcasecmp(fields->text[0], "total") == 0 || strcasecmp(fields->text[0], "sum") == 0)
        return fail(error, "this looks like a spreadsheet's totals, not a body; remove the row");
    double row[BODY_COLUMNS];
    for (int column = 0; column < BODY_COLUMNS; column++) {
        const char *text = fields->text[columns->field[column]];
        DecimalMark mark;
        if (!*text)
            return fail(error, "%s is empty; fill it in, with 0 if that is meant",
                        column_names[column]);
        if (!fields_parse_number(text, &row[column], &mark))
            return fail(error, "%s is '%.40s', but must be a finite number such as -1.5e3",
                        column_names[column], text);
        if (!reader->mark_line[mark])
            reader->mark_line[mark] = reader->line;
    }
    return append(reader, row, error);
}

static bool holds_a_number(const Fields *fields) {
    double value;
    DecimalMark mark;
    for (int i = 0; i < fields->count; i++)
        if (fields_parse_number(fields->text[i], &value, &mark))
            return true;
    return false;
}

static bool take_line(Reader *reader, char *line, Error *error) {
    line += text_bom_length(line);
    /* Excel's hint at the separator. */
    if (reader->line == 1 && text_starts_with(line, "sep="))
        return true;
    char *comment = fields_cut_comment(line);
    if (!line[strspn(line, " \t,;\"\x1a")]) {
        if (comment && !reader->columns.line)
            read_comment(reader, comment);
        return true;
    }
    Fields fields;
    fields_blank_units(line);
    fields_split(line, &fields);
    if (fields.count > MOST_FIELDS)
        return fail(error, "there are more than the limit of %d columns; give each body a line",
                    MOST_FIELDS);
    if (reader->columns.line || holds_a_number(&fields))
        return read_row(reader, &fields, error);
    reader->columns.line = reader->line;
    reader->has_header = true;
    return read_names(fields.text, fields.count, &reader->columns, error);
}

/* A comma is a decimal mark only where the file as a whole leaves no doubt. */
static bool check_marks(Reader *reader, Error *error) {
    const int64_t point = reader->mark_line[MARK_POINT], comma = reader->mark_line[MARK_COMMA];
    const int64_t doubtful = reader->mark_line[MARK_COMMA_OR_THOUSANDS];
    reader->line = comma ? comma : doubtful;
    if (point && reader->line)
        return fail(
            error,
            "a number has a comma, but line %lld has a decimal point; use one decimal mark, "
            "and no thousands separators",
            (long long)point);
    return comma || !doubtful ||
           fail(error, "a comma could be a decimal mark or a thousands separator; write decimal "
                       "points, and no thousands separators");
}

bool body_table_read_text(const char *path, BodyTable *table, Error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    AUTO_FREE char *line = memory_zeroed(LONGEST_LINE, 1);
    Reader reader = {.table = table};
    bool ok = true;
    for (int length = 0; ok && length >= 0;) {
        reader.line++;
        ok = read_line(file, line, &length, error) && take_line(&reader, line, error);
    }
    fclose(file);
    if (!ok || !check_marks(&reader, error))
        return fail_within(error, "%s:%lld", path, (long long)reader.line);
    return table->count > 0 ||
           fail(error, "%s has no bodies; give each a line of m x y z vx vy vz", path);
}
