/* A saved result.json, as list, report, compare and --resume read it. What follows an empty line is
 * its journal. */
#include "fuzz.h"

#include "base/memory.h"
#include "base/text.h"
#include "cli/cli.h"
#include "plan/resume.h"
#include "report/comparison.h"
#include "report/csv.h"
#include "report/latex.h"
#include "report/page.h"
#include "report/plots.h"
#include "result/result.h"
#include "result/study.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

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

static void write_files(const char *bytes, size_t size) {
    const char *gap = strstr(bytes, "\n\n");
    fuzz_write(RESULT_FILE, bytes, gap ? (size_t)(gap - bytes) : size);
    remove(JOURNAL_FILE);
    if (!gap)
        return;
    AUTO_FREE char *text = text_format("%.*s", (int)(gap - bytes), bytes);
    AUTO_FREE char *journal =
        text_format("{\"follows\":\"%016" PRIx64 "\"}%s", text_hash(text), gap + 1);
    fuzz_write(JOURNAL_FILE, journal, strlen(journal));
}

static void list(void) {
    fflush(stdout);
    const int kept = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    REQUIRE(cli_list(&(Options){0}) == EXIT_OK && cli_list(&(Options){.json = ""}) == EXIT_OK);
    fflush(stdout);
    dup2(kept, STDOUT_FILENO);
    close(kept);
    close(nowhere);
}

bool fuzz_result(const char *bytes, size_t size) {
    Error error = {""};
    write_files(bytes, size);
    list();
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
