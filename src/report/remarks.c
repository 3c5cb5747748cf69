#include "report/remarks.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/words.h"

static void add_board(json_t *lines, const Node *node) {
    const Board *board = &node->board;
    if (!field_is_set(&(Field){NESTED(Node, board, board_schema)}, node))
        return;
    AUTO_FREE char *line =
        text_format("board: %s: %s", node->host, board->model ? board->model : "unknown model");
    const char *const facts[][2] = {{"JetPack", board->jetpack},
                                    {"L4T", board->l4t},
                                    {"offline CPUs", board->offline_cpus},
                                    {"power mode", board->power_mode}};
    for (size_t i = 0; i < LENGTH(facts); i++)
        if (facts[i][1])
            text_append(&line, ", %s %s", facts[i][0], facts[i][1]);
    if (board->faster_mode && board->faster_mode_id != NONE)
        text_append(&line, " (%s has higher clocks: sudo nvpmodel -m %d)", board->faster_mode,
                    board->faster_mode_id);
    json_append_text(lines, line);
}

/* `runs_with` maps each line to the numbers of its runs. `number` is 0 for the result itself. */
static void add_remark(json_t *runs_with, const char *kind, const char *text, int number) {
    AUTO_FREE char *line = text_format("%s: %s", kind, text);
    json_t *numbers = json_list_under(runs_with, line);
    if (number)
        json_array_append_new(numbers, json_integer(number));
}

static void add_remarks(json_t *runs_with, const char *kind, const json_t *texts, int number) {
    for (size_t i = 0; i < json_array_size(texts); i++)
        add_remark(runs_with, kind, json_string_value(json_array_get(texts, i)), number);
}

json_t *remarks_of(const Result *result) {
    json_auto_t *runs_with = json_object();
    json_t *lines = json_array(), *numbers;
    Runs runs = result->runs;
    FOR_EACH (node, result->nodes)
        add_board(lines, node);
    for (int i = 0; i < runs.count; i++)
        if (runs.items[i].energy.source)
            add_remark(runs_with, "energy source", runs.items[i].energy.source, i + 1);
    for (int i = 0; i < runs.count; i++)
        add_remarks(runs_with, "note", runs.items[i].notes, i + 1);
    add_remarks(runs_with, "warning", result->warnings, 0);
    for (int i = 0; i < runs.count; i++)
        add_remarks(runs_with, "warning", runs.items[i].warnings, i + 1);
    const char *line;
    json_object_foreach (runs_with, line, numbers) {
        AUTO_FREE char *which = words_for_runs(numbers);
        int count = (int)json_array_size(numbers);
        json_array_append_new(lines, count == 0 || count == runs.count
                                         ? json_string(line)
                                         : json_sprintf("%s (%s)", line, which));
    }
    return lines;
}

json_t *remarks_on_skips(const Result *result) {
    json_auto_t *runs_with = json_object();
    for (int i = 0; i < result->runs.count; i++)
        if (result->runs.items[i].status == STATUS_SKIPPED && result->runs.items[i].reason)
            add_remark(runs_with, "skipped", result->runs.items[i].reason, i + 1);
    json_t *lines = json_array(), *numbers;
    const char *line;
    json_object_foreach (runs_with, line, numbers) {
        AUTO_FREE char *which = words_for_runs(numbers);
        json_array_append_new(lines, json_sprintf("%s, %s", which, line));
    }
    return lines;
}

json_t *remarks_on_failures(const Result *result) {
    json_t *lines = json_array();
    for (int i = 0; i < result->runs.count; i++) {
        const Run *run = &result->runs.items[i];
        if (!run->reason)
            continue;
        /* A program's last lines need not be UTF-8. */
        AUTO_FREE char *line = text_format(
            "run %d, %s: %s", i + 1, words_for_status(run->status, run->stored).text, run->reason);
        json_append_text(lines, line);
    }
    return lines;
}
