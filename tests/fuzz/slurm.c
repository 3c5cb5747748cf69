/* What Slurm's commands print. The case stands for the output of each: sinfo, squeue, sbatch and
 * scontrol. None of them is run. */
#include "fuzz.h"

#include "base/process.h"
#include "base/text.h"
#include "launch/allocation.h"
#include "slurm/queue.h"

#include <stdlib.h>
#include <sys/stat.h>

static const char *printed;

/* The linker puts this in the place of process_output(). Other targets get the real one. */
__typeof__(process_output) run_command __asm__("__real_process_output");
__typeof__(process_output) print_case __asm__("__wrap_process_output");
char *print_case(const json_t *argv, const json_t *environment, const char *input, double seconds,
                 Error *error) {
    return printed ? text_copy(printed) : run_command(argv, environment, input, seconds, error);
}

static bool read_partition(void) {
    /* partition_read() first looks for sinfo. */
    const char *path = text_copy(getenv("PATH"));
    fuzz_write("sinfo", "", 0);
    chmod("sinfo", 0700);
    setenv("PATH", ".", true);
    Partition partition;
    Error error = {""};
    const bool ok = partition_read(&partition, NULL, &error);
    REQUIRE(ok ? partition.nodes.count > 0 && partition.time_limit >= 0 : *error.text);
    FOR_EACH (node, partition.nodes)
        REQUIRE(node->gpus >= 0 && partition_find(&partition, node->host));
    partition_free(&partition);
    setenv("PATH", path, true);
    text_set(&path, NULL);
    return ok;
}

static bool read_queue(void) {
    QueueEntry entry;
    Error error = {""};
    bool requeued;
    REQUIRE(queue_was_requeued(7, &requeued, &error));
    if (!queue_query(7, &entry, &error)) {
        REQUIRE(*error.text);
        return false;
    }
    const bool waits = queue_obstacle(&entry) || queue_can_never_start(7, &entry, &error);
    REQUIRE(!(waits && entry.is_over));
    return *entry.state;
}

static bool read_job_id(void) {
    Error error = {""};
    const int64_t id = queue_submit(&(SlurmRequest){0}, "", &error);
    REQUIRE(id > 0 || (id == 0 && *error.text));
    return id > 0;
}

static bool read_allocation(void) {
    json_auto_t *granted = allocation_describe();
    json_auto_t *words = allocation_srun_words(granted, "n1");
    REQUIRE(json_array_size(words) > 0);
    AUTO_RESULT Result plan = fuzz_plan_text("{workload: pi, device: cpu, ranks: 2}");
    allocation_narrow(granted, plan.nodes.items);
    REQUIRE(plan.nodes.items->cores == 1 || plan.nodes.items->cores == 2);
    return json_has(granted, "n1");
}

bool fuzz_slurm(const char *bytes, size_t size) {
    (void)size;
    printed = bytes;
    const int understood = read_partition() + read_queue() + read_job_id() + read_allocation();
    printed = NULL;
    return understood > 0;
}
