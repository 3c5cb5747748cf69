#include "workloads/command/metrics.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PATTERN "pattern"

const Key metric_fields[] = {
    {.name = PATTERN, .type = KEY_TEXT},
    {.name = NAME_OF(Measure, unit), .type = KEY_TEXT},
    {.name = NAME_OF(Measure, better), .type = KEY_CHOICE, .words = BETTER_WORDS},
    {0},
};

const Key series_fields[] = {
    {.name = PATTERN, .type = KEY_TEXT},
    {.name = NAME_OF(Measure, unit), .type = KEY_TEXT},
    {.name = NAME_OF(Measure, against), .type = KEY_TEXT},
    {.name = NAME_OF(Measure, better), .type = KEY_CHOICE, .words = BETTER_WORDS},
    {0},
};

/* With 0, any number of groups will do. */
static bool check_groups(const char *name, const char *text, int groups, Error *error) {
    Pattern pattern;
    if (!pattern_compile(&pattern, text, error))
        return fail_within(error, "%.60s: bad regular expression '%.80s'", name, text);
    const int found = pattern_groups(&pattern);
    pattern_free(&pattern);
    return groups == 0 || found == groups ||
           fail(error,
                "%.60s: a series needs two (groups), for x and y, but '%.80s' has %d; write any "
                "other as (?:...)",
                name, text, found);
}

bool metrics_check_pattern(const char *name, const char *text, Error *error) {
    return check_groups(name, text, 0, error);
}

bool metrics_check_series(const char *name, const char *text, Error *error) {
    return check_groups(name, text, 2, error);
}

static const char *pattern_of(const json_t *entry) {
    return json_is_string(entry) ? json_string_value(entry) : json_get_text(entry, PATTERN);
}

static Measure measure_of(const char *name, const json_t *entry) {
    const char *better = NAME_OF(Measure, better);
    return (Measure){.name = name,
                     .unit = json_get_text(entry, NAME_OF(Measure, unit)),
                     .against = json_get_text(entry, NAME_OF(Measure, against)),
                     .better = json_says(entry, better, "lower")    ? BETTER_LOWER
                               : json_says(entry, better, "higher") ? BETTER_HIGHER
                                                                    : BETTER_UNSTATED};
}

bool metrics_resolve(const CommandSettings *own, Error *error) {
    const Measure seconds =
        measure_of(SECONDS_METRIC, json_object_get(own->metrics, SECONDS_METRIC));
    const char *unit = seconds.unit ? seconds.unit : "s";
    return ((text_equal(unit, "s") || text_starts_with(unit, "sec")) &&
            seconds.better != BETTER_HIGHER) ||
           fail(error, "the metric named seconds replaces the run's time, so its unit is s and "
                       "lower is better; give this one another name");
}

/* A rank's last match for one search. */
typedef struct {
    const char *value; /* NULL if there was none */
    double at;
    json_t *points; /* of a series: every match */
} Find;

static bool add_search(Searches *metrics, const char *pattern, bool needs_value, Error *error) {
    Search *search = &metrics->searches[metrics->count];
    search->needs_value = needs_value;
    if (!pattern_compile(&search->pattern, pattern, error))
        return false;
    metrics->count++;
    return true;
}

bool metrics_begin(Searches *metrics, const CommandSettings *own, Error *error) {
    *metrics = (Searches){.searches = memory_zeroed(json_object_size(own->metrics) +
                                                        json_object_size(own->series) + 1,
                                                    sizeof(Search))};
    const char *name;
    json_t *pattern;
    json_object_foreach (own->metrics, name, pattern)
        if (!add_search(metrics, pattern_of(pattern), true, error))
            return false;
    json_object_foreach (own->series, name, pattern) {
        if (!add_search(metrics, pattern_of(pattern), true, error))
            return false;
        metrics->searches[metrics->count - 1].points = json_array();
    }
    return !own->expect || add_search(metrics, own->expect, false, error);
}

void metrics_feed(Searches *metrics, const char *bytes, size_t size, double now) {
    for (size_t i = 0; i < metrics->count; i++)
        search_feed(&metrics->searches[i], bytes, size, now);
}

void metrics_free(Searches *metrics) {
    for (size_t i = 0; i < metrics->count; i++) {
        pattern_free(&metrics->searches[i].pattern);
        json_decref(metrics->searches[i].points);
    }
    free(metrics->searches);
}

json_t *metrics_finish(Searches *metrics) {
    json_t *finds = json_array();
    for (Search *search = metrics->searches; search < metrics->searches + metrics->count;
         search++) {
        search_finish(search);
        json_array_append_new(finds, json_pack("{so sf sO*}", NAME_OF(Find, value),
                                               json_text(search->found ? search->value : NULL),
                                               NAME_OF(Find, at), search->found_at,
                                               NAME_OF(Find, points), search->points));
    }
    return finds;
}

/* By the time since each rank's start: ranks start together, but the boards' dates may differ. */
static const char *last_find(const json_t *finds, size_t search) {
    Find last = {0};
    for (size_t rank = 0; rank < json_array_size(finds); rank++) {
        const json_t *saved = json_array_get(json_array_get(finds, rank), search);
        Find find = {json_get_text(saved, NAME_OF(Find, value)),
                     json_get_real(saved, NAME_OF(Find, at)), NULL};
        if (find.value && (!last.value || find.at > last.at))
            last = find;
    }
    return last.value;
}

/* As C, Python or Fortran (1.5D-03) prints it. */
static bool parse_number(const char *text, double *number) {
    AUTO_FREE char *copy = text_copy(text);
    char *trimmed = text_trim(copy), *exponent = strpbrk(trimmed, "Dd"), *end;
    if (exponent && !strpbrk(trimmed, "Xx"))
        *exponent = 'e';
    *number = strtod(trimmed, &end);
    return end > trimmed && !*end && isfinite(*number) && strlen(text) <= SEARCH_LONGEST_VALUE;
}

/* Rank by rank, each in the order of its output. */
static bool gather_points(const json_t *finds, size_t search, const char *pattern, json_t *points,
                          Error *error) {
    for (size_t rank = 0; rank < json_array_size(finds); rank++) {
        size_t i;
        json_t *pair;
        json_array_foreach (json_object_get(json_array_get(json_array_get(finds, rank), search),
                                            NAME_OF(Find, points)),
                            i, pair) {
            double numbers[2];
            for (size_t axis = 0; axis < LENGTH(numbers); axis++) {
                const char *text = json_string_value(json_array_get(pair, axis));
                if (!text || !parse_number(text, &numbers[axis]))
                    return fail(error,
                                "'%s' is not a finite number; each (group) of '%s' should hold "
                                "just a number, and headings should not match",
                                text ? text : "", pattern);
            }
            json_array_append_new(points, json_pack("[ff]", numbers[0], numbers[1]));
        }
        if (json_array_size(points) > SEARCH_MOST_POINTS)
            return fail(error, "it passes the limit of 10,000 points; print fewer, or match fewer");
    }
    return json_array_size(points) > 0 ||
           fail(error, "no line of the output matches '%s'", pattern);
}

bool metrics_judge(const Settings *settings, const json_t *finds, double *seconds, Verdict *verdict,
                   Error *error) {
    const CommandSettings *own = settings->own;
    size_t search = 0;
    const char *name;
    json_t *pattern;
    json_object_foreach (own->metrics, name, pattern) {
        const char *text = last_find(finds, search++);
        double number;
        if (!text)
            return fail(error, "metric %s: no line of the output matches '%s'", name,
                        pattern_of(pattern));
        if (!parse_number(text, &number))
            return fail(error,
                        "metric %s: '%s' is not a finite number; the first (group) of '%s' should "
                        "hold just the number",
                        name, text, pattern_of(pattern));
        json_set_real(verdict->answer, name, number);
        Measure measure = measure_of(name, pattern);
        measure.value = number;
        LIST_ADD(verdict->measures, measure);
    }
    json_object_foreach (own->series, name, pattern) {
        Measure measure = measure_of(name, pattern);
        measure.points = json_array();
        LIST_ADD(verdict->measures, measure);
        if (!gather_points(finds, search++, pattern_of(pattern), measure.points, error))
            return fail_within(error, "series %s", name);
    }
    if (json_has(verdict->answer, SECONDS_METRIC))
        *seconds = json_get_real(verdict->answer, SECONDS_METRIC);
    if (*seconds <= 0)
        return fail(error,
                    "metric seconds: a time must be above 0, not %g; print more digits, or give "
                    "the program more work",
                    *seconds);
    verdict->unchecked = !own->expect;
    verdict->passed =
        verdict->unchecked || last_find(finds, search) ||
        fail(&verdict->why_not, "expect: no line of the output matches '%s'", own->expect);
    return true;
}
