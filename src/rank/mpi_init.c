#include "rank/mpi_init.h"

#include <mpi.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
/* Open MPI never frees its own memory, so leaks are looked for only in processes without it. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void) {
    int started;
    MPI_Initialized(&started);
    return started;
}
#endif

void rank_start_mpi(Task *task) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &task->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &task->ranks);
}

void rank_end_mpi(void) {
    MPI_Finalize();
}

void rank_abort_mpi(int exit_code) {
    MPI_Abort(MPI_COMM_WORLD, exit_code);
    _exit(exit_code);
}
