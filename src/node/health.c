#include "node/health.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const Field finding_fields[] = {
    {FIELD(Finding, host)},
    {FIELD(Finding, check)},
    {FIELD(Finding, level), .words = FINDING_WORDS},
    {FIELD(Finding, text)},
    {FIELD(Finding, remedy)},
    {0},
};
const Schema finding_schema = {sizeof(Finding), .fields = finding_fields};

/* Other programs' words are quoted in brackets, and may have semicolons of their own. */
static char *cut_off_remedy(char *message) {
    int depth = 0;
    for (char *c = message; *c; c++) {
        depth += (*c == '(') - (*c == ')');
        if (depth <= 0 && text_starts_with(c, "; ")) {
            *c = '\0';
            return c + 2;
        }
    }
    return NULL;
}

void finding_add(Findings *findings, const char *host, const char *check, FindingLevel level,
                 const char *format, ...) {
    Error message;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    Finding finding = {.level = level};
    text_set(&finding.remedy, cut_off_remedy(message.text));
    text_set(&finding.text, message.text);
    text_set(&finding.host, host);
    text_set(&finding.check, check);
    LIST_ADD(*findings, finding);
}

static int offline_count(const Board *board) {
    hwloc_bitmap_t cpus = cpus_from_text(board->offline_cpus);
    int count = hwloc_bitmap_weight(cpus);
    hwloc_bitmap_free(cpus);
    return count;
}

/* Most boards ship in a mode below their highest, often with cores off. That is no fault. */
void health_check_speed(const Node *node, Findings *findings) {
    const Board *board = &node->board;
    AUTO_FREE char *remedy =
        board->faster_mode
            ? text_format("run 'sudo nvpmodel -m %d' there, if its power supply allows",
                          board->faster_mode_id)
            : text_copy("choose a power mode with all cores, using nvpmodel");
    FindingLevel level = board->mode_is_low == YES ? FINDING_FAULT : FINDING_NOTE;
    if (board->offline_cpus)
        finding_add(findings, node->host, "cores",
                    offline_count(board) > board->cpus_off_by_mode ? FINDING_FAULT : level,
                    "CPUs %s are offline; %s", board->offline_cpus, remedy);
    if (board->faster_mode)
        finding_add(findings, node->host, "power", level,
                    "its power mode is %s, which has lower clocks than %s; %s", board->power_mode,
                    board->faster_mode, remedy);
    AUTO_FREE char *names = json_join(node->busy_with, ", ");
    if (*names)
        finding_add(findings, node->host, "idle", FINDING_NOTE,
                    "it is already busy with other work (%s), so times may be too long; end that "
                    "work, or wait for it",
                    names);
}
