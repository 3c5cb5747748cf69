#include "launch/external.h"

#include "base/memory.h"
#include "base/text.h"
#include "launch/prepare.h"
#include "launch/workspace.h"
#include "result/run.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_BYTES = 4096, LINES_SHOWN = 10, LONGEST_SHOWN = 300 };

static const json_t *settings_of(const ExternalRun *external) {
    return json_object_get(external->launch->run, "settings");
}

ExternalRun external_begin(const ExternalProgram *program, const Launch *launch) {
    const json_t *settings = json_object_get(launch->run, "settings");
    int ranks = (int)json_get_count(settings, "ranks");
    int stem = (int)(strrchr(launch->log_path, '.') - launch->log_path);
    ExternalRun external = {
        .program = program,
        .launch = launch,
        .ranks = ranks,
        .starts = (int)(json_get_count(settings, "warmup") + json_get_count(settings, "repeat")),
        /* Never the result folder itself, where a program could overwrite our files. */
        .home = text_format("%s%s", launch->folder, launch->outputs_in_folder ? "" : "/runs/001"),
        .reports = json_array(),
        .samples = json_array(),
        .wall_samples = json_array(),
        .log_path = text_format("%.*s-output.log", stem, launch->log_path),
        .last_of_rank = memory_zeroed((size_t)ranks, sizeof(Tail)),
        .last = {.most = KEPT_BYTES}};
    for (int rank = 0; rank < ranks; rank++) {
        external.last_of_rank[rank].most = KEPT_BYTES;
        json_array_append_new(external.reports, json_null());
    }
    folder_remove(external.home); /* of an attempt that is now resumed */
    return external;
}

static bool open_log(ExternalRun *external, Error *error) {
    AUTO_FREE char *folder = path_folder(external->log_path);
    return folder_make(folder, error) &&
           ((external->log = fopen(external->log_path, "we")) ||
            fail(error, "cannot write %s: %s", external->log_path, strerror(errno)));
}

bool external_prepare(ExternalRun *external, Agents *agents, Error *error) {
    if (external->start == 0 &&
        !(open_log(external, error) && (external->workspaces = workspaces_stage(
                                            agents, settings_of(external), external->home, error))))
        return false;
    if (external->starts > 1)
        fprintf(external->log, "[clusterrun: start %d of %d]\n", external->start + 1,
                external->starts);
    for (int rank = 0; rank < external->ranks; rank++)
        tail_free(&external->last_of_rank[rank]);
    tail_free(&external->last);
    json_auto_t *orders = json_array();
    for (size_t i = 0; i < json_array_size(external->workspaces); i++) {
        json_array_append_new(orders, json_copy(json_array_get(external->workspaces, i)));
        json_object_del(json_array_get(orders, i), "inputs");
    }
    return prepare_with_orders(agents, external->launch->run, orders, error) &&
           workspaces_create(agents, external->workspaces, error);
}

void external_take_event(ExternalRun *external, const json_t *event, const char *data) {
    size_t rank = (size_t)json_get_count(event, "rank");
    size_t size = (size_t)json_get_count(event, "bytes");
    if (json_says(event, "event", "done"))
        json_array_set(external->reports, rank, json_object_get(event, "report"));
    if (!json_says(event, "event", "output"))
        return;
    tail_add(&external->last_of_rank[rank], data, size);
    tail_add(&external->last, data, size);
    if (fwrite(data, 1, size, external->log) != size || fflush(external->log) != 0)
        run_warn(external->launch->run, "the log is incomplete: %s", strerror(errno));
}

static void add_shown_line(json_t *lines, const char *bytes, size_t size) {
    char line[LONGEST_SHOWN + 1] = "";
    size_t cut = size > LONGEST_SHOWN ? size - LONGEST_SHOWN : 0;
    for (size_t i = cut; i < size; i++)
        line[i - cut] = (unsigned char)bytes[i] < ' ' && bytes[i] != '\t' ? '?' : bytes[i];
    if (line[strspn(line, " \t")])
        json_array_insert_new(lines, 0, json_text(line));
}

void external_add_last_lines(const ExternalRun *external, int rank, char **reason) {
    bool own = rank >= 0 && external->last_of_rank[rank].size > 0;
    size_t end;
    const char *bytes = tail_bytes(own ? &external->last_of_rank[rank] : &external->last, &end);
    json_auto_t *lines = json_array();
    while (end > 0 && json_array_size(lines) < LINES_SHOWN) {
        size_t begin = end;
        while (begin > 0 && bytes[begin - 1] != '\n' && bytes[begin - 1] != '\r')
            begin--;
        add_shown_line(lines, bytes + begin, end - begin);
        end = begin - (begin > 0);
    }
    for (size_t i = 0; i < json_array_size(lines); i++)
        text_append(reason, "\n  | %s", json_string_value(json_array_get(lines, i)));
}

static void end_badly(ExternalRun *external, const char *status, const char *why) {
    AUTO_FREE char *reason =
        text_format("%s%s", why, external->last.size ? "" : "; it printed nothing");
    external_add_last_lines(external, -1, &reason);
    run_end(external->launch->run, status, reason);
}

/* The run's answer is the last start's. */
static void complete(ExternalRun *external, const Verdict *verdict) {
    json_t *run = external->launch->run, *first = json_array_get(external->reports, 0);
    json_object_set(first, "samples", external->samples);
    json_object_set(first, "answer", verdict->answer);
    run_complete(run, external->reports, NULL, 0);
    json_object_set(run, "wall_samples", external->wall_samples);
    run_set_phase(run, "setup", NAN); /* if it has either, the program does them itself */
    run_set_phase(run, "check", NAN);
    json_object_set_new(run, "verified",
                        verdict->unchecked ? json_null() : json_boolean(verdict->passed));
    if (!verdict->passed)
        end_badly(external, "wrong", verdict->why_not.text);
}

bool external_judge(ExternalRun *external, double age) {
    external->age += age;
    double wall = 0;
    for (int rank = 0; rank < external->ranks; rank++)
        wall =
            fmax(wall, json_get_real(json_array_get(external->reports, (size_t)rank), "seconds"));
    double seconds = wall;
    json_auto_t *answer = json_object();
    Verdict verdict = {.answer = answer};
    Error error;
    if (!external->program->judge(settings_of(external), external->reports, &seconds, &verdict,
                                  &error)) {
        end_badly(external, "failed", error.text);
        return false;
    }
    if (external->start >= json_get_count(settings_of(external), "warmup") || !verdict.passed) {
        json_array_append_new(external->samples, json_real(seconds));
        json_array_append_new(external->wall_samples, json_real(wall));
    }
    if (++external->start < external->starts && verdict.passed)
        return true;
    complete(external, &verdict);
    return false;
}

void external_end(ExternalRun *external, Agents *agents) {
    json_t *run = external->launch->run;
    workspaces_gather(agents, external->workspaces, run, external->home);
    AUTO_FREE char *log = text_format("logs/%s", path_name(external->log_path));
    json_set_text(run, "log", external->log ? log : NULL);
    if (external->log)
        fclose(external->log);
    for (int rank = 0; rank < external->ranks; rank++)
        tail_free(&external->last_of_rank[rank]);
    tail_free(&external->last);
    free(external->last_of_rank);
    free(external->log_path);
    free(external->home);
    json_decref(external->workspaces);
    json_decref(external->reports);
    json_decref(external->samples);
    json_decref(external->wall_samples);
}
