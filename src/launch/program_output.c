#include "launch/program_output.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_BYTES = 4096, LINES_SHOWN = 10, LONGEST_SHOWN = 300, MOST_RANKS_SHOWN = 64 };
enum { MOST_LOGGED = 32 << 20 }; /* of an attached program, whose ranks leave nothing out */

ProgramOutput program_output_create(const ActiveRun *active) {
    int ranks = active->run->ranks.count;
    ProgramOutput output = {.active = active,
                            .last_of_rank = memory_zeroed((size_t)ranks, sizeof(Tail)),
                            .last = {.most = KEPT_BYTES}};
    for (int rank = 0; rank < ranks; rank++)
        output.last_of_rank[rank].most = KEPT_BYTES;
    return output;
}

static void clear_tails(ProgramOutput *output) {
    for (int rank = 0; rank < output->active->run->ranks.count; rank++)
        tail_free(&output->last_of_rank[rank]);
    tail_free(&output->last);
}

void program_output_free(ProgramOutput *output) {
    if (output->log)
        fclose(output->log);
    clear_tails(output);
    free(output->last_of_rank);
}

bool program_output_open_log(ProgramOutput *output, Error *error) {
    const ActiveRun *active = output->active;
    if (active->attachment && !active->attachment->keeps_log)
        return true;
    int stem = (int)(strrchr(active->log_path, '.') - active->log_path);
    AUTO_FREE char *path = text_format("%.*s-output.log", stem, active->log_path);
    AUTO_FREE char *folder = path_folder(path);
    if (!folder_make(folder, error))
        return false;
    if (!(output->log = fopen(path, "ae")))
        return fail(error, "cannot write %s: %s", path, strerror(errno));
    if (ftell(output->log) > 0)
        fprintf(output->log, "\n[clusterrun: resumed]\n");
    active->run->log = text_format("logs/%s", path_name(path));
    return true;
}

void program_output_begin_launch(ProgramOutput *output, int launch, int launches) {
    if (output->log && launches > 1)
        fprintf(output->log, "[clusterrun: start %d of %d]\n", launch + 1, launches);
    clear_tails(output);
    output->logged = 0;
}

void program_output_add(ProgramOutput *output, const Event *event) {
    tail_add(&output->last_of_rank[event->rank], event->data, event->bytes);
    tail_add(&output->last, event->data, event->bytes);
    if (!output->log)
        return;
    Run *run = output->active->run;
    if (output->active->attachment && (output->logged += event->bytes) > MOST_LOGGED)
        run_warn(run, "the log has only the start of the output; all was searched");
    else if (fwrite(event->data, 1, event->bytes, output->log) != event->bytes ||
             fflush(output->log) != 0)
        run_warn(run, "the log is incomplete: %s", strerror(errno));
}

static void add_shown_line(json_t *lines, const char *bytes, size_t size) {
    char line[LONGEST_SHOWN + 1] = "";
    size_t cut = size > LONGEST_SHOWN ? size - LONGEST_SHOWN : 0;
    for (size_t i = cut; i < size; i++)
        line[i - cut] = (unsigned char)bytes[i] < ' ' && bytes[i] != '\t' ? '?' : bytes[i];
    if (line[strspn(line, " \t")])
        json_array_insert_new(lines, 0, json_text(line));
}

static json_t *last_lines(const Tail *tail, size_t most) {
    size_t end;
    const char *bytes = tail_bytes(tail, &end);
    json_t *lines = json_array();
    while (end > 0 && json_array_size(lines) < most) {
        size_t begin = end;
        while (begin > 0 && bytes[begin - 1] != '\n' && bytes[begin - 1] != '\r')
            begin--;
        add_shown_line(lines, bytes + begin, end - begin);
        end = begin - (begin > 0);
    }
    return lines;
}

void program_output_quote_each_rank(const ProgramOutput *output, char **text) {
    const Run *run = output->active->run;
    FOR_EACH (seat, run->ranks) {
        if (seat->rank == MOST_RANKS_SHOWN) {
            text_append(text, "\n  and %d more ranks", run->ranks.count - seat->rank);
            return;
        }
        json_auto_t *lines = last_lines(&output->last_of_rank[seat->rank], 1);
        const char *line = json_string_value(json_array_get(lines, 0));
        text_append(text, "\n  rank %d on %s %s%s", seat->rank, seat->host,
                    line ? "| " : "printed nothing", line ? line : "");
    }
}

void program_output_quote(const ProgramOutput *output, int rank, char **text) {
    bool own = rank != NONE && output->last_of_rank[rank].size > 0;
    json_auto_t *lines = last_lines(own ? &output->last_of_rank[rank] : &output->last, LINES_SHOWN);
    for (size_t i = 0; i < json_array_size(lines); i++)
        text_append(text, "\n  | %s", json_string_value(json_array_get(lines, i)));
}
