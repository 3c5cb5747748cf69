#include "report/summary.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/card.h"
#include "report/findings.h"
#include "report/machines.h"
#include "report/one_run.h"
#include "report/remarks.h"
#include "report/sweep_tables.h"
#include "report/table.h"
#include "report/words.h"

enum { MOST_RANKS_SHOWN = 32 };

static void print_ranks(FILE *stream, const Result *result, const Run *run, int most) {
    json_auto_t *table = one_run_ranks(result, run, most);
    fputc('\n', stream);
    table_print(stream, table, "  ");
    if (run->ranks.count > most)
        fprintf(stream, "  and %d more in result.json\n", run->ranks.count - most);
}

static void print_title(FILE *stream, const Run *run) {
    AUTO_FREE char *problem = words_for_problem(&run->settings), *layout = words_for_layout(run);
    print_safely(stream, "%s %s: %s\n", run->settings.workload, problem,
                 run->status == STATUS_SKIPPED ? "skipped" : layout);
}

static void print_grids(FILE *stream, const Run *run, int number) {
    json_auto_t *grids = one_run_grids(run);
    if (number > 0 && json_array_size(grids) > 0)
        fprintf(stream, "\nRun %d:\n", number);
    for (size_t i = 0; i < json_array_size(grids); i++) {
        fputc('\n', stream);
        table_print(stream, json_array_get(grids, i), "  ");
    }
}

static void print_run(FILE *stream, const Result *result, const Run *run) {
    json_auto_t *table = one_run_facts(run);
    print_title(stream, run);
    fputc('\n', stream);
    table_print(stream, table, "  ");
    print_grids(stream, run, 0);
    print_ranks(stream, result, run, MOST_RANKS_SHOWN);
}

static void print_sweep(FILE *stream, const Result *result, bool with_skips) {
    json_auto_t *speeds = tabulate_speeds(result), *details = tabulate_details(result);
    json_auto_t *findings = findings_of(result),
                *skips = with_skips ? remarks_on_skips(result) : NULL;
    print_safely(stream, "%s: %d runs\n\n", result->name, result->runs.count);
    table_print(stream, speeds, "  ");
    print_lines(stream, skips);
    if (json_array_size(details) > 0)
        fputc('\n', stream);
    table_print(stream, details, "  ");
    for (int i = 0; i < result->runs.count; i++)
        print_grids(stream, &result->runs.items[i], i + 1);
    print_lines(stream, findings);
}

static void print_remarks(FILE *stream, const Result *result) {
    json_auto_t *lines = remarks_of(result);
    print_lines(stream, lines);
}

void summary_print(FILE *stream, const Result *result, bool with_skips) {
    if (result->bench) {
        card_print_text(stream, result);
        return;
    }
    if (result->runs.count == 1)
        print_run(stream, result, result->runs.items);
    else
        print_sweep(stream, result, with_skips);
    print_remarks(stream, result);
}

static void print_planned_run(FILE *stream, const Result *plan, const Run *run) {
    print_title(stream, run);
    if (run->reason) {
        print_safely(stream, "  %s\n", run->reason);
        return;
    }
    print_ranks(stream, plan, run, run->ranks.count);
    fputc('\n', stream);
    const char *host;
    json_t *value;
    json_object_foreach (run->memory, host, value) {
        const Node *node = machines_find(plan, host);
        print_safely(stream, "  memory on %s: %s", host,
                     label_bytes(json_number_value(value)).text);
        if (node && isfinite(node->memory_available))
            fprintf(stream, " of %s available", label_bytes(node->memory_available).text);
        fputc('\n', stream);
    }
    if (isfinite(run->rough_seconds))
        fprintf(stream, "  time: roughly %s%s, from nominal speeds\n",
                label_seconds(run->rough_seconds).text,
                run->settings.repeat > 1 ? " a repeat" : "");
    fputs("  launch:", stream);
    size_t i;
    json_array_foreach (run->launch, i, value) {
        AUTO_FREE char *word = text_for_shell(json_string_value(value));
        print_safely(stream, " %s", word);
    }
    fputc('\n', stream);
}

void summary_print_plan(FILE *stream, const Result *plan) {
    for (int i = 0; i < plan->runs.count; i++) {
        if (plan->runs.count > 1)
            fprintf(stream, "%s[%d/%d] ", i ? "\n" : "", i + 1, plan->runs.count);
        print_planned_run(stream, plan, &plan->runs.items[i]);
    }
    print_remarks(stream, plan);
}
