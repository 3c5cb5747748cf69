/* Reads a text table line by line, and refuses what could mean two things. */
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/text_file.h"
#include "workloads/nbody/body_table.h"
#include "workloads/nbody/columns.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { LONGEST_LINE = 1 << 20, MOST_TITLE_LINES = 1000, MOST_CONVERTED_BYTES = 128 << 20 };

/* Lines above the first row that are neither a header nor the count. They are a title only if a
 * header follows, since otherwise one of them may be a header that we misread. */
typedef struct {
    int lines;
    int names;    /* of columns, in the line that comes nearest to a header */
    int64_t line; /* that one */
    Error fault;  /* what is wrong with it, if it is no title */
} Title;

typedef struct {
    BodyTable *table;
    int room;
    int64_t line;
    Header header;
    Title title;
    int64_t stated_count, count_line;
    double last_id;
    int64_t mark_line[MARK_COMMA_OR_THOUSANDS + 1]; /* the first line with each decimal mark */
} Reader;

/* Reads up to LF, CRLF or CR. At the end of the file, *length is -1. */
static bool read_line(FILE *file, char *line, int *length, Error *error) {
    int c;
    for (*length = 0; (c = getc_unlocked(file)) != EOF && c != '\n' && c != '\r';) {
        if (c == '\0')
            return fail(error, TEXT_FILE_HAS_NUL ", or name it *.npy if it is NumPy's");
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

/* 0 for a field that is empty or absent. */
static uint64_t hash_of(const Fields *fields, int field) {
    return field >= 0 && *fields->text[field] ? text_hash(fields->text[field]) : 0;
}

static bool append(Reader *reader, const double row[BODY_COLUMNS], const Fields *fields,
                   Error *error) {
    BodyTable *table = reader->table;
    const Columns *columns = &reader->header.columns;
    const bool keeps_tags = !table->wanted && (columns->name >= 0 || columns->date >= 0);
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
        BodyTag *tags =
            keeps_tags ? realloc(table->tags, (size_t)reader->room * sizeof *tags) : NULL;
        table->tags = tags ? tags : table->tags;
        if (!bodies || !lines || (keeps_tags && !tags))
            return fail(error, "there is no memory for more bodies");
    }
    memcpy(&table->bodies[place], row, sizeof(Body));
    table->lines[place] = reader->line;
    if (keeps_tags)
        table->tags[place] =
            (BodyTag){hash_of(fields, columns->name), hash_of(fields, columns->date)};
    return true;
}

static bool read_row(Reader *reader, const Fields *fields, Error *error) {
    const Columns *columns = &reader->header.columns;
    if (!columns->line && !header_infer_columns(&reader->header, fields, reader->line, error))
        return false;
    if (!columns_fit(columns, fields))
        return fail(error, "there %s %d column%s, but line %lld has %d; give every row the same",
                    fields->count == 1 ? "is" : "are", fields->count, text_plural(fields->count),
                    (long long)columns->line, columns->fields);
    if (!reader->header.has_names && columns->fields > BODY_COLUMNS &&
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
            return fail(error, "%s is '%.40s', but must be a finite number such as -1.5e3%s",
                        column_names[column], text, text_file_ascii_hint(text));
        if (!reader->mark_line[mark])
            reader->mark_line[mark] = reader->line;
    }
    return append(reader, row, fields, error);
}

static int count_numbers(const Fields *fields) {
    double value;
    DecimalMark mark;
    int count = 0;
    for (int i = 0; i < fields->count; i++)
        count += fields_parse_number(fields->text[i], &value, &mark);
    return count;
}

static bool refuse_title(Reader *reader, Error *error) {
    reader->line = reader->title.line;
    *error = reader->title.fault;
    return false;
}

/* A line before the first body: a header, the count, a title, or that body. */
static bool read_top_line(Reader *reader, const Fields *fields, Error *error) {
    Title *title = &reader->title;
    Columns columns = {.line = reader->line};
    Error fault;
    if (columns_from_names(fields, &columns, &fault)) {
        reader->header.columns = columns;
        reader->header.has_names = true;
        title->lines = 0;
        return true;
    }
    const int numbers = count_numbers(fields), names = columns_count_names(fields);
    if (numbers >= BODY_COLUMNS)
        return title->lines ? refuse_title(reader, error) : read_row(reader, fields, error);
    const StatedCount stated = fields_stated_count(fields);
    if (stated.count && !reader->count_line) {
        reader->stated_count = stated.count;
        reader->count_line = reader->line;
        if (stated.is_alone)
            return true;
    }
    if (reader->header.columns.line)
        return numbers > 0 ? read_row(reader, fields, error)
                           : fail(error, "this row below the header has no numbers; if it gives "
                                         "units or is a rule, put # in front of it");
    if (title->lines++ == 0 || names > title->names) {
        Reader trial = *reader;
        if (numbers > 0 && names < 4 && !stated.count)
            read_row(&trial, fields, &fault); /* with so few numbers, it can only say what lacks */
        *title = (Title){title->lines, names, reader->line, fault};
    }
    return title->lines <= MOST_TITLE_LINES || refuse_title(reader, error);
}

/* A header or a count among the rows is where the next of several snapshots starts. */
static bool read_later_line(Reader *reader, const Fields *fields, Error *error) {
    if (read_row(reader, fields, error))
        return true;
    const bool counts_again = reader->count_line && fields_stated_count(fields).count;
    if (counts_again || (reader->header.has_names && columns_count_names(fields) >= BODY_COLUMNS))
        return fail(error,
                    "a second table starts here; keep the rows of one date or, if all are separate "
                    "bodies, remove this line%s",
                    counts_again ? " and the first count" : "");
    return false;
}

static bool take_line(Reader *reader, char *line, Error *error) {
    line += text_bom_length(line);
    /* Excel's hint at the separator. */
    if (reader->line == 1 && text_starts_with(line, "sep="))
        return true;
    char *comment = fields_cut_comment(line);
    if (!line[strspn(line, " \t,;\"\x1a")]) {
        if (comment && !reader->header.columns.line &&
            header_read_comment(&reader->header, comment, reader->line))
            reader->title.lines = 0;
        return true;
    }
    if (text_starts_with(line, "```"))
        return fail(error, "``` is Markdown, not part of a table; remove the line");
    const bool has_open_quote = fields_leave_a_quote_open(line);
    Fields fields;
    fields_blank_units(line);
    fields_split(line, &fields);
    if (fields.count > MOST_FIELDS)
        return fail(error, "there are more than the limit of %d columns; give each body a line",
                    MOST_FIELDS);
    if (has_open_quote && reader->header.has_names &&
        !columns_fit(&reader->header.columns, &fields))
        return fail(error, "a quote is not closed on this line; close it, and keep line breaks out "
                           "of cells");
    return (reader->table->count ? read_later_line : read_top_line)(reader, &fields, error);
}

static bool check_top(Reader *reader, Error *error) {
    const int count = reader->table->count;
    if (reader->title.lines)
        return refuse_title(reader, error);
    if (!reader->count_line || reader->stated_count == count)
        return true;
    reader->line = reader->count_line;
    return fail(error,
                "this line counts %lld bodies, but the table has %d; see whether rows are missing, "
                "or else correct the line or put # in front of it",
                (long long)reader->stated_count, count);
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

static bool read_lines(const char *path, FILE *file, BodyTable *table, Error *error) {
    AUTO_FREE char *line = memory_zeroed(LONGEST_LINE, 1);
    Reader reader = {.table = table};
    bool ok = true;
    for (int length = 0; ok && length >= 0;) {
        reader.line++;
        ok = (table->wanted || signals_none_caught(error)) &&
             read_line(file, line, &length, error) && take_line(&reader, line, error);
    }
    if (!ok || !check_top(&reader, error) || !check_marks(&reader, error))
        return fail_within(error, "%s:%lld", path, (long long)reader.line);
    return table->count > 0 ||
           fail(error, "%s has no bodies; give each a line of m x y z vx vy vz", path);
}

/* In memory, so it has a limit that UTF-8 does not have. */
static bool read_converted(const char *path, BodyTable *table, Error *error) {
    AUTO_FREE char *text = text_file_read(path, MOST_CONVERTED_BYTES, error);
    if (!text)
        return false;
    FILE *file = fmemopen(text, strlen(text), "r");
    if (!file)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    bool ok = read_lines(path, file, table, error);
    fclose(file);
    return ok;
}

bool body_table_read_text(const char *path, BodyTable *table, Error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, "%s is a %s; save the table in a file, since every rank reads it", path,
                    S_ISDIR(status.st_mode) ? "folder" : "pipe or device");
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    char start[4];
    const char *encoding = text_file_encoding(start, fread(start, 1, sizeof start, file));
    rewind(file);
    bool ok = !encoding ? read_lines(path, file, table, error)
              : status.st_size <= MOST_CONVERTED_BYTES
                  ? read_converted(path, table, error)
                  : fail(error, "%s is past the limit of %s for %s; save it as UTF-8", path,
                         label_bytes(MOST_CONVERTED_BYTES).text, encoding);
    fclose(file);
    return ok;
}
