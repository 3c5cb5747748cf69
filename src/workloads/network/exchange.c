#include "workloads/network/exchange.h"

#include "base/clock.h"
#include "workloads/mpi/team.h"
#include "workloads/mpi/team_ranks.h"
#include "workloads/random.h"

#include <string.h>

/* Fixed counts, so that any two runs do the same work. */
enum { TRIALS = 3, MOST_ROUNDS = 100, BYTES_FOR_A_TRIAL = 1 << 21 };

/* In one trial. */
static int rounds_of(size_t size) {
    const size_t rounds = BYTES_FOR_A_TRIAL / size;
    return rounds < 1 ? 1 : rounds > MOST_ROUNDS ? MOST_ROUNDS : (int)rounds;
}

static int blocks_of(Pattern pattern, int ranks) {
    return pattern == PATTERN_ALLTOALL ? ranks : 1;
}

size_t exchange_buffer_bytes(Pattern pattern, size_t size, int ranks) {
    return size * (size_t)blocks_of(pattern, ranks);
}

static double bytes_sent(Pattern pattern, size_t size, int ranks) {
    const double messages = pattern == PATTERN_PINGPONG    ? 2
                            : pattern == PATTERN_ALLREDUCE ? ranks
                                                           : ranks * (ranks - 1.0);
    return messages * (double)size * TRIALS * rounds_of(size);
}

/* Joins the bytes that rank `from` has for its block `block` into `bytes`, by exclusive or. */
static void mix_in(unsigned char *bytes, size_t size, int from, int block) {
    const uint64_t sequence = random_sequence(size, (uint64_t)from << 32 | (uint64_t)block);
    for (size_t word = 0; word * 8 < size; word++) {
        const uint64_t bits = random_bits(sequence, word);
        for (size_t byte = 0; byte < 8 && word * 8 + byte < size; byte++)
            bytes[word * 8 + byte] ^= (unsigned char)(bits >> 8 * byte);
    }
}

/* The same for all that should arrive at this rank. */
static void mix_in_expected(const Task *task, Exchange exchange, unsigned char *in) {
    const size_t size = exchange.size;
    if (exchange.pattern == PATTERN_PINGPONG)
        mix_in(in, size, exchange.first, 0);
    for (int from = 0; exchange.pattern != PATTERN_PINGPONG && from < task->ranks; from++)
        if (exchange.pattern == PATTERN_ALLTOALL)
            mix_in(in + (size_t)from * size, size, from, task->rank);
        else
            mix_in(in, size, from, 0);
}

/* `in` starts with every bit wrong. A block's first byte is left for the round's number. */
static void prepare(const Task *task, Exchange exchange, Messages *messages) {
    const size_t bytes = exchange_buffer_bytes(exchange.pattern, exchange.size, task->ranks);
    memset(messages->out, 0, bytes);
    for (int block = 0; block < blocks_of(exchange.pattern, task->ranks); block++)
        mix_in(messages->out + (size_t)block * exchange.size, exchange.size, task->rank, block);
    memset(messages->in, 0xff, bytes);
    mix_in_expected(task, exchange, messages->in);
}

static void note_fault(Messages *messages, Exchange exchange, const char *what) {
    if (!*messages->fault.text)
        error_set(&messages->fault, "a message of %zu bytes %s", exchange.size, what);
}

static void verify(const Task *task, Exchange exchange, Messages *messages) {
    mix_in_expected(task, exchange, messages->in);
    unsigned char wrong = 0;
    for (int block = 0; block < blocks_of(exchange.pattern, task->ranks); block++)
        for (size_t i = 1; i < exchange.size; i++)
            wrong |= messages->in[(size_t)block * exchange.size + i];
    if (wrong)
        note_fault(messages, exchange, "arrived changed or incomplete");
}

static void do_round(const Task *task, Exchange exchange, Messages *messages) {
    const int size = (int)exchange.size;
    void *out = messages->out, *in = messages->in;
    MPI_Comm ranks = team_ranks();
    if (exchange.pattern == PATTERN_ALLTOALL) {
        MPI_Alltoall(out, size, MPI_BYTE, in, size, MPI_BYTE, ranks);
    } else if (exchange.pattern == PATTERN_ALLREDUCE) {
        /* In words where it can, since MPI would join bytes one at a time. */
        const bool in_words = size % 8 == 0;
        MPI_Allreduce(out, in, in_words ? size / 8 : size, in_words ? MPI_UINT64_T : MPI_UINT8_T,
                      MPI_BXOR, ranks);
    } else if (task->rank == exchange.first) {
        MPI_Send(out, size, MPI_BYTE, exchange.second, 0, ranks);
        MPI_Recv(in, size, MPI_BYTE, exchange.second, 0, ranks, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(in, size, MPI_BYTE, exchange.first, 0, ranks, MPI_STATUS_IGNORE);
        MPI_Send(in, size, MPI_BYTE, exchange.first, 0, ranks);
    }
}

static void do_numbered_round(const Task *task, Exchange exchange, Messages *messages,
                              unsigned char number) {
    const int blocks = blocks_of(exchange.pattern, task->ranks);
    /* In a reduction, two ranks' numbers would cancel. */
    const bool numbers = exchange.pattern != PATTERN_ALLREDUCE || task->rank == 0;
    for (int block = 0; block < blocks; block++) {
        messages->out[(size_t)block * exchange.size] = numbers ? number : 0;
        messages->in[(size_t)block * exchange.size] = (unsigned char)~number;
    }
    do_round(task, exchange, messages);
    for (int block = 0; block < blocks; block++)
        if (messages->in[(size_t)block * exchange.size] != number)
            note_fault(messages, exchange, "did not arrive in its round");
}

/* Some rounds are always late, and programs pay for those too, so a trial gives its mean. The
 * median trial then leaves out a rare stall, such as the first connection. */
static double time_rounds(Task *task, Exchange exchange, Messages *messages) {
    const int rounds = rounds_of(exchange.size);
    double seconds[TRIALS];
    for (int trial = 0; trial < TRIALS; trial++) {
        const double start = clock_now();
        for (int round = 0; round < rounds; round++)
            do_numbered_round(task, exchange, messages, (unsigned char)(trial * rounds + round));
        seconds[trial] = clock_now() - start;
        task->seconds.mpi += seconds[trial];
    }
    return reals_median((Reals){.items = seconds, .count = TRIALS}) / rounds;
}

/* The ranks meet afterwards, so that none is timed while another still fills or verifies. */
static void untimed(void step(const Task *, Exchange, Messages *), bool takes_part, Task *task,
                    Exchange exchange, Messages *messages) {
    const double start = clock_now();
    if (takes_part)
        step(task, exchange, messages);
    MPI_Barrier(team_ranks());
    task->seconds.uncounted += clock_now() - start;
}

double exchange_time(Task *task, Exchange exchange, Messages *messages) {
    const bool is_pingpong = exchange.pattern == PATTERN_PINGPONG;
    const bool takes_part =
        !is_pingpong || task->rank == exchange.first || task->rank == exchange.second;
    untimed(prepare, takes_part, task, exchange, messages);
    double seconds = takes_part ? time_rounds(task, exchange, messages) : 0;
    /* Only the rank that starts a ping-pong sees whole round trips. */
    if (is_pingpong)
        seconds = task->rank == exchange.first ? seconds / 2 : 0;
    team_max(task, &seconds, 1);
    messages->sent += bytes_sent(exchange.pattern, exchange.size, task->ranks);
    untimed(verify, takes_part, task, exchange, messages);
    return seconds;
}
