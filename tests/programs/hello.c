/* Greets on both streams, and with an argument has its last rank abort with that code. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    printf("hello from %d of %d\n", rank, ranks);
    fprintf(stderr, "aside from %d\n", rank);
    if (argc > 1 && rank == ranks - 1)
        MPI_Abort(MPI_COMM_WORLD, (int)strtol(argv[1], NULL, 10));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
