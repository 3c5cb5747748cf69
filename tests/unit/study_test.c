#include "unit.h"

#include "base/memory.h"
#include "report/comparison.h"
#include "report/csv.h"
#include "report/page.h"
#include "report/plots.h"
#include "result/samples.h"
#include "result/study.h"

#include <stdlib.h>

static double random_normal(uint64_t *seed) {
    double sum = -6;
    for (int i = 0; i < 12; i++)
        sum += (double)random_between(seed, 0, 1000000) / 1e6;
    return sum;
}

static Run noisy_run(uint64_t *seed, double seconds, int repeats) {
    Reals samples = {0};
    for (int i = 0; i < repeats; i++)
        LIST_ADD(samples, seconds * exp(0.03 * random_normal(seed)));
    Run run = run_create((Settings){0});
    run.seconds = run_summarise_times(samples);
    free(samples.items);
    return run;
}

TEST(the_interval_holds_the_true_ratio_about_95_times_in_100) {
    enum { TRIALS = 2000 };
    static const int counts[] = {3, 4, 5, 10, 30};
    uint64_t seed = 1;
    for (size_t i = 0; i < LENGTH(counts); i++) {
        int held = 0, noticed = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            Run old = noisy_run(&seed, 2, counts[i]), new = noisy_run(&seed, 3, counts[i]);
            Ratio ratio = samples_ratio(&new, &old);
            run_free(&old);
            run_free(&new);
            held += ratio.low <= 1.5 && 1.5 <= ratio.high;
            noticed += ratio.low > 1;
        }
        assert_in_range(held, TRIALS * 94 / 100, TRIALS * 99 / 100);
        assert_in_range(noticed, TRIALS * 99 / 100, TRIALS);
    }
}

/* Replaces one value, at any depth. */
static void damage(json_t *owner, uint64_t *seed) {
    static const char *const wrong[] = {
        "null", "0",      "-1", "3",      "1e300", "9223372036854775807",
        "true", "\"ok\"", "[]", "[null]", "{}",    "[{}]"};
    size_t size = json_is_array(owner) ? json_array_size(owner) : json_object_size(owner);
    size_t index = (size_t)random_between(seed, 0, (int64_t)size - 1);
    void *entry = json_object_iter(owner);
    for (size_t i = 0; entry && i < index; i++)
        entry = json_object_iter_next(owner, entry);
    json_t *chosen = entry ? json_object_iter_value(entry) : json_array_get(owner, index);
    if (json_array_size(chosen) + json_object_size(chosen) > 0 && random_between(seed, 0, 5) > 0) {
        damage(chosen, seed);
        return;
    }
    json_t *value =
        json_loads(wrong[random_between(seed, 0, LENGTH(wrong) - 1)], JSON_DECODE_ANY, NULL);
    if (entry)
        json_object_iter_set_new(owner, entry, value);
    else
        json_array_set_new(owner, index, value);
}

static void compare(FILE *stream, const Result *old, const Result *new) {
    Comparison comparison = comparison_make(old, new, 0.05);
    comparison_print(stream, &comparison);
    schema_free(&comparison_schema, &comparison);
}

static void show_in_every_way(FILE *stream, const Result *result, const Result *whole) {
    LabelledResult only = {"damaged", result};
    LabelledResults results = {.items = &only, .count = 1};
    page_print_text(stream, results);
    page_print(stream, &markup_html, results, (PlotFolder){NULL, false});
    csv_print(stream, results);
    Plots plots = plots_of(results);
    gnuplot_free(&plots);
    compare(stream, result, whole);
    compare(stream, whole, result);
}

TEST(a_damaged_result_is_either_refused_or_shown) {
    Error error;
    AUTO_RESULT Result whole = {0};
    assert_true(result_load(&whole, "tests/fixtures/format-1.json", &error));
    study_complete(&whole);
    json_auto_t *saved = result_json(&whole);
    FILE *stream = fopen("/dev/null", "we");
    assert_non_null(stream);
    uint64_t seed = 2;
    int refused = 0, shown = 0;
    for (int trial = 0; trial < 1500; trial++) {
        json_auto_t *json = json_deep_copy(saved);
        damage(trial % 5 ? json_object_get(json, NAME_OF(Result, runs)) : json, &seed);
        AUTO_RESULT Result result = {0};
        if (!schema_load(&result_schema, &result, json, &error)) {
            refused++;
            continue;
        }
        if (trial % 2) /* `fetch` shows the study that the file has */
            study_complete(&result);
        show_in_every_way(stream, &result, &whole);
        shown++;
    }
    fclose(stream);
    assert_true(refused > 100 && shown > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_holds_the_true_ratio_about_95_times_in_100),
        cmocka_unit_test(a_damaged_result_is_either_refused_or_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
