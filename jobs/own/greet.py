"""Every rank says where it is, and rank 0 counts them."""

from mpi4py import MPI


def main() -> None:
    world = MPI.COMM_WORLD
    print(f"hello from rank {world.rank} on {MPI.Get_processor_name()}")
    answers = world.reduce(1)
    if world.rank == 0:
        print(f"all {answers} ranks have answered")


if __name__ == "__main__":
    main()
