#include "cli/cli.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/submit.h"
#include "launch/check.h"
#include "launch/mpirun.h"
#include "node/probe.h"
#include "node/topology.h"
#include "plan/plan.h"
#include "report/summary.h"

#include <stdlib.h>

/* No node is contacted. Each is the --topology, if there is one, or else as `from_slurm` has it. */
static bool describe_nodes(Agents *agents, const char *topology, const json_t *from_slurm,
                           Error *error) {
    json_auto_t *machine = json_object();
    if (topology && !topology_from_description(topology, machine, error))
        return fail_within(error, "--topology");
    AUTO_FREE char *program = path_of_self();
    for (int i = 0; i < agents->count; i++) {
        Connection *agent = &agents->connections[i];
        json_auto_t *facts = json_pack("{ss si}", "host", agent->host, "slots", agent->slots);
        json_object_update(facts, topology ? machine : json_array_get(from_slurm, (size_t)i));
        agents->nodes[i] = node_from_facts(facts);
        agent->address = text_copy(agent->host);
        agent->hello = json_pack("{so}", "program", json_text(program));
    }
    return true;
}

static void imagine_gpus(Agents *agents, int count) {
    for (Node *node = agents->nodes; node < agents->nodes + agents->count; node++) {
        json_auto_t *facts = json_incref(node->facts);
        probe_imagine_gpus(facts, count);
        node_free(node);
        *node = node_from_facts(facts);
    }
}

static void print_plan(const Options *options, const Job *job, const Agents *agents, json_t *runs) {
    static const char *const measured[] = {
        "verified", "answer",     "seconds", "phases", "rate",    "speedup",     "efficiency",
        "energy",   "checkpoint", "work",    "study",  "sensors", "check_remark"};
    size_t i;
    json_t *run;
    json_array_foreach (runs, i, run) {
        for (size_t field = 0; field < LENGTH(measured); field++)
            json_object_del(run, measured[field]);
        json_object_set_new(run, "launch",
                            json_has(run, "reason") ? json_null() : mpirun_command(agents, run));
    }
    json_auto_t *plan = result_create(job->name, agents->nodes, agents->count, runs);
    json_set_text(plan, "status", "queued");
    if (options->json)
        cli_print_json(plan);
    else
        summary_print_plan(stdout, plan);
}

static int plan_on_agents(const Options *options, const Job *job, Agents *agents,
                          const json_t *from_slurm) {
    Error error;
    int64_t gpus = 0;
    if (options->gpus &&
        (!number_parse_count(options->gpus, &gpus) || gpus < 0 || gpus > GPU_MOST_DEVICES)) {
        error_set(&error, "--gpus must be a whole number from 0 to %d, not '%s'", GPU_MOST_DEVICES,
                  options->gpus);
        return cli_fail(options, EXIT_REFUSED, &error);
    }
    bool described = options->topology || from_slurm;
    if (described && !describe_nodes(agents, options->topology, from_slurm, &error))
        return cli_fail(options, EXIT_REFUSED, &error);
    if (!described && !(agents_probe(agents, !options->gpus && plan_needs_gpus(job), &error) &&
                        launch_check(agents, &error)))
        return cli_fail(options, agents->refused ? EXIT_REFUSED : EXIT_FAILED, &error);
    if (options->gpus)
        imagine_gpus(agents, (int)gpus);
    json_t *runs = plan_runs(job, agents->nodes, agents->count, &error);
    if (!runs)
        return cli_fail(options, EXIT_REFUSED, &error);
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
    submit_print_warnings(request);
    json_object_clear(cluster->hosts);
    size_t i;
    json_t *node;
    json_array_foreach (options->topology ? request->nodes : request->facts, i, node)
        if (!json_is_false(json_object_get(node, "usable")))
            json_object_set_new(cluster->hosts, json_get_text(node, "host"), json_null());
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
        code = cli_fail(options, EXIT_REFUSED, &error);
    } else {
        signals_catch();
        Agents agents = agents_create(&cluster);
        code = plan_on_agents(options, &job, &agents, request.facts);
        agents_free(&agents);
    }
    request_free(&request);
    cluster_free(&cluster);
    job_free(&job);
    return code;
}
