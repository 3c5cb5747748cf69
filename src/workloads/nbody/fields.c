#include "workloads/nbody/fields.h"

#include "base/memory.h"
#include "base/text.h"
#include "workloads/nbody/body.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

/* The first of `characters` outside quotes, or the end. */
static char *find_unquoted(char *text, const char *characters) {
    for (bool quoted = false; *text && (quoted || !strchr(characters, *text)); text++)
        quoted ^= *text == '"';
    return text;
}

bool fields_leave_a_quote_open(const char *line) {
    bool open = false;
    for (; (line = strchr(line, '"')); line++)
        open = !open;
    return open;
}

/* Taking one of these for a comment would silently drop a body. */
static bool is_spreadsheet_error(const char *text) {
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                         "#NUM!", "#NAME?",  "#NULL!",  "#ERROR!"};
    for (size_t i = 0; i < LENGTH(errors); i++)
        if (text_starts_with(text, errors[i]))
            return true;
    return false;
}

char *fields_cut_comment(char *line) {
    /* A spreadsheet quotes a comment that holds its separator. */
    char *start = line + strspn(line, " \t\"");
    if (!(*start && strchr("#%!", *start)) && !text_starts_with(start, "//"))
        start = line = find_unquoted(line, "#");
    if (!*start || is_spreadsheet_error(start))
        return NULL;
    char *comment = start + strspn(start, "#%!/");
    *line = '\0';
    return comment;
}

/* Units may nest, as in (m s^(-1)). */
static char *closing_bracket(char *open) {
    const char closing = *open == '[' ? ']' : ')';
    int depth = 0;
    for (char *c = open; *c; c++) {
        depth += (*c == *open) - (*c == closing);
        if (depth == 0)
            return c;
    }
    return NULL;
}

void fields_blank_units(char *line) {
    for (char *open = line; (open = strpbrk(open, "[(")); open++) {
        char *close = closing_bracket(open);
        if (!close)
            return;
        const char *before = open;
        while (before > line && isblank((unsigned char)before[-1]))
            before--;
        if (before > line && isalpha((unsigned char)before[-1]))
            memset(open, ' ', (size_t)(close + 1 - open));
        open = close;
    }
}

static int count_words(const char *line, const char *separators) {
    int count = 0;
    for (line += strspn(line, separators); *line; line += strspn(line, separators), count++)
        line += strcspn(line, separators);
    return count;
}

/* True of "1,5 2,5 ...", but not of "1, 5, 2" or "Alpha Cen,1,5". */
static bool commas_are_decimal(const char *line) {
    for (const char *comma = line; (comma = strchr(comma, ',')); comma++)
        if (!isdigit((unsigned char)comma[1]) || comma[1 + strcspn(comma + 1, ", \t")] == ',')
            return false;
    return count_words(line, " \t") >= BODY_COLUMNS;
}

/* A space stands for any run of spaces and tabs. */
static char separator_of(char *line) {
    bool is_in_a_name =
        count_words(line, ";") < BODY_COLUMNS && count_words(line, ",") >= BODY_COLUMNS;
    if (*find_unquoted(line, ";") && !is_in_a_name)
        return ';';
    if (*find_unquoted(line, ",") && !commas_are_decimal(line))
        return ',';
    /* Only where tabs alone give a whole row may a name hold spaces. */
    return count_words(line, "\t") >= BODY_COLUMNS ? '\t' : ' ';
}

static char *unquote(char *text) {
    size_t length = strlen(text);
    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return text;
    text[length - 1] = '\0';
    return text_trim(text + 1);
}

void fields_split(char *line, Fields *fields) {
    const char separator = separator_of(line);
    fields->count = 0;
    const char one[] = {separator, '\0'};
    const bool aligns = isspace((unsigned char)separator);
    /* Tabs may only align, but after six values the last one stands before an empty cell. */
    const bool ends_in_tab = text_ends_with(line, "\t") && !strstr(line, "\t\t");
    fields->with_empty = 0;
    for (bool is_last = false; !is_last;) {
        char *end = find_unquoted(line, separator == ' ' ? " \t" : one);
        is_last = !*end;
        *end = '\0';
        char *text = text_trim(line);
        line = end + 1;
        if (aligns && !*text && !(is_last && ends_in_tab && fields->count == BODY_COLUMNS - 1))
            continue;
        text = unquote(text);
        if (fields->with_empty < MOST_FIELDS)
            fields->text[fields->with_empty] = text;
        fields->with_empty++;
        if (*text)
            fields->count = fields->with_empty;
    }
}

static DecimalMark mark_of(const char *text) {
    const char *digits = text + strspn(text, "+-"), *comma = strchr(text, ',');
    if (!comma)
        return strchr(text, '.') ? MARK_POINT : MARK_NONE;
    bool could_group = comma > digits && comma - digits <= 3 && *digits != '0' &&
                       strspn(comma + 1, "0123456789") == 3 && !comma[4];
    return could_group ? MARK_COMMA_OR_THOUSANDS : MARK_COMMA;
}

bool fields_parse_number(const char *text, double *value, DecimalMark *mark) {
    char plain[128], *end;
    /* A typeset minus, as in a table copied from a paper or a web page. */
    if (text_starts_with(text, "\xe2\x88\x92") && isdigit((unsigned char)text[3])) {
        bool ok = fields_parse_number(text + 3, value, mark);
        *value = ok ? -*value : 0;
        return ok;
    }
    size_t length = strlen(text);
    if (length == 0 || length >= sizeof plain || text[strspn(text, "0123456789+-.,eEdD")])
        return false;
    for (size_t i = 0; i <= length; i++)
        plain[i] = (char)(text[i] == ',' ? '.' : text[i] == 'd' || text[i] == 'D' ? 'e' : text[i]);
    *value = strtod(plain, &end);
    *mark = mark_of(text);
    return !*end && isfinite(*value);
}

#define COUNTED "(bodies|particles|stars|objects|rows)"
#define COUNT_NAME "(n|nbody|n_?bodies|npart|count|bodies|particles|(number of|total) " COUNTED ")"
#define COUNT "([1-9][0-9]{0,17})"

/* Narrow, since a wrong count refuses the table: "3 stars and their planets" is only a title, and
 * "N = 1,000" does not count 1. */
StatedCount fields_stated_count(const Fields *fields) {
    static const char *const forms[] = {
        "^" COUNT "$",
        "^" COUNT " " COUNTED "$",
        "^" COUNT_NAME " " COUNT "$",
        "^(" COUNT_NAME "|" COUNTED ") ?[=:] ?" COUNT "( [^0-9]|$)",
    };
    AUTO_FREE char *line = text_copy("");
    for (int i = 0; i < fields->count; i++)
        if (*fields->text[i])
            text_append(&line, "%s%s", *line ? " " : "", fields->text[i]);
    for (size_t i = 0; i < LENGTH(forms); i++) {
        regex_t form;
        regmatch_t match;
        if (regcomp(&form, forms[i], REG_EXTENDED | REG_ICASE) != 0)
            continue;
        bool matches = regexec(&form, line, 1, &match, 0) == 0;
        regfree(&form);
        if (matches)
            return (StatedCount){strtoll(strpbrk(line, "123456789"), NULL, 10), !line[match.rm_eo]};
    }
    return (StatedCount){.count = 0};
}
