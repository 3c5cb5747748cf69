#include "workloads/nbody/columns.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

const char *const column_names[] = {"m", "x", "y", "z", "vx", "vy", "vz"};

/* `words` has a space at each end. Case is ignored. */
static bool is_one_of(const char *word, const char *words) {
    AUTO_FREE char *spaced = text_format(" %s ", word);
    return strcasestr(words, spaced);
}

/* Which of m x y z vx vy vz a header's field names, or -1. Case is ignored. */
static int column_of(const char *text) {
    for (int column = 0; column < BODY_COLUMNS; column++)
        if (strcasecmp(text, column_names[column]) == 0)
            return column;
    return strcasecmp(text, "mass") == 0 ? 0 : -1;
}

static bool heads_names(const char *text) {
    return is_one_of(text,
                     " name id body body_id object particle planet target targetname designation ");
}

static bool heads_dates(const char *text) {
    return is_one_of(
        text,
        " t time date datetime datetime_jd datetime_str timestamp epoch jd jdtdb mjd day step ");
}

int columns_count_names(const Fields *fields) {
    int count = 0;
    for (int i = 0; i < fields->count; i++)
        count += column_of(fields->text[i]) >= 0;
    return count;
}

bool columns_from_names(const Fields *fields, Columns *columns, Error *error) {
    char *const *names = fields->text;
    const int count = fields->count;
    int found[BODY_COLUMNS] = {0};
    for (int i = 0; i < count; i++) {
        int column = column_of(names[i]);
        if (column >= 0 && found[column]++)
            return fail(error, "the header names %s twice; rename one", column_names[column]);
        if (column >= 0)
            columns->field[column] = i;
    }
    for (int column = 0; column < BODY_COLUMNS; column++)
        if (!found[column])
            return fail(
                error,
                "this is neither a row of numbers nor a header that names m x y z vx vy vz "
                "(it lacks %s); if it is a title, put a header below it or # in front of it",
                column_names[column]);
    columns->fields = count;
    columns->name = columns->date = -1;
    for (int i = count - 1; i >= 0; i--) {
        columns->name = heads_names(names[i]) ? i : columns->name;
        columns->date = heads_dates(names[i]) ? i : columns->date;
    }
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
        int column = column_of(word);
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

bool header_read_comment(Header *header, char *comment, int64_t line) {
    Fields fields;
    Columns columns = {.line = line};
    Error not_a_header;
    /* Brackets may hold units, or the list itself. */
    bool hints = hints_at_another_order(comment);
    fields_blank_units(comment);
    if (hints || hints_at_another_order(comment))
        header->doubtful_comment = line;
    char *colon = strrchr(comment, ':');
    fields_split(colon ? colon + 1 : comment, &fields);
    if (fields.count > BODY_COLUMNS + 1 || !columns_from_names(&fields, &columns, &not_a_header))
        return false;
    header->in_comment = columns;
    return true;
}

static bool is_in_usual_order(const Columns *columns) {
    for (int column = 1; column < BODY_COLUMNS; column++)
        if (columns->field[column] != columns->field[0] + column)
            return false;
    return true;
}

/* A row of a CSV file can leave its last cells empty. */
bool columns_fit(const Columns *columns, const Fields *fields) {
    return fields->count <= columns->fields && columns->fields <= fields->with_empty;
}

bool header_infer_columns(Header *header, const Fields *fields, int64_t line, Error *error) {
    const Columns *listed = &header->in_comment;
    if (listed->line && (listed->fields == fields->count || !is_in_usual_order(listed))) {
        header->columns = *listed;
        header->has_names = true;
        return columns_fit(listed, fields) ||
               fail(error,
                    "the comment on line %lld reads as a list of %d columns, but this row has %d; "
                    "put a header above the row that names just its columns",
                    (long long)listed->line, listed->fields, fields->count);
    }
    if (header->doubtful_comment && !listed->line)
        return fail(
            error,
            "the comment on line %lld seems to give the columns in another order; put a header "
            "above this row that names just them, such as x y z vx vy vz m",
            (long long)header->doubtful_comment);
    /* An empty cell among the first seven is then refused by its name. */
    bool lacks_cells = fields->count < BODY_COLUMNS && fields->with_empty >= BODY_COLUMNS;
    int count = lacks_cells ? BODY_COLUMNS : fields->count;
    if (count != BODY_COLUMNS && count != BODY_COLUMNS + 1)
        return fail(error,
                    "there %s %d column%s, but a row is m x y z vx vy vz, with or without an id in "
                    "front; for other columns, add a header that names these seven",
                    count == 1 ? "is" : "are", count, text_plural(count));
    header->columns =
        (Columns){.fields = count, .name = count > BODY_COLUMNS ? 0 : -1, .date = -1, .line = line};
    for (int column = 0; column < BODY_COLUMNS; column++)
        header->columns.field[column] = count - BODY_COLUMNS + column;
    return true;
}
