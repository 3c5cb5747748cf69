#include "report/summary.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "report/findings.h"
#include "report/machines.h"
#include "report/one_run.h"
#include "report/remarks.h"
#include "report/sweep_tables.h"
#include "report/table.h"
#include "report/words.h"

enum { MOST_RANKS_SHOWN = 32 };

static void print_ranks(FILE *stream, const json_t *result, const json_t *run, size_t most) {
    const json_t *seats = json_object_get(run, "ranks");
    json_auto_t *table = one_run_ranks(result, run, most);
    fputc('\n', stream);
    table_print(stream, table, "  ");
    if (json_array_size(seats) > most)
        fprintf(stream, "  and %zu more in result.json\n", json_array_size(seats) - most);
}

static void print_title(FILE *stream, const json_t *run) {
    const json_t *settings = json_object_get(run, "settings");
    AUTO_FREE char *problem = words_for_problem(settings), *layout = words_for_layout(run);
    print_safely(stream, "%s %s: %s\n", json_get_text(settings, "workload"), problem,
                 json_says(run, "status", "skipped") ? "skipped" : layout);
}

static void print_run(FILE *stream, const json_t *result, const json_t *run) {
    json_auto_t *table = one_run_facts(run);
    print_title(stream, run);
    fputc('\n', stream);
    table_print(stream, table, "  ");
    print_ranks(stream, result, run, MOST_RANKS_SHOWN);
}

static void print_sweep(FILE *stream, const json_t *result) {
    json_auto_t *speeds = tabulate_speeds(result), *details = tabulate_details(result);
    json_auto_t *findings = findings_of(result);
    print_safely(stream, "%s: %zu runs\n\n", json_get_text(result, "name"),
                 json_array_size(json_object_get(result, "runs")));
    table_print(stream, speeds, "  ");
    if (json_array_size(details) > 0)
        fputc('\n', stream);
    table_print(stream, details, "  ");
    print_lines(stream, findings);
}

static void print_remarks(FILE *stream, const json_t *result) {
    json_auto_t *lines = remarks_of(result);
    print_lines(stream, lines);
}

void summary_print(FILE *stream, const json_t *result) {
    const json_t *runs = json_object_get(result, "runs");
    if (json_array_size(runs) == 1)
        print_run(stream, result, json_array_get(runs, 0));
    else
        print_sweep(stream, result);
    print_remarks(stream, result);
}

static void print_planned_run(FILE *stream, const json_t *plan, const json_t *run) {
    print_title(stream, run);
    if (json_has(run, "reason")) {
        print_safely(stream, "  %s\n", json_get_text(run, "reason"));
        return;
    }
    print_ranks(stream, plan, run, SIZE_MAX);
    fputc('\n', stream);
    const char *host;
    json_t *value;
    json_object_foreach (json_object_get(run, "memory"), host, value) {
        const json_t *node = machines_find(plan, host);
        print_safely(stream, "  memory on %s: %s", host,
                     label_bytes(json_number_value(value)).text);
        if (json_has(node, "memory_available"))
            fprintf(stream, " of %s available",
                    label_bytes(json_get_real(node, "memory_available")).text);
        fputc('\n', stream);
    }
    fputs("  launch:", stream);
    size_t i;
    json_array_foreach (json_object_get(run, "launch"), i, value) {
        AUTO_FREE char *word = text_for_shell(json_string_value(value));
        print_safely(stream, " %s", word);
    }
    fputc('\n', stream);
}

void summary_print_plan(FILE *stream, const json_t *plan) {
    json_t *runs = json_object_get(plan, "runs"), *run;
    size_t i;
    json_array_foreach (runs, i, run) {
        if (json_array_size(runs) > 1)
            fprintf(stream, "%s[%zu/%zu] ", i ? "\n" : "", i + 1, json_array_size(runs));
        print_planned_run(stream, plan, run);
    }
    print_remarks(stream, plan);
}
