#include "workloads/nbody/settings.h"

#include "base/memory.h"
#include "base/text.h"
#include "workloads/nbody/backend.h"
#include "workloads/nbody/body_table.h"
#include "workloads/nbody/cover.h"
#include "workloads/nbody/survey.h"

#include <stdlib.h>

const Key nbody_keys[] = {
    {KEY(NbodySettings, bodies), .type = KEY_COUNT, .least = 1, .most = NBODY_MOST_BODIES,
     .fallback = "16384", .help = "how many bodies to generate"},
    {KEY(NbodySettings, model), .type = KEY_CHOICE, .words = "plummer cube", .fallback = "plummer",
     .help = "a Plummer sphere in standard units, or a cube of side 2 at rest"},
    {KEY(NbodySettings, steps), .type = KEY_COUNT, .least = 0, .most = 1e11, .fallback = "10",
     .extends_with = NAME_OF(NbodySettings, snapshot_every),
     .help = "how many leapfrog steps; --resume may raise it"},
    {KEY(NbodySettings, dt), .type = KEY_REAL, .least = 1e-100, .most = 1e100, .fallback = "1e-3",
     .help = "the length of a step"},
    {KEY(NbodySettings, softening), .type = KEY_REAL, .least = 0, .most = 1e100, .fallback = "0.01",
     .help = "the Plummer softening length; 0 gives point masses"},
    {KEY(NbodySettings, gravity), .type = KEY_REAL, .least = 1e-100, .most = 1e100, .fallback = "1",
     .help = "the constant G in your units: 6.6743e-11 in SI"},
    PRECISION_KEY(NbodySettings),
    SEED_KEY(NbodySettings),
    {KEY(NbodySettings, snapshot_every), .type = KEY_COUNT, .least = 1, .most = 1e11,
     .help = "steps between snapshots, from which --resume goes on"},
    {KEY(NbodySettings, max_energy_drift), .type = KEY_REAL, .least = 0, .most = 1e100,
     .help = "the relative change of energy past which the run fails"},
    {KEY(NbodySettings, input), .type = KEY_INPUT,
     .help = "a text, .csv or .npy table of m x y z vx vy vz, instead of generated bodies"},
    {KEY(NbodySettings, output), .type = KEY_OUTPUT,
     .help = "a text, .csv or .npy file for the final state"},
    {0},
};

NbodySystem nbody_system(const Settings *settings) {
    const NbodySettings *own = settings->own;
    return (NbodySystem){
        .count = (int)own->bodies,
        .total = (int)own->bodies,
        .dt = own->dt,
        .softening = own->softening,
        .gravity = own->gravity,
        .single = own->precision == PRECISION_SINGLE,
    };
}

static bool bodies_are_apart(const NbodySettings *own, const Survey *survey, Error *error) {
    const bool exactly = survey->same_point[false].found;
    const BodyPair *pair = &survey->same_point[!exactly && own->precision == PRECISION_SINGLE];
    return own->softening > 0 || !pair->found ||
           fail(error, "%s: the bodies of %s and %s coincide%s, so their force is infinite; %s",
                own->input, pair->first.text, pair->second.text,
                exactly ? "" : " in single precision",
                exactly ? "move one, or set softening above 0"
                        : "use precision=double, or set softening above 0");
}

/* Signs of a table that lists a body for several dates. Alone, each may also be meant. */
static void warn_of_repeats(const char *path, const Survey *survey, json_t *warnings) {
    const struct {
        const BodyPair *pair;
        const char *sign;
    } signs[] = {{&survey->same_name, "have the same name or id"},
                 {&survey->other_date, "are of different dates"},
                 {&survey->twins, "have the same place and mass"}};
    for (size_t i = 0; i < LENGTH(signs); i++)
        if (signs[i].pair->found) {
            AUTO_FREE char *warning = text_format(
                "%s: %s and %s %s, but all %d rows are run as separate bodies at one time; if the "
                "table lists a body twice or more, keep only the rows of one date",
                path, signs[i].pair->first.text, signs[i].pair->second.text, signs[i].sign,
                survey->count);
            json_append_once(warnings, warning);
            return;
        }
}

bool nbody_resolve(Settings *settings, const Planning *planning, Error *error) {
    NbodySettings *own = settings->own;
    Survey survey;
    if (!own->input)
        return true;
    if (!survey_table(planning->memo, own->input, &survey, error))
        return false;
    if (survey.is_ephemeris)
        return fail(error,
                    "%s: %s and %s have the same name and different dates, so the table lists "
                    "bodies twice or more; keep only the rows of one date or, if these are "
                    "separate bodies, give each a name of its own",
                    own->input, survey.same_name.first.text, survey.same_name.second.text);
    const char *place = KEY_PLACE(planning->given, NbodySettings, bodies);
    if (place && own->bodies != survey.count)
        return fail(error,
                    "%s: bodies is %lld, but %s has %d; leave bodies out, as the file sets it",
                    place, (long long)own->bodies, own->input, survey.count);
    own->bodies = survey.count;
    own->model = 0;
    own->seed = NONE;
    warn_of_repeats(own->input, &survey, planning->warnings);
    return bodies_are_apart(own, &survey, error);
}

bool nbody_load(Task *task, NbodySystem *system, Error *error) {
    const NbodySettings *own = nbody_settings(task->settings);
    const char *path = own->input;
    const Range wanted = system_range(system);
    AUTO_BODY_TABLE BodyTable table = {.wanted = &wanted};
    if (path) {
        if (!body_table_read(path, &table, error))
            return false;
        if (table.count != system->total)
            return task_input_changed(path, error);
        system->bodies = table.bodies;
        table.bodies = NULL;
    } else {
        if (!(system->bodies = memory_for_data((size_t)system->count, sizeof(Body), error)))
            return false;
        system_generate(system, own->model, (uint64_t)own->seed);
    }
    system_choose_frame(system, task);
    return true;
}

/* With fewer pairs to a rank, about 0.1 ms of them, exchanging the sums costs more than it saves.
 */
int64_t nbody_most_ranks(const Settings *settings) {
    int64_t bodies = nbody_settings(settings)->bodies;
    return bodies * bodies / (1 << 18) + 1;
}

/* The most that a rank holds, and that it takes in as other ranks' sums, as fractions of all
 * bodies. division.c has the two schemes. */
typedef struct {
    double held, inboxes;
} Reach;

static int cover_size(int members) {
    const Cover cover = cover_find(members);
    free(cover.items);
    return cover.count;
}

static Reach reach_of(const Settings *settings, double share) {
    const int ranks = settings->ranks, nodes = settings->nodes;
    if (ranks <= 1 || nodes < 1)
        return (Reach){1, 0};
    /* A rank that relays for its node takes in about as much as it holds. */
    const bool relays = nodes > 1 && ranks > nodes;
    if (settings->balance == BALANCE_MEASURED || ranks % nodes != 0) {
        /* Half of the ring, and an arc's half and a chunk beyond its node's group. */
        const double held = fmin(share * ceil((double)ranks / nodes) + 0.625, 1);
        return (Reach){held,
                       fmin(share * (ranks - 1), 1 + share * (1 - share) * ranks) + relays * held};
    }
    const int local = ranks / nodes;
    const double others = cover_size(nodes) - 1, neighbours = cover_size(local) - 1;
    const double held = (others + (nodes > 1 ? 1 : (neighbours + 1) / local)) / nodes;
    return (Reach){held, share * (others + (relays ? local - 1 : neighbours)) + relays * held};
}

MemoryNeed nbody_memory(const Settings *settings, double share, const GpuInfo *gpu) {
    const NbodySystem system = nbody_system(settings);
    const NbodyPlan plan = nbody_plan(system.total, system.single, 1, 0);
    const double real = (double)real_size(system.single), sums = SUM_PARTS * real;
    const double all = (double)plan.tiling.tiles * plan.tiling.tile;
    /* Speeds are measured with equal shares, and shares are rounded to tiles. */
    share = fmin(1.02 * fmax(share, 1 / fmax(settings->ranks, 1)), 1);
    const Reach reach = reach_of(settings, share);
    const double own = share * all, held = reach.held * all;
    const double slots =
        gpu ? NBODY_GPU_SLOTS * gpu->multiprocessors : NBODY_CPU_SLOTS * fmax(1, settings->threads);
    const double arrays = own * (2 * sizeof(Body) + 2 * sums) +
                          held * (POINT_PARTS * real + SUM_PARTS * sizeof(double)) +
                          slots * (double)nbody_slot_size(&plan);
    /* The bodies at two steps and two copies of the forces, to check; and the exchange. */
    const double host = own * (2 * sizeof(Body) + SUM_PARTS * sizeof(double) + sums) +
                        (settings->ranks > 1 ? (2 * held + reach.inboxes * all) * sums : 0);
    return gpu ? (MemoryNeed){.host = host, .device = arrays} : (MemoryNeed){.host = host + arrays};
}

double nbody_work(const Settings *settings) {
    double bodies = (double)nbody_settings(settings)->bodies;
    return bodies * bodies * (double)nbody_settings(settings)->steps;
}
