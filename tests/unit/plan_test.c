/* Planning for nodes that a test machine cannot be: several GPUs, with and without MPS. */
#include "unit.h"

#include "base/text.h"
#include "plan/plan.h"
#include "result/result.h"

#include <stdlib.h>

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_see_different_devices_as_0_do_not_share),
        cmocka_unit_test(ranks_bound_apart_still_spread_over_the_gpus),
        cmocka_unit_test(ranks_that_others_started_use_only_a_running_server),
        cmocka_unit_test(one_wrong_rank_makes_the_run_wrong_and_the_largest_exit_code_wins),
    };
    return cmocka_run_group_tests_name("plan", tests, NULL, NULL);
}
