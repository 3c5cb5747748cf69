/* Stands for a user's MPI program with a known answer, which it writes to a file: the midpoint rule
 * for the integral of 4 / (1 + x^2) from 0 to 1, which is pi. */
#include <mpi.h>
#include <stdio.h>

enum { STEPS = 100000 };

static double own_part(int rank, int ranks) {
    double sum = 0;
    for (int i = rank; i < STEPS; i += ranks) {
        double x = (i + 0.5) / STEPS;
        sum += 4 / (1 + x * x);
    }
    return sum / STEPS;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double own = own_part(rank, ranks), integral = 0;
    MPI_Reduce(&own, &integral, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    if (rank != 0)
        return 0;
    FILE *file = fopen("answer.txt", "w");
    if (!file)
        return 1;
    fprintf(file, "integral = %.9f\n", integral);
    return fclose(file) != 0;
}
