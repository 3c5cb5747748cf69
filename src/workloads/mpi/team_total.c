#include "workloads/mpi/team_total.h"

#include "base/clock.h"
#include "base/memory.h"
#include "workloads/mpi/team_ranks.h"
#include "workloads/precision.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* Two tags for each section, clear of team.c's. */
enum { FIRST_TAG = 1000 };

typedef struct {
    Range values;
    char *inbox;           /* every rank's values for this rank's part */
    MPI_Request *arrivals; /* into the inbox */
} Section;

struct TeamTotal {
    Task *task;
    const char *mine;
    char *total, *inboxes;
    size_t size; /* of a value */
    Section *sections;
    int started, added;
    MPI_Request *arrivals, *others;
    int other_count;
};

TeamTotal *team_total_create(Task *task, const void *mine, void *total, int64_t values, bool single,
                             int sections, Error *error) {
    size_t size = real_size(single);
    size_t parts = (size_t)sections * (size_t)task->ranks;
    char *inboxes = memory_for_data((size_t)values + parts, size, error);
    if (!inboxes)
        return NULL;
    TeamTotal *team = memory_zeroed(1, sizeof *team);
    *team = (TeamTotal){
        .task = task,
        .mine = mine,
        .total = total,
        .inboxes = inboxes,
        .size = size,
        .sections = memory_zeroed((size_t)sections, sizeof(Section)),
        .arrivals = memory_zeroed(parts, sizeof(MPI_Request)),
        .others = memory_zeroed(3 * parts, sizeof(MPI_Request)),
    };
    return team;
}

void team_total_destroy(TeamTotal *team) {
    if (!team)
        return;
    free(team->inboxes);
    free(team->sections);
    free(team->arrivals);
    free(team->others);
    free(team);
}

/* In bytes. */
typedef struct {
    size_t start;
    int size;
} Part;

static Part part_of(const TeamTotal *team, const Section *section, int rank) {
    Range part = range_part(section->values, rank, team->task->ranks);
    return (Part){(size_t)part.begin * team->size, (int)(range_length(part) * team->size)};
}

void team_total_start(TeamTotal *team, Range values) {
    double start = clock_now();
    const int me = team->task->rank, ranks = team->task->ranks, index = team->started++;
    const int tag = FIRST_TAG + 2 * index;
    Section *section = &team->sections[index];
    /* Rounding parts up makes an inbox longer than its section by less than one value a rank. */
    *section = (Section){values, team->inboxes + (values.begin + index * ranks) * team->size,
                         team->arrivals + index * ranks};
    Part own = part_of(team, section, me);
    for (int i = 1; i < ranks; i++) {
        int peer = (me + i) % ranks;
        Part theirs = part_of(team, section, peer);
        MPI_Irecv(section->inbox + (size_t)peer * own.size, own.size, MPI_BYTE, peer, tag,
                  team_ranks(), &section->arrivals[i - 1]);
        MPI_Irecv(team->total + theirs.start, theirs.size, MPI_BYTE, peer, tag + 1, team_ranks(),
                  &team->others[team->other_count++]);
        MPI_Isend(team->mine + theirs.start, theirs.size, MPI_BYTE, peer, tag, team_ranks(),
                  &team->others[team->other_count++]);
    }
    /* The caller's arrays may be pinned memory, which an older Jetson's CPU does not cache. */
    memcpy(section->inbox + (size_t)me * own.size, team->mine + own.start, (size_t)own.size);
    team->task->seconds.mpi += clock_now() - start;
}

static void add_floats(void *into, const void *from, size_t size) {
#pragma omp simd
    for (size_t i = 0; i < size / sizeof(float); i++)
        ((float *)into)[i] += ((const float *)from)[i];
}

static void add_doubles(void *into, const void *from, size_t size) {
#pragma omp simd
    for (size_t i = 0; i < size / sizeof(double); i++)
        ((double *)into)[i] += ((const double *)from)[i];
}

static void add_and_send_back(TeamTotal *team, int index) {
    const Section *section = &team->sections[index];
    const int me = team->task->rank, ranks = team->task->ranks;
    Part own = part_of(team, section, me);
    for (int rank = 1; rank < ranks; rank++)
        (team->size == sizeof(float) ? add_floats : add_doubles)(
            section->inbox, section->inbox + (size_t)rank * own.size, (size_t)own.size);
    for (int i = 1; i < ranks; i++)
        MPI_Isend(section->inbox, own.size, MPI_BYTE, (me + i) % ranks, FIRST_TAG + 2 * index + 1,
                  team_ranks(), &team->others[team->other_count++]);
    memcpy(team->total + own.start, section->inbox, (size_t)own.size);
}

static bool all_complete(MPI_Request *requests, int count) {
    int complete;
    MPI_Testall(count, requests, &complete, MPI_STATUSES_IGNORE);
    return complete;
}

/* True when all that was started is complete. */
static bool tend(TeamTotal *team) {
    while (team->added < team->started &&
           all_complete(team->sections[team->added].arrivals, team->task->ranks - 1))
        add_and_send_back(team, team->added++);
    return all_complete(team->others, team->other_count) && team->added == team->started;
}

void team_total_tend(TeamTotal *team) {
    double start = clock_now();
    tend(team);
    /* Where a GPU computes meanwhile, the rank loses no time to this. */
    if (!team->task->gpu)
        team->task->seconds.mpi += clock_now() - start;
}

void team_total_finish(TeamTotal *team) {
    double start = clock_now();
    /* The rank that this one waits for may need the same core. */
    while (!tend(team))
        sched_yield();
    team->started = team->added = team->other_count = 0;
    team->task->seconds.mpi += clock_now() - start;
}
