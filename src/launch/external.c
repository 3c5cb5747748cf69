/* Running an external program. It can call MPI_Init only once under one mpirun, so every repeat is
 * a launch of its own. */
#include "launch/run_kind.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/tail.h"
#include "base/text.h"
#include "launch/deliver.h"
#include "launch/gather.h"
#include "launch/in_place.h"
#include "launch/peers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_BYTES = 4096, LINES_SHOWN = 10, LONGEST_SHOWN = 300, MOST_RANKS_SHOWN = 64 };
enum { MOST_LOGGED = 32 << 20 }; /* of an attached program, whose ranks leave nothing out */

typedef struct {
    const ActiveRun *active;
    Run *run;
    ProgramOptions options;
    struct timespec began; /* of a run in place, from before it is staged */
    double deadline;       /* of its timeout, by clock_now() */
    int launch, launches;  /* the one under way, of warm-ups and repeats together */
    Workspaces workspaces;
    bool owes_dismissal; /* rank 0 is done, and its servers have yet to be told */
    Restart restart;     /* for the first launch */
    Reals samples, wall_samples;
    Measurements measurements;
    char *log_path;
    FILE *log;     /* NULL if none is kept */
    size_t logged; /* in this launch */
    Tail *last_of_rank, last;
} State;

static void *begin(const ActiveRun *active, int *launches) {
    Run *run = active->run;
    int stem = (int)(strrchr(active->log_path, '.') - active->log_path);
    State *state = memory_zeroed(1, sizeof *state);
    *state = (State){.active = active,
                     .run = run,
                     .options = run_program_options(run),
                     .launches = *launches = run->settings.warmup + run->settings.repeat,
                     .log_path = text_format("%.*s-output.log", stem, active->log_path),
                     .last_of_rank = memory_zeroed((size_t)run->ranks.count, sizeof(Tail)),
                     .last = {.most = KEPT_BYTES}};
    for (int rank = 0; rank < run->ranks.count; rank++)
        state->last_of_rank[rank].most = KEPT_BYTES;
    return state;
}

/* What earlier attempts printed stays. */
static bool open_log(State *state, Error *error) {
    if (state->active->attachment && !state->active->attachment->keeps_log)
        return true;
    AUTO_FREE char *folder = path_folder(state->log_path);
    if (!folder_make(folder, error))
        return false;
    if (!(state->log = fopen(state->log_path, "ae")))
        return fail(error, "cannot write %s: %s", state->log_path, strerror(errno));
    if (ftell(state->log) > 0)
        fprintf(state->log, "\n[clusterrun: resumed]\n");
    state->run->log = text_format("logs/%s", path_name(state->log_path));
    return true;
}

static bool stage_attempt(State *state, Agents *agents, Error *error) {
    Run *run = state->run;
    RunFiles files = state->active->files;
    if (state->options.restarts && !state->active->starts_afresh &&
        !restart_find(&state->restart, agents, files, error))
        return false;
    run->partial = state->restart.folder ? NO : UNKNOWN;
    attempts_name_home(files);
    return open_log(state, error) &&
           workspaces_name(&state->workspaces, agents, run->settings.nodes, state->active, error) &&
           (!state->options.in_place ||
            in_place_look(agents, run->settings.nodes, state->active->job_folder, &state->began,
                          error)) &&
           workspaces_stage(state->workspaces, agents, run, error) &&
           (!state->options.in_place ||
            in_place_stage(state->workspaces, agents, state->active, error));
}

static void forget_output(State *state) {
    for (int rank = 0; rank < state->run->ranks.count; rank++)
        tail_free(&state->last_of_rank[rank]);
    tail_free(&state->last);
}

static bool stage(void *opaque, Agents *agents, Orders **orders, json_t *outputs, Error *error) {
    (void)outputs;
    State *state = opaque;
    if (state->launch == 0 && !stage_attempt(state, agents, error))
        return false;
    if (state->launches > 1)
        fprintf(state->log, "[clusterrun: start %d of %d]\n", state->launch + 1, state->launches);
    forget_output(state);
    state->logged = 0;
    Attachment *attachment = state->active->attachment;
    if (attachment)
        input_rewind(&attachment->input);
    FOR_EACH (workspace, state->workspaces) {
        workspace->orders.attached = attachment != NULL;
        workspace->orders.shows_prompts =
            attachment && (attachment->on_terminal || state->run->ranks.count == 1);
        *orders++ = &workspace->orders;
    }
    state->owes_dismissal = false;
    return peers_arrange(state->workspaces, agents, state->options.needs_port, error);
}

static bool finish_staging(void *opaque, Agents *agents, Error *error) {
    State *state = opaque;
    const Restart *restart = state->launch == 0 && state->restart.folder ? &state->restart : NULL;
    if (!workspaces_create(agents, state->workspaces, restart, state->launch > 0, error))
        return false;
    if (state->launch == 0)
        state->deadline = clock_now() + state->run->settings.timeout;
    if (!restart)
        return true;
    state->run->partial = YES;
    run_warn(state->run, "it went on from an earlier attempt's files, so its time is partial, and "
                         "is left out of studies and comparisons");
    return active_run_save(state->active) ||
           fail(error, "it was not started, since the result could not be saved");
}

static void add_to_log(State *state, const char *data, size_t size) {
    if (state->active->attachment && (state->logged += size) > MOST_LOGGED)
        run_warn(state->run, "the log has only the start of the output; all was searched");
    else if (fwrite(data, 1, size, state->log) != size || fflush(state->log) != 0)
        run_warn(state->run, "the log is incomplete: %s", strerror(errno));
}

static bool take_event(void *opaque, const Event *event, Error *error) {
    State *state = opaque;
    const ActiveRun *active = state->active;
    if (event->event == EVENT_INPUT_TAKEN && active->attachment)
        active->attachment->input.is_awaited = false;
    if (event->event == EVENT_DONE && event->rank == 0)
        state->owes_dismissal = state->options.waits_for_first;
    if (event->event != EVENT_OUTPUT)
        return true;
    tail_add(&state->last_of_rank[event->rank], event->data, event->bytes);
    tail_add(&state->last, event->data, event->bytes);
    if (state->log)
        add_to_log(state, event->data, event->bytes);
    return !active->on_output || active->on_output(active->context, event, state->deadline, error);
}

static bool attend(void *opaque, Agents *agents, Error *error) {
    State *state = opaque;
    Attachment *attachment = state->active->attachment;
    for (int i = 0; state->owes_dismissal && i < state->workspaces.count; i++)
        connection_tell(&agents->connections[i], REQUEST(DO_DISMISS));
    state->owes_dismissal = false;
    return !attachment || input_forward(&attachment->input, agents, error);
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

/* Where each has got to shows which one the others are waiting for. */
static void quote_each_rank(const State *state, char **reason) {
    FOR_EACH (seat, state->run->ranks) {
        if (seat->rank == MOST_RANKS_SHOWN) {
            text_append(reason, "\n  and %d more ranks", state->run->ranks.count - seat->rank);
            return;
        }
        json_auto_t *lines = last_lines(&state->last_of_rank[seat->rank], 1);
        const char *line = json_string_value(json_array_get(lines, 0));
        text_append(reason, "\n  rank %d on %s %s%s", seat->rank, seat->host,
                    line ? "| " : "printed nothing", line ? line : "");
    }
}

static void quote_output(void *opaque, int rank, char **reason) {
    const State *state = opaque;
    if (rank == EACH_RANK) {
        quote_each_rank(state, reason);
        return;
    }
    if (state->active->attachment && state->options.echo <= ECHO_ALL)
        return; /* the user has just seen it */
    bool own = rank != NONE && state->last_of_rank[rank].size > 0;
    json_auto_t *lines = last_lines(own ? &state->last_of_rank[rank] : &state->last, LINES_SHOWN);
    for (size_t i = 0; i < json_array_size(lines); i++)
        text_append(reason, "\n  | %s", json_string_value(json_array_get(lines, i)));
}

static void end_badly(State *state, Status status, const char *why) {
    AUTO_FREE char *reason =
        text_format("%s%s", why, state->last.size ? "" : "; it printed nothing");
    quote_output(state, NONE, &reason);
    run_end(state->run, status, reason);
}

/* The run's answer is the last launch's. */
static void complete(State *state, RankReports reports, const Verdict *verdict) {
    Run *run = state->run;
    RankReport *first = reports.items, as_sent = *first;
    first->samples = state->samples;
    first->answer = verdict->answer;
    run_complete(run, reports);
    *first = as_sent;
    run_take_measurements(run, &state->measurements);
    reals_add(&run->wall_samples, state->wall_samples.items, state->wall_samples.count);
    run->verified = verdict->unchecked ? UNKNOWN : verdict->passed ? YES : NO;
    if (!verdict->passed)
        end_badly(state, STATUS_WRONG, verdict->why_not.text);
}

static bool take_reports(void *opaque, RankReports reports) {
    State *state = opaque;
    const Settings *settings = &state->run->settings;
    json_auto_t *answer = json_object(), *finds = json_array();
    double wall = 0;
    FOR_EACH (report, reports) {
        if (report == reports.items || !state->options.waits_for_first)
            wall = fmax(wall, report->seconds.wall);
        json_array_append(finds, report->finds ? report->finds : json_null());
    }
    double seconds = wall;
    Verdict verdict = {.answer = answer};
    Error error;
    const bool judged =
        settings_workload(settings)->program->judge(settings, finds, &seconds, &verdict, &error);
    const bool counts = judged && (state->launch >= settings->warmup || !verdict.passed);
    measurements_add(&state->measurements, &verdict.measures, counts);
    if (!judged) {
        end_badly(state, STATUS_FAILED, error.text);
        return false;
    }
    if (counts) {
        LIST_ADD(state->samples, seconds);
        LIST_ADD(state->wall_samples, wall);
    }
    if (++state->launch < state->launches && verdict.passed)
        return true;
    complete(state, reports, &verdict);
    return false;
}

static void add_failure(Run *run, const Error *error) {
    if (!run->reason)
        run_end(run, STATUS_FAILED, error->text);
    else if (!strstr(run->reason, error->text))
        run_warn(run, "%s", error->text);
}

static bool deliver(const State *state, Error *error) {
    json_auto_t *originals = json_object();
    FOR_EACH (workspace, state->workspaces)
        json_object_update(originals, workspace->originals);
    return deliver_files(state->active->files,
                         (Destination){state->active->job_folder, state->began, originals}, error);
}

static void end(void *opaque, Agents *agents) {
    State *state = opaque;
    Run *run = state->run;
    Error error;
    if (!gather_run(agents, state->active->files, &error))
        add_failure(run, &error);
    if (state->began.tv_sec && !deliver(state, &error))
        add_failure(run, &error);
    attempts_prune(state->active->files);
    if (state->log)
        fclose(state->log);
    restart_free(&state->restart);
    forget_output(state);
    workspaces_free(&state->workspaces);
    free(state->last_of_rank);
    free(state->log_path);
    measurements_free(&state->measurements);
    free(state->samples.items);
    free(state->wall_samples.items);
    free(state);
}

const RunKind external_run_kind = {.begin = begin,
                                   .stage = stage,
                                   .finish_staging = finish_staging,
                                   .take_event = take_event,
                                   .attend = attend,
                                   .quote_output = quote_output,
                                   .take_reports = take_reports,
                                   .end = end,
                                   .ranks_may_abort = true};
