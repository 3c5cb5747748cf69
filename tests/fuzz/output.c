/* Three lines with the patterns of a metric, a series and `expect`, and then a program's output. */
#include "fuzz.h"

#include "base/memory.h"
#include "base/text.h"
#include "workloads/command/metrics.h"

#include <stdlib.h>
#include <string.h>

static json_t *search(const CommandSettings *own, const char *output, size_t size, size_t piece) {
    Searches searches;
    Error error;
    REQUIRE(metrics_begin(&searches, own, &error));
    for (size_t at = 0; at < size; at += piece)
        metrics_feed(&searches, output + at, size - at < piece ? size - at : piece, 1);
    json_t *finds = metrics_finish(&searches);
    metrics_free(&searches);
    REQUIRE(json_array_size(finds) == 3);
    return finds;
}

static bool judge(CommandSettings *own, json_t *finds) {
    json_auto_t *of_ranks = json_pack("[OO]", finds, finds), *answer = json_object();
    Verdict verdict = {.answer = answer};
    Error error = {""};
    double seconds = 1;
    bool ok = metrics_judge(&(Settings){.own = own}, of_ranks, &seconds, &verdict, &error);
    REQUIRE(ok ? isfinite(seconds) && seconds > 0 : *error.text);
    FOR_EACH (measure, verdict.measures)
        json_decref(measure->points);
    free(verdict.measures.items);
    return ok && verdict.passed;
}

bool fuzz_output(const char *bytes, size_t size) {
    AUTO_FREE char *copy = text_copy(bytes);
    char *rest = copy, *metric = strsep(&rest, "\n"), *series = strsep(&rest, "\n"),
         *expect = strsep(&rest, "\n");
    json_auto_t *metrics = json_pack("{ss}", SECONDS_METRIC, metric);
    json_auto_t *all_series = rest ? json_pack("{ss}", "s", series) : NULL;
    Error error;
    if (!metrics || !all_series || !metrics_check_pattern("m", metric, &error) ||
        !metrics_check_series("s", series, &error) || !metrics_check_pattern("e", expect, &error))
        return false;
    CommandSettings own = {.metrics = metrics, .series = all_series, .expect = expect};
    const size_t start = (size_t)(rest - copy);
    /* How a pipe happens to cut the output must not matter. */
    json_auto_t *whole = search(&own, bytes + start, size - start, size);
    json_auto_t *in_pieces = search(&own, bytes + start, size - start, 7);
    REQUIRE(json_equal(whole, in_pieces));
    return judge(&own, whole);
}
