/* Running an external program. It can call MPI_Init only once under one mpirun, so every repeat is
 * a launch of its own. */
#include "launch/run_kind.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "launch/deliver.h"
#include "launch/gather.h"
#include "launch/in_place.h"
#include "launch/peers.h"
#include "launch/program_output.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const ActiveRun *active;
    Run *run;
    ProgramOptions options;
    struct timespec began; /* of a run in place, from before it is staged */
    double deadline;       /* of its timeout, by clock_now() */
    int launch, launches;  /* the one under way, of warm-ups and repeats together */
    Workspaces workspaces;
    bool must_dismiss_servers; /* rank 0 is done, and its servers have yet to be told */
    Restart restart;           /* for the first launch */
    Reals samples, wall_samples;
    Measurements measurements;
    ProgramOutput output;
} State;

static void *begin(const ActiveRun *active, int *launches) {
    Run *run = active->run;
    State *state = memory_zeroed(1, sizeof *state);
    *state = (State){.active = active,
                     .run = run,
                     .options = run_program_options(run),
                     .launches = *launches = run->settings.warmup + run->settings.repeat,
                     .output = program_output_create(active)};
    return state;
}

static bool stage_attempt(State *state, Agents *agents, Error *error) {
    Run *run = state->run;
    RunFiles files = state->active->files;
    if (state->options.restarts && !state->active->starts_afresh &&
        !restart_find(&state->restart, agents, files, error))
        return false;
    run->partial = state->restart.folder ? NO : UNKNOWN;
    attempts_name_home(files);
    return program_output_open_log(&state->output, error) &&
           workspaces_name(&state->workspaces, agents, run->settings.nodes, state->active, error) &&
           (!state->options.in_place ||
            in_place_look(agents, run->settings.nodes, state->active->job_folder, &state->began,
                          error)) &&
           workspaces_stage(state->workspaces, agents, run, error) &&
           (!state->options.in_place ||
            in_place_stage(state->workspaces, agents, state->active, error));
}

static bool stage(void *opaque, Agents *agents, Orders **orders, json_t *outputs, Error *error) {
    (void)outputs;
    State *state = opaque;
    if (state->launch == 0 && !stage_attempt(state, agents, error))
        return false;
    program_output_begin_launch(&state->output, state->launch, state->launches);
    Attachment *attachment = state->active->attachment;
    if (attachment)
        input_rewind(&attachment->input);
    FOR_EACH (workspace, state->workspaces) {
        workspace->orders.attached = attachment != NULL;
        workspace->orders.shows_prompts =
            attachment && (attachment->on_terminal || state->run->ranks.count == 1);
        *orders++ = &workspace->orders;
    }
    state->must_dismiss_servers = false;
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

static bool take_event(void *opaque, const Event *event, Error *error) {
    State *state = opaque;
    const ActiveRun *active = state->active;
    if (event->event == EVENT_INPUT_TAKEN && active->attachment)
        active->attachment->input.is_awaited = false;
    if (event->event == EVENT_DONE && event->rank == 0)
        state->must_dismiss_servers = state->options.waits_for_first;
    if (event->event != EVENT_OUTPUT)
        return true;
    program_output_add(&state->output, event);
    return !active->on_output || active->on_output(active->context, event, state->deadline, error);
}

static bool attend(void *opaque, Agents *agents, Error *error) {
    State *state = opaque;
    Attachment *attachment = state->active->attachment;
    for (int i = 0; state->must_dismiss_servers && i < state->workspaces.count; i++)
        connection_tell(&agents->connections[i], REQUEST(DO_DISMISS));
    state->must_dismiss_servers = false;
    return !attachment || input_forward(&attachment->input, agents, error);
}

static void quote_output(void *opaque, int rank, char **reason) {
    const State *state = opaque;
    bool user_saw_it = state->active->attachment && state->options.echo <= ECHO_ALL;
    if (rank == EACH_RANK)
        program_output_quote_each_rank(&state->output, reason);
    else if (!user_saw_it)
        program_output_quote(&state->output, rank, reason);
}

static void end_badly(State *state, Status status, const char *why) {
    AUTO_FREE char *reason =
        text_format("%s%s", why, state->output.last.size ? "" : "; it printed nothing");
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
    program_output_free(&state->output);
    restart_free(&state->restart);
    workspaces_free(&state->workspaces);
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
