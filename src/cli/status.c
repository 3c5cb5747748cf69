/* `status`: every node's load, heat, power and jobs. */
#include "cli/cli.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/agents.h"
#include "report/table.h"

#include <stdlib.h>
#include <unistd.h>

enum { ANSWER_SECONDS = 15, REFRESH_SECONDS = 2 };

typedef LIST(NodeStatus) Statuses;

static Statuses ask_all(Agents *agents) {
    FOR_EACH_AGENT (agent, agents)
        connection_ask(agent, REQUEST(DO_STATUS), ANSWER_SECONDS);
    agents_wait(agents, NULL, 0);
    Statuses all = {0};
    for (int i = 0; i < agents->count; i++) {
        const Connection *agent = &agents->connections[i];
        NodeStatus status;
        if (agent->fault || !agent->replied) {
            schema_init(&node_status_schema, &status);
            text_set(&status.error, agent->why.text);
        } else {
            schema_copy(&node_status_schema, &status, &agent->reply.status);
            status.cores = agents->nodes[i].cores;
        }
        text_set(&status.host, agent->host);
        LIST_ADD(all, status);
    }
    return all;
}

static void add_number(json_t *table, double value, int decimals, const char *unit) {
    if (isnan(value))
        table_cell(table, "-");
    else
        table_cell(table, "%.*f%s", decimals, value, unit);
}

static void add_row(json_t *table, const NodeStatus *status) {
    table_row(table);
    table_cell(table, "%s", status->host);
    if (status->error) {
        table_cell(table, "unreachable: %s", status->error);
        return;
    }
    table_cell(table, "%.2f/%d", status->load, status->cores);
    table_cell(table, "%.1f/%.1f GiB", fmax(status->memory - status->memory_available, 0) / 0x1p30,
               status->memory / 0x1p30);
    add_number(table, 100 * status->gpu_use, 0, "%");
    add_number(table, fmax(status->cpu_celsius, status->gpu_celsius), 0, " C");
    add_number(table, status->watts, 1, " W");
    table_cell(table, "%s", status->power_mode ? status->power_mode : "-");
    AUTO_FREE char *jobs = NULL;
    FOR_EACH (job, status->jobs)
        text_append(&jobs, "%s%s: %.40s (CPUs %s%s)", jobs ? ", " : "", job->user, job->name,
                    job->cpus, json_array_size(job->gpus) ? ", GPU" : "");
    table_cell(table, "%s", jobs ? jobs : "-");
}

static void print_table(const Options *options, Statuses all) {
    json_auto_t *table = json_array();
    table_heading(table, "host|load|memory|GPU|temperature|power|mode|jobs");
    FOR_EACH (status, all)
        add_row(table, status);
    bool redraws = options->watch && isatty(STDOUT_FILENO) && !text_equal(getenv("TERM"), "dumb");
    if (redraws)
        fputs("\033[H\033[J", stdout);
    table_print(stdout, table, "");
    if (options->watch && !redraws)
        putchar('\n');
}

static void print_json(const Options *options, Statuses all) {
    json_auto_t *document = json_object();
    FOR_EACH (status, all)
        json_array_append_new(json_list_under(document, "nodes"),
                              schema_save(&node_status_schema, status));
    if (options->watch) {
        json_dumpf(document, stdout, JSON_COMPACT);
        putchar('\n');
    } else {
        console_print_json(document);
    }
}

static int show(const Options *options, Agents *agents) {
    Error error; /* a node's own is in its row */
    agents_probe(agents, SEARCH_NO_GPUS, &error);
    for (bool has_shown = false;; has_shown = true) {
        Statuses all = ask_all(agents);
        bool is_whole = signals_none_caught(&error);
        if (is_whole)
            (options->json ? print_json : print_table)(options, all);
        LIST_FREE(node_status_schema, all);
        if (!is_whole && !has_shown)
            return console_fail(options->json, EXIT_FAILED, &error);
        if (!is_whole || !options->watch || fflush(stdout) != 0)
            return EXIT_OK;
        for (double end = clock_now() + REFRESH_SECONDS; clock_now() < end && !signals_caught();)
            agents_pump(agents);
    }
}

int cli_status(const Options *options) {
    if (options->argument_count > 0)
        return cli_refuse(options,
                          "status takes no arguments; name nodes with --hosts or "
                          "--cluster, and ask how a job stands with 'clusterrun fetch DIR'");
    Cluster cluster;
    int code = cli_find_hosts(options, EXIT_FAILED, &cluster);
    if (code == EXIT_OK) {
        signals_catch();
        Agents agents = agents_create(&cluster);
        code = show(options, &agents);
        agents_free(&agents);
    }
    cluster_free(&cluster);
    return code;
}
