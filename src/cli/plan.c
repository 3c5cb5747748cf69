/* `plan`: where and how a job would run. */
#include "cli/cli.h"

#include "base/number.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/check.h"
#include "launch/described.h"
#include "launch/mpirun.h"
#include "node/probe.h"
#include "plan/plan.h"
#include "plan/reserve.h"
#include "report/summary.h"
#include "runner/busy.h"
#include "slurm/request.h"

#include <stdlib.h>

static void print_plan(const Options *options, const Job *job, const Agents *agents, Runs runs) {
    FOR_EACH (run, runs)
        run->launch = run->status == STATUS_SKIPPED ? NULL : mpirun_command(agents, run);
    int at_once =
        runs_are_concurrent(runs) ? reserve_first_runs(runs, agents->nodes, agents->count) : 0;
    if (at_once > 1)
        fprintf(stderr,
                "note: on idle nodes the first %d runs start side by side, as shown; the "
                "others go wherever there is room when their turn comes\n",
                at_once);
    else if (at_once == 1)
        fprintf(stderr,
                "note: the first run leaves no room for the second beside it; ask for fewer "
                "ranks, as with ranks=1\n");
    AUTO_RESULT Result plan = result_create(job->name, agents->nodes, agents->count, runs);
    plan.status = STATUS_QUEUED;
    json_auto_t *document = options->json ? result_plan_json(&plan) : NULL;
    if (document)
        console_print_json(document);
    else
        summary_print_plan(stdout, &plan);
}

static int plan_on_agents(const Options *options, const Job *job, Agents *agents,
                          Nodes from_slurm) {
    Error error;
    int64_t gpus = 0;
    if (options->gpus &&
        (!number_parse_count(options->gpus, &gpus) || gpus < 0 || gpus > GPU_MOST_DEVICES))
        return cli_refuse(options, "--gpus must be a whole number from 0 to %d, not '%s'",
                          GPU_MOST_DEVICES, options->gpus);
    bool described = options->topology || from_slurm.count > 0;
    if (described && !described_fill_nodes(agents, options->topology, from_slurm, &error))
        return console_fail(options->json, EXIT_REFUSED, &error);
    if (!described &&
        !(agents_probe(agents, options->gpus ? SEARCH_NO_GPUS : plan_gpu_search(job), &error) &&
          launch_check(agents, &error)))
        return console_fail(options->json, agents->refused ? EXIT_REFUSED : EXIT_FAILED, &error);
    for (int i = 0; options->gpus && i < agents->count; i++)
        probe_assume_gpus(&agents->nodes[i], (int)gpus);
    Runs runs;
    int code = !described ? busy_plan(&runs, job, agents, &error)
               : plan_runs(&runs, job, agents->nodes, agents->count, &error) ? EXIT_OK
                                                                             : EXIT_REFUSED;
    if (code != EXIT_OK)
        return console_fail(options->json, code, &error);
    print_plan(options, job, agents, runs);
    return EXIT_OK;
}

/* Replaces the cluster's hosts with those that Slurm might give the job. */
static bool ask_slurm(const Options *options, const Job *job, Cluster *cluster,
                      SlurmRequest *request, Error *error) {
    if (!request_is_needed(job, cluster) || (options->topology && json_object_size(cluster->hosts)))
        return true;
    bool ok = request_open(request, job, cluster, true, error) &&
              (options->topology || request_size(request, job, error));
    request_print_warnings(request);
    json_object_clear(cluster->hosts);
    if (options->topology)
        partition_add_hosts(&request->partition, true, cluster->hosts);
    FOR_EACH (node, request->nodes)
        json_object_set_new(cluster->hosts, node->host, json_null());
    ok = ok && (json_object_size(cluster->hosts) > 0 ||
                fail(error, "Slurm has no usable node; run 'clusterrun doctor'"));
    free(cluster->source);
    cluster->source = text_copy("Slurm");
    if (ok)
        fprintf(stderr, "note: Slurm picks the nodes, and only there is it known what GPUs and "
                        "memory they have; 'clusterrun submit --print' shows the request\n");
    return ok;
}

int cli_plan(const Options *options) {
    Job job;
    Cluster cluster = {0};
    SlurmRequest request = {0};
    Error error;
    int code;
    if (!cli_read_job(options, &job, &error) ||
        !cli_find_cluster(options, &job, &cluster, &error) ||
        !ask_slurm(options, &job, &cluster, &request, &error)) {
        code = console_fail(options->json, EXIT_REFUSED, &error);
    } else {
        signals_catch();
        Agents agents = agents_create(&cluster);
        code = plan_on_agents(options, &job, &agents, request.nodes);
        agents_free(&agents);
    }
    request_free(&request);
    cluster_free(&cluster);
    job_free(&job);
    return code;
}
