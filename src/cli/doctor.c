#include "cli/cli.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/signals.h"
#include "base/text.h"
#include "doctor/doctor.h"
#include "report/table.h"
#include "slurm/health.h"

static const char *or_dash(const char *text) {
    return text ? text : "-";
}

static void print_table(FILE *stream, json_t *table) {
    if (json_array_size(table) > 1) {
        table_print(stream, table, "  ");
        fputc('\n', stream);
    }
    json_decref(table);
}

static json_t *hardware_table(const json_t *nodes) {
    json_t *table = json_array(), *node;
    table_heading(table, "node|machine|L4T|power mode|cores|free memory|GPU|Open MPI|CUDA|kernel");
    size_t i;
    json_array_foreach (nodes, i, node) {
        const json_t *board = json_object_get(node, "board"), *gpus = json_object_get(node, "gpus");
        const json_t *versions = json_object_get(node, "versions");
        if (!versions)
            continue;
        table_row(table);
        table_cell(table, "%s", json_get_text(node, "host"));
        table_cell(table, "%s",
                   or_dash(json_has(board, "model") ? json_get_text(board, "model")
                                                    : json_get_text(node, "cpu")));
        table_cell(table, "%s", or_dash(json_get_text(board, "l4t")));
        table_cell(table, "%s", or_dash(json_get_text(board, "power_mode")));
        table_cell(table, "%d", (int)json_get_count(node, "cores"));
        table_cell(table, "%s", label_bytes(json_get_real(node, "memory_available")).text);
        if (json_array_size(gpus) > 1)
            table_cell(table, "%zu x %s", json_array_size(gpus),
                       json_get_text(json_array_get(gpus, 0), "name"));
        else
            table_cell(table, "%s", or_dash(json_get_text(json_array_get(gpus, 0), "name")));
        table_cell(table, "%s", or_dash(json_get_text(versions, "mpi")));
        table_cell(table, "%s", or_dash(json_get_text(versions, "cuda")));
        table_cell(table, "%s", or_dash(json_get_text(versions, "kernel")));
    }
    return table;
}

static json_t *checks_table(const json_t *nodes) {
    json_t *table = json_array(), *node, *outcome;
    const char *check;
    table_heading(table, "node");
    json_object_foreach (json_object_get(json_array_get(nodes, 0), "checks"), check, outcome)
        table_cell(table, "%s", check);
    size_t i;
    json_array_foreach (nodes, i, node) {
        table_row(table);
        table_cell(table, "%s", json_get_text(node, "host"));
        json_object_foreach (json_object_get(node, "checks"), check, outcome) {
            const char *word = json_string_value(outcome);
            table_cell(table, "%s", text_equal(word, "fault") ? "FAULT" : or_dash(word));
        }
    }
    return table;
}

static json_t *links_table(const json_t *links) {
    json_t *table = json_array(), *link;
    table_heading(table, "link|latency|bandwidth");
    size_t i;
    json_array_foreach (links, i, link) {
        if (!json_has(link, "latency"))
            continue;
        table_row(table);
        table_cell(table, "%s to %s", json_get_text(link, "from"), json_get_text(link, "to"));
        table_cell(table, "%s", label_seconds(json_get_real(link, "latency")).text);
        table_cell(table, "%.0f Mbit/s", json_get_real(link, "bytes_per_second") * 8e-6);
    }
    return table;
}

static int print_findings(FILE *stream, const json_t *findings, const char *level,
                          const char *title) {
    int count = 0;
    size_t i;
    json_t *finding;
    json_array_foreach (findings, i, finding) {
        if (!json_says(finding, "level", level))
            continue;
        const char *host = json_get_text(finding, "host");
        print_safely(stream, "%s: %s%s%s\n", title, host ? host : "", host ? ": " : "",
                     json_get_text(finding, "text"));
        if (json_has(finding, "remedy"))
            print_safely(stream, "  remedy: %s\n", json_get_text(finding, "remedy"));
        count++;
    }
    if (count > 0)
        fputc('\n', stream);
    return count;
}

static void print_report(FILE *stream, const json_t *report, const Cluster *cluster) {
    const json_t *nodes = json_object_get(report, "nodes"),
                 *findings = json_object_get(report, "findings");
    print_safely(stream, "clusterrun %s, checking %s%s\n\n", CLUSTERRUN_VERSION,
                 cluster->source ? "the nodes of " : "this machine",
                 cluster->source ? cluster->source : "");
    print_table(stream, hardware_table(nodes));
    print_table(stream, checks_table(nodes));
    print_table(stream, links_table(json_object_get(report, "links")));
    print_findings(stream, findings, "note", "note");
    int faults = print_findings(stream, findings, "fault", "FAULT");
    if (faults)
        fprintf(stream, "%d fault%s.\n", faults, text_plural(faults));
    else
        fputs("No faults.\n", stream);
}

static int examine(const Options *options, Cluster *cluster) {
    Error error;
    if (json_object_size(cluster->hosts) == 0) {
        const char *partition =
            json_get_text(json_object_get(cluster->settings, "slurm"), "partition");
        json_auto_t *hosts = slurm_hosts(partition, &error);
        if (!hosts)
            return cli_fail(options, EXIT_WRONG, &error);
        json_object_update(cluster->hosts, hosts);
    }
    signals_catch();
    json_auto_t *report = doctor_examine(cluster);
    if (!signals_none_caught(&error))
        return cli_fail(options, EXIT_FAILED, &error);
    print_report(cli_text_stream(options), report, cluster);
    if (options->json)
        cli_print_json(report);
    return json_says(report, "status", "ok") ? EXIT_OK : EXIT_WRONG;
}

int cli_doctor(const Options *options) {
    Cluster cluster = {0};
    Error error;
    bool ok = options->argument_count == 0
                  ? cli_find_cluster(options, NULL, &cluster, &error)
                  : fail(&error, "doctor takes no arguments; name nodes with --hosts or --cluster");
    int code = ok ? examine(options, &cluster) : cli_fail(options, EXIT_REFUSED, &error);
    cluster_free(&cluster);
    return code;
}
