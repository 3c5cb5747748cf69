#include "workloads/nbody/snapshot.h"

#include "base/memory.h"
#include "base/text.h"
#include "workloads/nbody/body_table.h"
#include "workloads/nbody/collect.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT = 1 };
#define STATE_MARK "# clusterrun nbody state "
#define FRAME_FIELDS "{s[fff] s[fff] sf sf}"
#define TOTALS_FIELDS "{sf sf s[fff] sf}"

static json_t *problem_of(const NbodySystem *system) {
    return json_pack("{si sf sf sf ss}", "bodies", system->total, "dt", system->dt, "softening",
                     system->softening, "gravity", system->gravity, "precision",
                     system->single ? "single" : "double");
}

bool snapshot_write(Task *task, const char *path, const NbodySystem *system, const NbodyTotals *now,
                    const NbodyHistory *history, Error *error) {
    const NbodyFrame *frame = &system->frame;
    const NbodyTotals *start = &history->start;
    json_auto_t *state = json_pack(
        "{si sI so s" FRAME_FIELDS " s" TOTALS_FIELDS " sO sO}", "format", FORMAT, "step",
        (json_int_t)system->step, "problem", problem_of(system), "frame", "origin",
        frame->origin[0], frame->origin[1], frame->origin[2], "velocity", frame->velocity[0],
        frame->velocity[1], frame->velocity[2], "per_length", frame->per_length, "per_mass",
        frame->per_mass, "start", "kinetic", start->kinetic, "potential", start->potential,
        "momentum", start->momentum[0], start->momentum[1], start->momentum[2], "motion",
        start->motion, "layout", history->layout, "shares", history->shares);
    json_set_real(state, "largest_drift", history->largest_drift);
    AUTO_FREE char *text = json_dumps(state, JSON_COMPACT | JSON_REAL_PRECISION(17));
    AUTO_FREE char *comments =
        text_format("# step %lld time %.15g energy %.17g drift %.3g\n" STATE_MARK "%s\n",
                    (long long)system->step, (double)system->step * system->dt, totals_energy(now),
                    totals_energy_drift(start, now), text);
    return collect_into_file(task, system, path, comments, error);
}

/* From the second line; NULL if it is not there. */
static json_t *read_state(FILE *file) {
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    for (int i = 0; i < 2; i++)
        if (getline(&line, &room, file) < 0)
            return NULL;
    return text_starts_with(line, STATE_MARK) ? json_loads(line + strlen(STATE_MARK), 0, NULL)
                                              : NULL;
}

/* Otherwise some pairs of bodies would be left out, or counted twice. */
static bool shares_add_up(const json_t *shares) {
    double sum = 0;
    for (size_t rank = 0; rank < json_array_size(shares); rank++) {
        double share = json_number_value(json_array_get(shares, rank));
        sum += share >= 0 ? share : NAN;
    }
    return fabs(sum - 1) < 1e-6;
}

static bool unpack_state(json_t *state, NbodySystem *system, NbodyHistory *history, Error *error) {
    NbodyFrame *frame = &system->frame;
    NbodyTotals *start = &history->start;
    json_auto_t *problem = problem_of(system);
    if (json_get_count(state, "format") > FORMAT)
        return fail(error, "it is in format %lld, from a newer clusterrun; resume with that one",
                    (long long)json_get_count(state, "format"));
    system->step = json_get_count(state, "step");
    history->largest_drift = fmax(json_get_real(state, "largest_drift"), 0); /* 0.1.0 has none */
    history->layout = json_incref(json_object_get(state, "layout"));
    history->shares = json_incref(json_object_get(state, "shares"));
    if (json_unpack(state, "{s" FRAME_FIELDS " s" TOTALS_FIELDS "}", "frame", "origin",
                    &frame->origin[0], &frame->origin[1], &frame->origin[2], "velocity",
                    &frame->velocity[0], &frame->velocity[1], &frame->velocity[2], "per_length",
                    &frame->per_length, "per_mass", &frame->per_mass, "start", "kinetic",
                    &start->kinetic, "potential", &start->potential, "momentum",
                    &start->momentum[0], &start->momentum[1], &start->momentum[2], "motion",
                    &start->motion) != 0 ||
        system->step < 1 || frame->per_length <= 0 || frame->per_mass <= 0 || !history->layout ||
        !shares_add_up(history->shares))
        return fail(error, "the state on its second line is missing or damaged; start a new job, "
                           "with a snapshot as its input");
    return json_equal(problem, json_object_get(state, "problem")) ||
           fail(error,
                "its bodies, dt, softening, gravity or precision are not the job's; to change "
                "them, start a new job with the snapshot as its input");
}

static bool fail_as_changed(const char *path, Error *error) {
    return fail(error,
                "cannot resume from %s: it is cut short or changed; start a new job, with an "
                "earlier snapshot as its input",
                path);
}

bool snapshot_read_state(const char *path, NbodySystem *system, NbodyHistory *history,
                         Error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    json_auto_t *state = read_state(file);
    bool ends_in_newline = fseek(file, -1, SEEK_END) == 0 && getc(file) == '\n';
    fclose(file);
    if (!unpack_state(state, system, history, error))
        return fail_within(error, "cannot resume from %s", path);
    return ends_in_newline || fail_as_changed(path, error);
}

bool snapshot_read_bodies(const char *path, NbodySystem *system, Error *error) {
    const Range wanted = system_range(system);
    AUTO_BODY_TABLE BodyTable table = {.wanted = &wanted};
    if (!body_table_read(path, &table, error))
        return false;
    if (table.count != system->total)
        return fail_as_changed(path, error);
    system->bodies = table.bodies;
    table.bodies = NULL;
    return true;
}
