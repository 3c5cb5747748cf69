/* Planning for nodes that a test machine cannot be: several GPUs, with and without MPS. */
#include "unit.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "plan/plan.h"
#include "result/result.h"
#include "workloads/nbody/body_table.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#define AUTO_RUN __attribute__((cleanup(run_free)))

/* One core, and a GPU for each letter of `uuids`. */
static Node view(const char *cpus, MpsState mps, const char *uuids) {
    Node node = node_create("node");
    text_set(&node.cpus, cpus);
    node.mps = mps;
    node.cores = 1;
    LIST_ADD(node.topology, (Core){.cpus = cpus_from_text(cpus)});
    for (; *uuids; uuids++)
        node_add_described_gpu(&node)->info.uuid[0] = *uuids;
    return node;
}

/* The only run of jobs/pi.yaml for these two ranks; the views are freed. */
static Run plan_for(Node a, Node b) {
    Job job;
    Runs runs;
    Error error;
    assert_true(plan_read_job(&job, "jobs/pi.yaml", NULL, 0, &error));
    Node views[] = {a, b};
    assert_true(plan_runs_for_ranks(&runs, &job, views, 2, &error));
    assert_int_equal(runs.count, 1);
    Run run = runs.items[0];
    free(runs.items);
    job_free(&job);
    node_free(&a);
    node_free(&b);
    return run;
}

TEST(ranks_that_see_different_devices_as_0_do_not_share) {
    AUTO_RUN Run run = plan_for(view("0", MPS_RUNNING, "A"), view("1", MPS_RUNNING, "B"));
    assert_int_equal(run_gpu_count(&run), 2);
    assert_int_equal(run.settings.sharing, SHARING_UNSET);
}

TEST(ranks_bound_apart_still_spread_over_the_gpus) {
    AUTO_RUN Run run = plan_for(view("0", MPS_ABSENT, "AB"), view("1", MPS_ABSENT, "AB"));
    assert_int_equal(run_gpu_count(&run), 2);
}

TEST(ranks_that_others_started_use_only_a_running_server) {
    AUTO_RUN Run served = plan_for(view("0", MPS_RUNNING, "A"), view("1", MPS_RUNNING, "A"));
    assert_int_equal(served.settings.sharing, SHARING_MPS);
    AUTO_RUN Run unserved = plan_for(view("0", MPS_INSTALLED, "A"), view("1", MPS_INSTALLED, "A"));
    assert_int_equal(unserved.settings.sharing, SHARING_TIMESLICE);
    assert_int_equal(json_array_size(unserved.warnings), 1);
}

TEST(one_wrong_rank_makes_the_run_wrong_and_the_largest_exit_code_wins) {
    Run run = plan_for(view("0", MPS_ABSENT, "A"), view("1", MPS_ABSENT, "B"));
    RankReport reports[] = {{.samples = {(double[]){1}, 1, 1}}, {.wrong = "off"}};
    run_complete(&run, (RankReports){reports, 2, 2});
    assert_int_equal(run.verified, NO);
    assert_string_equal(run.reason, "rank 1 on node: off");
    AUTO_RESULT Result result = {0};
    LIST_ADD(result.runs, (Run){.status = STATUS_SKIPPED});
    LIST_ADD(result.runs, run);
    assert_int_equal(result_conclude(&result, 0), EXIT_WRONG);
    result.runs.items[0].status = STATUS_FAILED;
    assert_int_equal(result_conclude(&result, 0), EXIT_FAILED);
}

/* How often planning this job `rounds` times opens the folder `in` or a file in it. */
static int opens_to_plan(const char *text, int run_count, int rounds) {
    Job job;
    Error error;
    assert_true(file_write("job.yaml", text, strlen(text), &error));
    int watch = inotify_init1(IN_NONBLOCK), opens = 0;
    /* With the closings between them, no two openings are merged into one event. */
    assert_true(inotify_add_watch(watch, "in", IN_OPEN | IN_CLOSE) >= 0);
    assert_true(plan_read_job(&job, "job.yaml", NULL, 0, &error));
    Node node = view("0", MPS_ABSENT, "");
    for (int round = 0; round < rounds; round++) {
        Runs runs;
        if (!plan_runs(&runs, &job, &node, 1, &error))
            fail_msg("%s", error.text);
        assert_int_equal(runs.count, run_count);
        LIST_FREE(run_schema, runs);
    }
    char events[4096];
    for (ssize_t size; (size = read(watch, events, sizeof events)) > 0;)
        for (char *at = events; at < events + size;) {
            struct inotify_event event;
            memcpy(&event, at, sizeof event);
            opens += (event.mask & IN_OPEN) != 0;
            at += sizeof event + event.len;
        }
    close(watch);
    node_free(&node);
    job_free(&job);
    return opens;
}

TEST(more_runs_do_not_open_their_inputs_more_often) {
    static const char *const jobs[] = {
        "workload: nbody\nsoftening: [0, 1]\ninput: [in/a.txt, in/a.npy]",
        "workload: matmul\nprecision: [single, double]\na: [in/b.npy, in/c.npy]\nb: in/b.npy",
        "workload: eigen\nprecision: [single, double]\ninput: [in/b.npy, in/c.npy]",
        "workload: command\ncommand: [x]\nvars: {n: [1, 2, 3, 4]}\nfiles: [in, in/a.txt]",
    };
    char folder[] = "/tmp/plan_test.XXXXXX";
    AUTO_FREE char *before = path_absolute(NULL, ".");
    Error error;
    assert_true(mkdtemp(folder) && chdir(folder) == 0 && folder_make("in", &error));
    assert_true(body_table_write("in/a.txt", &(Body){.mass = 1}, 1, NULL, &error));
    assert_true(body_table_write("in/a.npy", &(Body){.mass = 1}, 1, NULL, &error));
    assert_true(body_table_write("in/b.npy", (Body[7]){{.mass = 1}}, 7, NULL, &error));
    assert_true(file_copy("in/b.npy", "in/c.npy", &error));
    for (size_t i = 0; i < LENGTH(jobs); i++) {
        AUTO_FREE char *longer = text_format("repeat: [1, 2, 3]\n%s", jobs[i]);
        int opens = opens_to_plan(jobs[i], 4, 1);
        assert_in_range(opens, 1, 6);
        assert_int_equal(opens_to_plan(longer, 12, 2), opens); /* `submit` plans several times */
    }
    assert_int_equal(chdir(before), 0);
    folder_remove(folder);
}

TEST(a_signal_ends_planning) {
    Job job;
    Runs runs;
    Error error;
    Node node = view("0", MPS_ABSENT, "");
    assert_true(plan_read_job(&job, "jobs/pi.yaml", NULL, 0, &error));
    signals_note(SIGTERM);
    bool planned = plan_runs(&runs, &job, &node, 1, &error) ||
                   plan_runs_for_ranks(&runs, &job, &node, 1, &error);
    assert_true(!planned && strstr(error.text, "stopped by signal"));
    node_free(&node);
    job_free(&job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_see_different_devices_as_0_do_not_share),
        cmocka_unit_test(ranks_bound_apart_still_spread_over_the_gpus),
        cmocka_unit_test(ranks_that_others_started_use_only_a_running_server),
        cmocka_unit_test(one_wrong_rank_makes_the_run_wrong_and_the_largest_exit_code_wins),
        cmocka_unit_test(more_runs_do_not_open_their_inputs_more_often),
        cmocka_unit_test(a_signal_ends_planning), /* last, as it stays caught */
    };
    return cmocka_run_group_tests_name("plan", tests, NULL, NULL);
}
