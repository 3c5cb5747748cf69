/* `exec`: one command on every node. */
#include "cli/cli.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/exec.h"
#include "report/table.h"

#include <string.h>

/* One word is a line for the shell, as pdsh takes it. Several are passed as they are. */
static json_t *make_argv(char *const *words, Error *error) {
    json_auto_t *argv = words[1] ? json_array() : json_pack("[ss]", "/bin/sh", "-c");
    for (; *words; words++) {
        if (json_array_append_new(argv, json_string(*words)) != 0) {
            error_set(error, "a word of the command is not UTF-8 text: %s", *words);
            return NULL;
        }
    }
    return json_incref(argv);
}

static void name_slow_nodes(Outcomes outcomes) {
    AUTO_FREE char *hosts = NULL;
    FOR_EACH (outcome, outcomes)
        if (!outcome_is_over(outcome))
            text_append(&hosts, "%s%s", hosts ? "," : "", outcome->host);
    print_safely(stderr, "Still running on %s; Ctrl-C ends it, and shows the output so far\n",
                 hosts);
}

static bool are_alike(const Outcome *a, const Outcome *b) {
    return a->exit == b->exit && json_equal(a->output, b->output) &&
           (a->error == b->error || text_equal(a->error, b->error));
}

static void print_group(FILE *stream, const char *hosts, const Outcome *outcome) {
    print_safely(stream, "== %s%s\n", hosts,
                 json_array_size(outcome->output) ? "" : " (no output)");
    for (size_t i = 0; i < json_array_size(outcome->output); i++)
        print_safely(stream, "%s\n", json_string_value(json_array_get(outcome->output, i)));
}

/* Nodes with the same outcome are shown once. Failures come last, where they are seen. */
static void print_folded(FILE *stream, Outcomes outcomes) {
    AUTO_FREE bool *is_shown = memory_zeroed((size_t)outcomes.count, sizeof *is_shown);
    AUTO_FREE char *failures = text_copy("");
    for (int i = 0; i < outcomes.count; i++) {
        const Outcome *outcome = &outcomes.items[i];
        if (is_shown[i])
            continue;
        AUTO_FREE char *hosts = text_copy(outcome->host);
        for (int j = i + 1; j < outcomes.count; j++) {
            if (!are_alike(outcome, &outcomes.items[j]))
                continue;
            text_append(&hosts, ",%s", outcomes.items[j].host);
            is_shown[j] = true;
        }
        if (!outcome->error || json_array_size(outcome->output) > 0)
            print_group(stream, hosts, outcome);
        if (outcome->error)
            text_append(&failures, "clusterrun: %s: %s\n", hosts, outcome->error);
        else if (outcome->exit != 0)
            text_append(&failures, "clusterrun: %s: exit code %d\n", hosts, outcome->exit);
    }
    fflush(stream);
    print_safely(stderr, "%s", failures);
}

static int run_everywhere(const Options *options, const Cluster *cluster, json_t *argv) {
    signals_catch();
    Agents agents = agents_create(cluster);
    Error unused; /* each node's outcome has its own */
    agents_probe(&agents, SEARCH_NO_GPUS, &unused);
    Outcomes outcomes = exec_everywhere(&agents, argv, name_slow_nodes);
    print_folded(console_text_stream(options->json), outcomes);
    json_auto_t *nodes = json_array();
    bool ok = true;
    FOR_EACH (outcome, outcomes) {
        json_array_append_new(nodes, schema_save(&outcome_schema, outcome));
        ok = ok && outcome->exit == 0;
    }
    json_auto_t *document = json_pack("{ss sO}", "status",
                                      signals_caught() ? "interrupted"
                                      : ok             ? "ok"
                                                       : "failed",
                                      "nodes", nodes);
    if (options->json)
        console_print_json(document);
    LIST_FREE(outcome_schema, outcomes);
    agents_free(&agents);
    return ok ? EXIT_OK : EXIT_FAILED;
}

int cli_exec(const Options *options) {
    if (!options->program)
        return cli_refuse(options, "exec needs a command, as in: clusterrun exec uptime");
    Error error;
    json_auto_t *argv = make_argv(options->program, &error);
    if (!argv)
        return console_fail(options->json, EXIT_REFUSED, &error);
    Cluster cluster;
    int code = cli_find_hosts(options, EXIT_FAILED, &cluster);
    if (code == EXIT_OK)
        code = run_everywhere(options, &cluster, argv);
    cluster_free(&cluster);
    return code;
}
