#include "workloads/command/metrics.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The metric that replaces the wall time. */
#define SECONDS_METRIC "seconds"

/* A rank's last match for one search. */
typedef struct {
    const char *value; /* NULL if there was none */
    double at;
} Find;

static bool add_search(Metrics *metrics, const char *pattern, bool needs_value, Error *error) {
    Search *search = &metrics->searches[metrics->count];
    search->needs_value = needs_value;
    if (!pattern_compile(&search->pattern, pattern, error))
        return false;
    metrics->count++;
    return true;
}

bool metrics_begin(Metrics *metrics, const CommandSettings *own, Error *error) {
    *metrics =
        (Metrics){.searches = memory_zeroed(json_object_size(own->metrics) + 1, sizeof(Search))};
    const char *name;
    json_t *pattern;
    json_object_foreach (own->metrics, name, pattern)
        if (!add_search(metrics, json_string_value(pattern), true, error))
            return false;
    return !own->expect || add_search(metrics, own->expect, false, error);
}

void metrics_feed(Metrics *metrics, const char *bytes, size_t size, double now) {
    for (size_t i = 0; i < metrics->count; i++)
        search_feed(&metrics->searches[i], bytes, size, now);
}

void metrics_free(Metrics *metrics) {
    for (size_t i = 0; i < metrics->count; i++)
        pattern_free(&metrics->searches[i].pattern);
    free(metrics->searches);
}

json_t *metrics_finish(Metrics *metrics) {
    json_t *finds = json_array();
    for (Search *search = metrics->searches; search < metrics->searches + metrics->count;
         search++) {
        search_finish(search);
        json_array_append_new(finds, json_pack("{so sf}", NAME_OF(Find, value),
                                               json_text(search->found ? search->value : NULL),
                                               NAME_OF(Find, at), search->found_at));
    }
    return finds;
}

/* By the time since each rank's start: ranks start together, but the boards' dates may differ. */
static const char *last_find(const json_t *finds, size_t search) {
    Find last = {0};
    for (size_t rank = 0; rank < json_array_size(finds); rank++) {
        const json_t *saved = json_array_get(json_array_get(finds, rank), search);
        Find find = {json_get_text(saved, NAME_OF(Find, value)),
                     json_get_real(saved, NAME_OF(Find, at))};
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
                        json_string_value(pattern));
        if (!parse_number(text, &number))
            return fail(error,
                        "metric %s: '%s' is not a finite number; the first (group) of '%s' should "
                        "hold just the number",
                        name, text, json_string_value(pattern));
        json_set_real(verdict->answer, name, number);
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
