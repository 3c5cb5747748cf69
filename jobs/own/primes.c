/* Counts the primes below a limit. The ranks take blocks of numbers in turn. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = 1000 };

static int is_prime(long number) {
    for (long divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return 0;
    return number > 1;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long limit = argc > 1 ? strtol(argv[1], NULL, 10) : 1000000, own = 0, all = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (long block = rank; block * BLOCK < limit; block += ranks)
        for (long number = block * BLOCK; number < (block + 1) * BLOCK && number < limit; number++)
            own += is_prime(number);
    MPI_Reduce(&own, &all, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%ld primes below %ld, in %g s\n", all, limit, MPI_Wtime() - start);
    MPI_Finalize();
    return 0;
}
