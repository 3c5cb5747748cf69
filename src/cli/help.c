/* `help`, and the text of docs/keys.md. */
#include "cli/cli.h"

#include "base/memory.h"
#include "base/text.h"
#include "bench/keys.h"
#include "report/table.h"
#include "spec/tables.h"
#include "workloads/workload.h"

#include <strings.h>

static char *accepted_values(const Key *key) {
    if (key != key_find(common_keys, "workload"))
        return key_describe(key);
    char *names = NULL;
    for (const Workload *const *workload = workloads; *workload; workload++)
        text_append(&names, "%s%s", names ? ", " : "", (*workload)->name);
    return names;
}

static void print_keys(const Key *keys, bool markdown) {
    for (const Key *key = keys; key->name; key++) {
        AUTO_FREE char *values = accepted_values(key);
        const char *fallback = key->fallback ? key->fallback : "";
        if (markdown)
            printf("| `%s` | %s | %s | %s |\n", key->name, values, fallback, key->help);
        else
            printf("  %-17s %s\n  %-17s (%s%s%s)\n", key->name, key->help, "", values,
                   *fallback ? "; default " : "", fallback);
    }
}

static void print_section(const char *title, const char *summary, const Key *keys, const Key *more,
                          bool markdown) {
    if (markdown)
        printf("\n## %s\n\n%s%s| Key | Values | Default | Meaning |\n|---|---|---|---|\n", title,
               summary, *summary ? "\n\n" : "");
    else
        printf("%s:%s%s\n", title, *summary ? " " : "", summary);
    print_keys(keys, markdown);
    if (more)
        print_keys(more, markdown);
}

static void print_workload(const Workload *workload, bool markdown) {
    AUTO_FREE char *summary =
        workload->program ? text_format(markdown ? "Runs %s." : "%s", workload->summary)
                          : text_format(markdown ? "Computes %s; its rate is in %s." : "%s, in %s",
                                        workload->summary, workload->rate_unit);
    print_section(workload->name, summary, workload->keys, NULL, markdown);
}

static void print_reference(void) {
    puts("# Keys\n\n"
         "To look up a setting of a [job file](jobs.md), find it below, or ask the program:\n\n"
         "    clusterrun help matmul\n\n"
         "[jobs.md](jobs.md#terms) explains the terms. This page is the output of `clusterrun help "
         "--markdown`.");
    print_section("Every job", "", common_keys, job_keys, true);
    for (const Workload *const *workload = workloads; *workload; workload++)
        print_workload(*workload, true);
    print_section(BENCH_NAME, "For `clusterrun bench`, which also takes `slurm.KEY`.", bench_keys,
                  NULL, true);
    print_section("Cluster file", "", cluster_keys, NULL, true);
    print_section("The slurm section", "", slurm_keys, NULL, true);
}

static void print_overview(void) {
    json_auto_t *usage = json_array(), *options = json_array(), *kinds = json_array();
    table_heading(usage,
                  "clusterrun -n N [KEY=VALUE...] PROGRAM [ARG...]|run a program, as mpirun does");
    for (const Command *command = commands; command->name; command++) {
        table_row(usage);
        table_cell(usage, command->run == cli_run ? "clusterrun [%s] %s" : "clusterrun %s %s",
                   command->name, command->arguments);
        table_cell(usage, "%s", command->summary);
    }
    for (const Option *option = option_table; option->name; option++) {
        table_row(options);
        table_cell(options, "--%s %s", option->name, option->value ? option->value : "");
        table_cell(options, "%s", option->help);
    }
    for (const Workload *const *workload = workloads; *workload; workload++) {
        table_heading(kinds, (*workload)->name);
        table_cell(kinds, "%s", (*workload)->summary);
    }
    puts("Usage:");
    table_print(stdout, usage, "  ");
    puts("\nJOB is a job file or a workload. KEY=VALUE sets a key, and KEY=A,B,C sweeps.\n"
         "Without -n, write -- before a PROGRAM that is on the PATH.\n\nOptions:");
    table_print(stdout, options, "  ");
    puts("\nWorkloads ('clusterrun help WORKLOAD' lists their keys):");
    table_print(stdout, kinds, "  ");
    putchar('\n');
    print_section("Keys of every job", "", common_keys, job_keys, false);
    puts("\n'clusterrun help cluster' lists the keys of a cluster file and for Slurm.\n"
         "'clusterrun help bench' lists those of bench.");
}

int cli_help(const Options *options) {
    const char *topic = options->argument_count > 0 ? options->arguments[0] : NULL;
    for (const Workload *const *workload = workloads; topic && *workload; workload++) {
        if (strcasecmp(topic, (*workload)->name) == 0) {
            print_workload(*workload, false);
            puts("\n'clusterrun help' lists the keys that every job has.");
            return EXIT_OK;
        }
    }
    if (text_equal(topic, BENCH_NAME)) {
        print_section(BENCH_NAME,
                      "memory, network, Linpack and the other workloads, on one node and on all",
                      bench_keys, NULL, false);
        puts("\nIt also takes slurm.KEY=VALUE, --hosts, --cluster, --out, --detach and --json.");
        return EXIT_OK;
    }
    for (const Command *command = commands; topic && command->name; command++)
        topic = text_equal(topic, command->name) ? NULL : topic;
    if (text_equal(topic, "cluster") || text_equal(topic, "slurm")) {
        print_section("Keys of a cluster file", "", cluster_keys, NULL, false);
        print_section("\nKeys of its slurm section, or a job's", "", slurm_keys, NULL, false);
    } else if (topic) {
        AUTO_FREE char *names = accepted_values(key_find(common_keys, "workload"));
        return cli_refuse(options, "there is no help on '%s'; the workloads are %s", topic, names);
    } else if (options->markdown) {
        print_reference();
    } else {
        print_overview();
    }
    return EXIT_OK;
}
