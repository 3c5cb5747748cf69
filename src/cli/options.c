#include "cli/cli.h"

#include "base/memory.h"
#include "base/text.h"

#include <getopt.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

const Command commands[] = {
    {"run", "JOB.yaml [KEY=VALUE...]", "run the job, check the answer, save the result",
     " json out resume cluster hosts ", cli_run},
    {"plan", "JOB.yaml [KEY=VALUE...]", "show placement, memory need and launch line; run nothing",
     " json cluster hosts topology gpus ", cli_plan},
    {"submit", "JOB.yaml [KEY=VALUE...]", "hand the job to Slurm",
     " json out resume cluster hosts print wait ", cli_submit},
    {"fetch", "DIR", "bring home a submitted job's result, and files left on nodes",
     " json wait cluster hosts ", cli_fetch},
    {"init", "HOST...", "write your cluster file", " json cluster ", cli_init},
    {"doctor", "", "check every node; say what is wrong and how to mend it", " json cluster hosts ",
     cli_doctor},
    {"report", "RESULT...", "show results again, laid over one another", " json out format ",
     cli_report},
    {"compare", "OLD NEW", "faster, slower or within noise, run by run", " json threshold ",
     cli_compare},
    {"help", "[WORKLOAD]", "list the keys of a job file, or of a workload", " markdown ", cli_help},
    {0},
};

#define OPTION(name, value, help)                                                                  \
    { #name, value, help, offsetof(Options, name) }

const Option option_table[] = {
    OPTION(json, NULL, "print one JSON document; all else goes to standard error"),
    OPTION(out, "DIR", "the result folder, which must be empty; by default results/NAME-TIME"),
    OPTION(resume, "DIR", "go on with an interrupted result folder"),
    OPTION(cluster, "FILE", "run on the nodes of a cluster file or Open MPI hostfile"),
    OPTION(hosts, "A,B", "run on these nodes"),
    OPTION(print, NULL, "with submit: only show the batch script"),
    OPTION(wait, NULL, "with submit or fetch: follow the job, and return its exit code"),
    OPTION(topology, "T", "plan for a machine given as hwloc XML or a synthetic string"),
    OPTION(gpus, "N", "plan for N GPUs with no PCI address, as on a Jetson"),
    OPTION(format, "F", "for report: table, csv, markdown or html"),
    OPTION(threshold, "PERCENT", "for compare: the slowdown that is let pass; by default 5%"),
    OPTION(markdown, NULL, "with help: print the reference of all keys as Markdown"),
    OPTION(help, NULL, "show this help"),
    OPTION(version, NULL, "show the version"),
    {0},
};

enum { FIRST_CODE = 256 };

static const char **slot(Options *options, const Option *option) {
    return (const char **)((char *)options + option->offset);
}

static bool refuse_option(const char *typed, bool lacks_value, Error *error) {
    if (lacks_value)
        return fail(error, "%s needs a value", typed);
    AUTO_FREE char *name = text_copy(typed + strspn(typed, "-"));
    name[strcspn(name, "=")] = '\0';
    for (const Option *option = option_table; option->name; option++)
        if (strlen(name) > 2 && text_distance(name, option->name) <= 1 + (strlen(name) > 5))
            return fail(error, "unknown option %s; did you mean --%s?", typed, option->name);
    return fail(error,
                "unknown option %s; a job's keys are set as KEY=VALUE, and 'clusterrun help' "
                "lists the options",
                typed);
}

static bool read_options(int argc, char **argv, Options *options, Error *error) {
    struct option table[LENGTH(option_table)] = {{0}};
    for (int i = 0; option_table[i].name; i++)
        table[i] = (struct option){.name = option_table[i].name,
                                   .has_arg = option_table[i].value != NULL,
                                   .val = FIRST_CODE + i};
    bool ok = true;
    for (int code; (code = getopt_long(argc, argv, ":h", table, NULL)) != -1;) {
        char letter[] = {'-', (char)optopt, '\0'};
        if (code == 'h')
            options->help = "";
        else if (code >= FIRST_CODE)
            *slot(options, &option_table[code - FIRST_CODE]) = optarg ? optarg : "";
        else if (ok)
            ok = refuse_option(optopt && optopt < FIRST_CODE ? letter : argv[optind - 1],
                               code == ':', error);
    }
    options->arguments = argv + optind;
    options->argument_count = argc - optind;
    return ok;
}

static const Command *find_command(const char *name, int most_edits) {
    for (int edits = 0; edits <= most_edits; edits++)
        for (const Command *command = commands; command->name; command++)
            if (text_distance(name, command->name) == edits)
                return command;
    return NULL;
}

const Command *options_parse(int argc, char **argv, Options *options, Error *error) {
    if (!read_options(argc, argv, options, error))
        return NULL;
    const char *first = options->argument_count > 0 ? options->arguments[0] : "";
    const Command *command = find_command(first, 0), *near = find_command(first, 2);
    if (command) {
        options->arguments++;
        options->argument_count--;
    } else if (near && access(first, F_OK) != 0 && !strpbrk(first, "./=")) {
        error_set(error, "'%s' is neither a command nor a file; did you mean '%s'?", first,
                  near->name);
        return NULL;
    }
    if (options->help) {
        options->argument_count = 0;
        return find_command("help", 0);
    }
    command = command ? command : find_command("run", 0);
    for (const Option *option = option_table; option->name && !options->version; option++) {
        AUTO_FREE char *word = text_format(" %s ", option->name);
        if (*slot(options, option) && !strstr(command->options, word)) {
            error_set(error, "--%s is not an option of '%s'; see 'clusterrun help'", option->name,
                      command->name);
            return NULL;
        }
    }
    return command;
}
