#include "workloads/mpi/team_ranks.h"

#include "base/clock.h"

static MPI_Comm narrowed;
static bool is_narrowed;

MPI_Comm team_ranks(void) {
    return is_narrowed ? narrowed : MPI_COMM_WORLD;
}

static void take_numbers(Task *task) {
    MPI_Comm_rank(team_ranks(), &task->rank);
    MPI_Comm_size(team_ranks(), &task->ranks);
}

void team_narrow(Task *task, bool stays) {
    MPI_Comm_split(MPI_COMM_WORLD, stays, task->rank, &narrowed);
    is_narrowed = true;
    take_numbers(task);
}

void team_widen(Task *task) {
    MPI_Request everyone;
    MPI_Ibarrier(MPI_COMM_WORLD, &everyone);
    for (int here = 0; MPI_Test(&everyone, &here, MPI_STATUS_IGNORE), !here;)
        clock_sleep(0.002);
    MPI_Comm_free(&narrowed);
    is_narrowed = false;
    take_numbers(task);
}
