#include "spec/range.h"

#include "base/number.h"
#include "spec/job_types.h"

#include <string.h>
#include <strings.h>

enum { FROM, TO, STEP, TIMES, PARTS };
static const char *const parts[PARTS] = {"from", "to", "step", "times"};

/* Past this, doubles skip whole numbers. */
#define LARGEST_WHOLE 0x1p53

static int part_named(const char *name, size_t length) {
    int part = 0;
    while (part < PARTS &&
           !(strlen(parts[part]) == length && !strncasecmp(name, parts[part], length)))
        part++;
    return part;
}

/* "{step}" without its quotes is a map too, but has no value. */
bool range_is_meant(const Item *item) {
    for (size_t i = 0; item->kind == ITEM_MAP && i < item->count; i += 2) {
        const char *name = item->children[i]->text;
        if (part_named(name, strcspn(name, ":=")) < PARTS &&
            (strpbrk(name, ":=") || !item->children[i + 1]->is_null))
            return true;
    }
    return false;
}

static bool read_part(Item *const pair[2], double numbers[PARTS], Error *error) {
    const char *name = pair[0]->text;
    const int part = part_named(name, strlen(name));
    int64_t count;
    if (strpbrk(name, ":="))
        return fail_at(pair[0], error,
                       "in a range, a colon and a space follow each name, as in {from: 1, to: 50}");
    if (part == PARTS)
        return fail_at(pair[0], error, "a range has from, to, and step or times, but no '%.60s'",
                       name);
    if (!isnan(numbers[part]))
        return fail_at(pair[0], error, "'%s' is repeated; keep one", parts[part]);
    if (number_parse_count(pair[1]->text, &count) && fabs((double)count) <= LARGEST_WHOLE)
        numbers[part] = (double)count;
    else if (!number_parse_real(pair[1]->text, &numbers[part]))
        return fail_at(pair[1], error, "a range's %s must be a plain number, not '%.60s'",
                       parts[part], pair[1]->text);
    return true;
}

/* How many steps lead from `from` to `to`; not a whole number if the last one falls short. */
static bool count_steps(const double numbers[PARTS], double *steps, Error *error) {
    const double from = numbers[FROM], to = numbers[TO], step = numbers[STEP],
                 times = numbers[TIMES];
    if (isnan(from) || isnan(to))
        return fail(error, "a range needs both from and to, as in {from: 1, to: 50}");
    if (!isnan(step) && !isnan(times))
        return fail(error, "a range has step or times; keep one");
    if (step == 0 || times == 1 || times <= 0)
        return fail(error, "a range's step cannot be 0, and its times must be above 0 and not 1");
    if (!isnan(times) && !(to / from > 0 && from != 0))
        return fail(error, "with times, from and to must have one sign, and neither can be 0");
    *steps = isnan(times) ? (to - from) / (isnan(step) ? 1 : step) : log(to / from) / log(times);
    if (*steps < 0)
        return fail(error, "this range leads away from its end; to go down, give a negative step, "
                           "or a times below 1");
    return *steps < JOB_MOST_RUNS ||
           fail(error, "this range passes the limit of 10,000 runs; give a larger step");
}

/* As it would have been typed: without the error of sums such as 0.1 + 0.2. */
static json_t *text_of(double value, double scale) {
    if (fabs(value) < 1e-13 * scale)
        return json_text("0");
    return json_sprintf(value == floor(value) && fabs(value) <= LARGEST_WHOLE ? "%.0f" : "%.13g",
                        value);
}

json_t *range_values(const Item *item, Error *error) {
    double numbers[PARTS] = {NAN, NAN, NAN, NAN}, steps;
    for (size_t i = 0; i < item->count; i += 2)
        if (!read_part(&item->children[i], numbers, error))
            return NULL;
    if (!count_steps(numbers, &steps, error)) {
        item_blame(item, error);
        return NULL;
    }
    const double step = isnan(numbers[STEP]) ? 1 : numbers[STEP];
    json_auto_t *values = json_array();
    for (int i = 0; i <= steps + 1e-9; i++) {
        json_t *value = isnan(numbers[TIMES]) ? text_of(numbers[FROM] + i * step, i * fabs(step))
                                              : text_of(numbers[FROM] * pow(numbers[TIMES], i), 0);
        json_array_append_new(values, value);
        if (i > 0 && json_equal(value, json_array_get(values, (size_t)i - 1))) {
            error_set(
                error,
                "this range's values differ only past their 13th digit; write them as a list");
            item_blame(item, error);
            return NULL;
        }
    }
    return json_incref(values);
}
