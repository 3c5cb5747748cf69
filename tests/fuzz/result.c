/* A saved result.json, as report, compare and --resume read it. */
#include "fuzz.h"

#include "base/memory.h"
#include "base/text.h"
#include "plan/resume.h"
#include "report/comparison.h"
#include "report/csv.h"
#include "report/latex.h"
#include "report/page.h"
#include "report/plots.h"
#include "result/result.h"
#include "result/study.h"

static void report(const Result *result) {
    LabelledResult labelled[] = {{"a", result}, {"b", result}};
    LabelledResults one = {.items = labelled, .count = 1}, two = {.items = labelled, .count = 2};
    AUTO_FREE char *printed = NULL;
    size_t size;
    FILE *stream = open_memstream(&printed, &size);
    page_print_text(stream, one);
    page_print(stream, &markup_html, one, (PlotFolder){NULL, false});
    page_print(stream, &markup_markdown, two, (PlotFolder){NULL, false});
    csv_print(stream, two);
    latex_print(stream, two);
    Plots plots = plots_of(two);
    gnuplot_free(&plots);
    fclose(stream);
    REQUIRE(size > 0);
}

static void compare(const Result *old, const Result *new) {
    Comparison comparison = comparison_make(old, new, 0.05);
    REQUIRE(comparison.status);
    AUTO_FREE char *printed = NULL;
    size_t size;
    FILE *stream = open_memstream(&printed, &size);
    comparison_print(stream, &comparison);
    schema_free(&comparison_schema, &comparison);
    fclose(stream);
    REQUIRE(size > 0);
}

bool fuzz_result(const char *bytes, size_t size) {
    Error error = {""};
    fuzz_write("result.json", bytes, size);
    AUTO_RESULT Result result = {0}, earlier = {0};
    if (!result_load(&result, "result.json", &error)) {
        REQUIRE(text_starts_with(error.text, "result.json"));
        return false;
    }
    schema_copy(&result_schema, &earlier, &result);
    AUTO_RESULT Result planned =
        fuzz_plan_text("{workload: pi, device: cpu, ranks: [1, 2], balance: measured}");
    compare(&result, &earlier);
    compare(&result, &planned);
    compare(&planned, &result);
    report(&result); /* as `fetch` does, with the study that the file has */
    study_complete(&result);
    report(&result);
    bool is_extended;
    if (!resume_merge(&planned, &earlier, ".", &is_extended, &error)) {
        REQUIRE(*error.text);
        return true;
    }
    study_complete(&planned);
    report(&planned);
    return true;
}
