/* `mpirun -np 4 clusterrun JOB.yaml`, or the same with srun: the processes are the job's ranks, and
 * rank 0 does the launcher's bookkeeping. */
#include "cli/books.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/probe.h"
#include "node/topology.h"
#include "plan/plan.h"
#include "rank/execute.h"
#include "rank/heartbeat.h"
#include "rank/mpi_life.h"
#include "result/folder.h"
#include "workloads/mpi/team.h"
#include "workloads/workload.h"

#include <stdlib.h>

static long count_from(const char *variable) {
    const char *value = getenv(variable);
    return value ? strtol(value, NULL, 10) : 0;
}

/* How many copies of us were started. A batch script has SLURM_NTASKS too, but no step. */
static long copies_started(void) {
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return count_from("OMPI_COMM_WORLD_SIZE");
    if (getenv("SLURM_STEP_ID"))
        return count_from(getenv("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS");
    return count_from("PMI_SIZE");
}

static bool has_mpi_starter(void) {
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK");
}

bool joined_is_wanted(void) {
    return has_mpi_starter() || copies_started() > 1;
}

static int refuse_unconnected(const Options *options) {
    Error error;
    error_set(&error,
              "%ld copies were started that MPI does not connect, so each would be rank 0 of its "
              "own job; use 'srun --mpi=pmix' or this Open MPI's mpirun, or run clusterrun just "
              "once and let it start the ranks",
              copies_started());
    bool first =
        count_from("OMPI_COMM_WORLD_RANK") + count_from("SLURM_PROCID") + count_from("PMI_RANK") ==
        0;
    return cli_fail(first ? options : &(Options){0}, EXIT_REFUSED, &error);
}

/* Rank 0's value, on every rank. Takes `value` over. */
static json_t *from_first(Task *task, json_t *value) {
    json_auto_t *own = value;
    json_auto_t *all = team_gather_json(task, own ? own : json_null());
    return json_incref(json_array_get(all, 0));
}

/* `views` has each rank's facts about its machine, or the text of its error. */
static bool plan_job(const Options *options, const Job *job, const json_t *views, Error *error) {
    int ranks = (int)json_array_size(views);
    for (int rank = 0; rank < ranks; rank++)
        if (json_is_string(json_array_get(views, (size_t)rank)))
            return fail(error, "rank %d: %s", rank,
                        json_string_value(json_array_get(views, (size_t)rank)));
    AUTO_FREE Node *nodes = memory_zeroed((size_t)ranks, sizeof *nodes);
    for (int rank = 0; rank < ranks; rank++) {
        nodes[rank] = node_from_facts(json_array_get(views, (size_t)rank));
        json_object_del(nodes[rank].facts, "busy_with"); /* the ranks would name each other */
    }
    json_t *runs = plan_runs_for_ranks(job, nodes, ranks, error);
    bool ok = runs && books_open(options, job, nodes, ranks, runs, error);
    for (int rank = 0; rank < ranks; rank++)
        node_free(&nodes[rank]);
    return ok;
}

/* False on rank 0 if the job is refused; the others then simply get no orders. */
static bool agree_on_job(const Options *options, Task *task, Error *error) {
    Job job = {0};
    bool ok = task->rank != 0 ||
              (cli_read_job(options, &job, error) && record_check_options(options, error));
    json_auto_t *with_gpus = from_first(task, json_boolean(ok && plan_needs_gpus(&job)));
    Error problem;
    json_auto_t *view = probe_this_machine(json_is_true(with_gpus), &problem);
    view = view ? view : json_text(problem.text);
    json_auto_t *views = team_gather_json(task, view);
    ok = ok && (task->rank != 0 || plan_job(options, &job, views, error));
    job_free(&job);
    return ok;
}

/* On rank 0: begins the next run, if there is one. */
static json_t *next_orders(void) {
    const Record *record = books_begin_run();
    if (!record)
        return NULL;
    json_t *run = json_array_get(record->runs, record->current);
    const char *folder = record->run_folder;
    json_t *orders = rank_orders(run), *settings = json_object_get(orders, "settings");
    json_object_set(orders, "seats", json_object_get(run, "ranks"));
    json_set_text(orders, "folder", folder);
    if (json_has(run, "checkpoint")) {
        AUTO_FREE char *path = path_absolute(folder, json_get_text(run, "checkpoint"));
        json_set_text(orders, "checkpoint", path);
    }
    Error unused; /* whatever writes there will say so */
    folder_make(folder, &unused);
    bool in_sweep = json_array_size(record->runs) > 1;
    for (const Key *key = workload_find(json_get_text(settings, "workload"))->keys; key->name;
         key++) {
        if (key->type != KEY_OUTPUT || !json_has(settings, key->name))
            continue;
        AUTO_FREE char *path =
            result_folder_output_path(in_sweep ? folder : NULL, json_get_text(settings, key->name));
        json_set_text(settings, key->name, path);
    }
    return orders;
}

static void take_part(Task task, const json_t *orders) {
    const json_t *seat = json_array_get(json_object_get(orders, "seats"), (size_t)task.rank);
    task.folder = json_get_text(orders, "folder");
    task.checkpoint = json_get_text(orders, "checkpoint");
    Error error;
    json_auto_t *given = topology_binding();
    json_auto_t *reports = rank_execute(task, orders, seat, &error);
    if (!reports || !topology_bind(json_string_value(given), &error)) {
        error_prefix(&error, "rank %d on %s", task.rank, json_get_text(seat, "host"));
        books_abort(&error);
    }
    books_end_run(reports);
}

/* These have the same address on every Jetson, and Open MPI hangs when it tries them. */
static void avoid_duplicate_addresses(void) {
    json_auto_t *names = probe_user_mpi_settings();
    bool user_chose = getenv("OMPI_MCA_btl_tcp_if_include");
    for (size_t i = 0; i < json_array_size(names); i++)
        user_chose |= text_starts_with(json_string_value(json_array_get(names, i)), "btl_tcp_if_");
    if (!user_chose)
        setenv("OMPI_MCA_btl_tcp_if_exclude", "lo,l4tbr0,docker0", false);
}

int joined_run(const Options *options) {
    if (!has_mpi_starter())
        return refuse_unconnected(options);
    /* Open MPI 5 holds back an unfinished line, and may then put it on the other stream. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    Task task = {.publish = books_publish, .keep_shares = books_keep_shares};
    avoid_duplicate_addresses();
    rank_start_mpi(&task);
    if (copies_started() > task.ranks) {
        rank_end_mpi();
        return refuse_unconnected(options);
    }
    heartbeat_start(books_beat, books_stopping);
    Error error;
    int code =
        agree_on_job(options, &task, &error) ? EXIT_OK : cli_fail(options, EXIT_REFUSED, &error);
    for (;;) {
        json_auto_t *orders = from_first(&task, next_orders());
        if (json_is_null(orders))
            break;
        take_part(task, orders);
    }
    code = books_close(code);
    rank_end_mpi();
    return code;
}
