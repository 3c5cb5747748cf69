/* A job under the user's own mpirun or srun: the processes that were started are its ranks. */
#include "runner/runner.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/probe.h"
#include "node/topology.h"
#include "plan/plan.h"
#include "rank/execute.h"
#include "rank/heartbeat.h"
#include "rank/mpi_init.h"
#include "report/console.h"
#include "report/table.h"
#include "workloads/mpi/team.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* Open only on rank 0. The heartbeat's thread may have to close it while the main one computes. */
static Record record;
static bool is_open;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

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

/* Under `srun -N3 --pty bash` the step has three tasks, but we were typed once, into the one with
 * the terminal. Steps started from there inherit SLURM_PTY_PORT, but have no terminal. */
static bool is_in_srun_shell(void) {
    long task = count_from("SLURM_TASK_PID");
    if (!getenv("SLURM_PTY_PORT") || getenv("OMPI_COMM_WORLD_SIZE") || task == getpid())
        return false;
    AUTO_FREE char *link = text_format("/proc/%ld/fd/0", task), *input = realpath(link, NULL);
    return text_starts_with(input, "/dev/pts/");
}

bool runner_is_under_mpirun(void) {
    if (is_in_srun_shell())
        return false;
    return has_mpi_starter() || copies_started() > 1;
}

static int refuse_unconnected(bool json) {
    Error error;
    error_set(&error,
              "%ld copies were started that MPI does not connect, so each would be rank 0 of its "
              "own job; use 'srun --mpi=pmix' or this Open MPI's mpirun, or run clusterrun just "
              "once and let it start the ranks",
              copies_started());
    bool first =
        count_from("OMPI_COMM_WORLD_RANK") + count_from("SLURM_PROCID") + count_from("PMI_RANK") ==
        0;
    return console_fail(first && json, EXIT_REFUSED, &error);
}

/* With the lock held. An active run ends with this status. Returns the exit code. */
static int close_record(Status status, const char *reason) {
    if (record.open.active.run) {
        run_end(record.open.active.run, status, reason);
        record_end(&record.open);
    }
    is_open = false;
    int code = record_close(&record);
    fflush(stdout);
    return code;
}

static void on_heartbeat(double fraction) {
    pthread_mutex_lock(&lock);
    const Run *run = record.open.active.run;
    if (run && clock_now() > record.open.began + run->settings.timeout) {
        /* The ranks cannot be started again, so this ends the rest of a sweep too. */
        Error reason;
        error_set(&reason, "the timeout of %s passed", label_seconds(run->settings.timeout).text);
        _exit(close_record(STATUS_FAILED, reason.text));
    }
    if (run)
        record.open.active.on_progress(&record.open, fraction);
    pthread_mutex_unlock(&lock);
}

/* It keeps the lock, since the process is about to exit. */
static void on_signal(int signal) {
    Error reason;
    error_set(&reason,
              "stopped by signal %d (which is also how mpirun and srun end a job when another rank "
              "fails)",
              signal);
    pthread_mutex_lock(&lock);
    if (is_open)
        close_record(STATUS_INTERRUPTED, reason.text);
}

static void publish(Task *task, const char *name, bool is_checkpoint) {
    (void)task;
    pthread_mutex_lock(&lock);
    if (is_checkpoint && record.open.active.run)
        active_run_keep_checkpoint(&record.open.active, name);
    pthread_mutex_unlock(&lock);
}

static void keep_shares(Task *task, Reals shares) {
    (void)task;
    pthread_mutex_lock(&lock);
    if (record.open.active.run)
        active_run_keep_shares(&record.open.active, shares.items);
    pthread_mutex_unlock(&lock);
}

/* Rank 0's value, on every rank. Takes `value` over. */
static json_t *from_first(Task *task, json_t *value) {
    json_auto_t *own = value, *all = team_gather_json(task, own);
    return json_incref(json_array_get(all, 0));
}

/* `views` has each rank's node, or the text of its error. */
static bool open_record(RecordOptions options, const Job *job, const json_t *views, Error *error) {
    Nodes nodes = {0};
    bool ok = true;
    for (int rank = 0; ok && rank < (int)json_array_size(views); rank++) {
        const json_t *view = json_array_get(views, rank);
        Node node = {0};
        ok = json_is_string(view) ? fail(error, "rank %d: %s", rank, json_string_value(view))
                                  : schema_load(&node_schema, &node, view, error);
        json_decref(node.busy_with); /* it would list the other ranks */
        node.busy_with = NULL;
        LIST_ADD(nodes, node);
    }
    Runs runs;
    ok = ok && plan_runs_for_ranks(&runs, job, nodes.items, nodes.count, error);
    pthread_mutex_lock(&lock);
    ok = is_open = ok && record_open(&record, options, job, nodes.items, nodes.count, runs, error);
    pthread_mutex_unlock(&lock);
    LIST_FREE(node_schema, nodes);
    return ok;
}

static json_t *gather_views(Task *task, GpuSearch search) {
    json_auto_t *wanted = from_first(task, json_integer(search));
    Node node = {0};
    Error error;
    json_auto_t *view = probe_this_machine(&node, (GpuSearch)json_integer_value(wanted), &error)
                            ? schema_save(&node_schema, &node)
                            : json_text(error.text);
    node_free(&node);
    return team_gather_json(task, view);
}

/* Null if there is no more to do, and on all ranks but 0. */
static json_t *begin_run(void) {
    json_t *json = json_null();
    pthread_mutex_lock(&lock);
    if (is_open && record_begin_next(&record)) {
        Error unused; /* whatever writes there will say so */
        folder_make(record.open.active.folder, &unused);
        Orders orders = active_run_orders(&record.open.active, NULL);
        json = schema_save(&orders_schema, &orders);
        orders_free(&orders);
    }
    pthread_mutex_unlock(&lock);
    return json;
}

static void end_run(RankReports reports) {
    pthread_mutex_lock(&lock);
    Run *run = record.open.active.run;
    if (run) {
        run_complete(run, reports);
        if (run->settings.concurrent)
            run_note(run, "concurrent does not apply, since clusterrun did not start the ranks");
        if (run_gpu_count(run) > 0 || record.result.nodes.items[0].board.model)
            run_note(run, "no energy figure, since sensors are read only when clusterrun starts "
                          "the ranks itself");
        record_end(&record.open);
    }
    pthread_mutex_unlock(&lock);
}

static void do_run(Task task, const json_t *json) {
    Orders orders;
    RankReports reports = {0};
    Error error;
    AUTO_FREE char *binding = topology_binding();
    if (!schema_load(&orders_schema, &orders, json, &error) ||
        !rank_execute(task, &orders, &reports, &error) || !topology_bind(binding, &error)) {
        error_prefix(&error, "rank %d on %s", task.rank, machine_name());
        pthread_mutex_lock(&lock);
        if (is_open)
            close_record(STATUS_FAILED, error.text);
        else
            print_safely(stderr, "clusterrun: %s\n", error.text);
        rank_abort_mpi(EXIT_FAILED);
    }
    end_run(reports);
    LIST_FREE(run_report_schema, reports);
    orders_free(&orders);
}

/* These have the same address on every Jetson, and Open MPI hangs when it tries them. */
static void avoid_duplicate_addresses(void) {
    MpiSettings settings = probe_mpi_settings();
    bool user_chose = false;
    FOR_EACH (setting, settings)
        user_chose |= text_starts_with(setting->name, "btl_tcp_if_");
    LIST_FREE(mpi_setting_schema, settings);
    if (!user_chose)
        setenv("OMPI_MCA_btl_tcp_if_exclude", "lo,l4tbr0,docker0", false);
}

int runner_under_mpirun(RecordOptions options,
                        bool (*read_job)(const void *context, Job *job, Error *error),
                        const void *context) {
    if (!has_mpi_starter())
        return refuse_unconnected(options.json);
    /* Open MPI 5 holds back an unfinished line, and may then put it on the other stream. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    Task task = {.publish = publish, .keep_shares = keep_shares};
    avoid_duplicate_addresses();
    rank_start_mpi(&task);
    if (copies_started() > task.ranks) {
        rank_end_mpi();
        return refuse_unconnected(options.json);
    }
    heartbeat_start(on_heartbeat, on_signal);
    Error error;
    Job job = {0};
    bool ok = task.rank != 0 || read_job(context, &job, &error);
    json_auto_t *views = gather_views(&task, ok ? plan_gpu_search(&job) : SEARCH_NO_GPUS);
    /* If rank 0 refuses the job, the others simply get no orders. */
    ok = ok && (task.rank != 0 || open_record(options, &job, views, &error));
    int code = ok ? EXIT_OK : console_fail(options.json, EXIT_REFUSED, &error);
    for (;;) {
        json_auto_t *orders = from_first(&task, begin_run());
        if (json_is_null(orders))
            break;
        do_run(task, orders);
    }
    pthread_mutex_lock(&lock);
    code = is_open ? close_record(STATUS_FAILED, NULL) : code;
    pthread_mutex_unlock(&lock);
    job_free(&job); /* the record borrows from it */
    rank_end_mpi();
    return code;
}
