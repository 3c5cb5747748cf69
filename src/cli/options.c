/* The tables of commands and options, and the parser of the command line. */
#include "cli/cli.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "plan/plan.h"

#include <getopt.h>
#include <stddef.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const Command commands[] = {
    {"run", "JOB [KEY=VALUE...]", "run the job, check the answer, save the result",
     " json out resume cluster hosts tag detach ", cli_run, TAKES_JOB, false},
    {"plan", "JOB [KEY=VALUE...]", "show placement, memory need and launch line; run nothing",
     " json cluster hosts topology gpus ", cli_plan, TAKES_JOB, false},
    {"bench", "[KEY=VALUE...]", "memory, network, Linpack and more, on one page",
     " json out cluster hosts detach ", cli_bench, TAKES_NAMES, true},
    {"submit", "JOB [KEY=VALUE...]", "hand the job to Slurm",
     " json out resume cluster hosts print wait ", cli_submit, TAKES_JOB, false},
    {"fetch", "DIR", "say how a detached or submitted job stands; bring its files",
     " json wait cluster hosts ", cli_fetch, TAKES_NAMES, false},
    {"cancel", "DIR", "stop a detached or submitted job", " json ", cli_cancel, TAKES_NAMES, true},
    {"list", "[DIR]", "the results under DIR, a line each", " json ", cli_list, TAKES_NAMES, true},
    {"status", "", "every node's load, heat, power and jobs", " json cluster hosts watch ",
     cli_status, TAKES_NAMES, true},
    {"exec", "WORD...", "one command on every node", " json cluster hosts ", cli_exec,
     TAKES_PROGRAM, true},
    {"init", "HOST...", "write your cluster file", " json cluster ", cli_init, TAKES_NAMES, false},
    {"doctor", "", "check every node; say what is wrong and how to mend it", " json cluster hosts ",
     cli_doctor, TAKES_NAMES, false},
    {"report", "RESULT...", "show results again, laid over one another", " json out format ",
     cli_report, TAKES_NAMES, false},
    {"compare", "OLD NEW", "faster, slower or within noise, run by run", " json threshold ",
     cli_compare, TAKES_NAMES, false},
    {"help", "[WORKLOAD]", "list the keys of a job file, or of a workload", " markdown ", cli_help,
     TAKES_NAMES, false},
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
    OPTION(tag, NULL, "start each line of a program's output with HOST RANK:"),
    OPTION(detach, NULL, "let the job go on without the terminal"),
    OPTION(watch, NULL, "with status: keep it fresh, until Ctrl-C"),
    OPTION(print, NULL, "with submit: only show the batch script"),
    OPTION(wait, NULL, "with submit or fetch: follow the job, and return its exit code"),
    OPTION(topology, "T", "plan for a machine given as hwloc XML or a synthetic string"),
    OPTION(gpus, "N", "plan for N GPUs with no PCI address, as on a Jetson"),
    OPTION(format, "F", "for report: table, csv, markdown, html or latex"),
    OPTION(threshold, "PERCENT", "for compare: the slowdown that is let pass; by default 5%"),
    OPTION(markdown, NULL, "with help: print the reference of all keys as Markdown"),
    OPTION(help, NULL, "show this help"),
    OPTION(version, NULL, "show the version"),
    {0},
};

enum { PLAIN_WORD = 1, FIRST_CODE = 256 }; /* from getopt_long() */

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

bool options_allow(const Command *command, const Option *option) {
    AUTO_FREE char *word = text_format(" %s ", option->name);
    return strstr(command->options, word) != NULL;
}

const Command *options_find_command(const char *name, int most_edits) {
    for (int edits = 0; edits <= most_edits; edits++)
        for (const Command *command = commands; command->name; command++)
            if (text_distance(name, command->name) == edits)
                return command;
    return NULL;
}

typedef struct {
    Options *options;
    const Command *command; /* NULL unless one was named */
    bool after_dashes;
} Parser;

static bool is_command(const Parser *parser, const char *word) {
    const Command *command = options_find_command(word, 0);
    return command && !parser->options->has_words && !parser->options->ranks &&
           (!command->yields_to_job || (!parser->after_dashes && !plan_is_job_file(word)));
}

/* What was a job file before programs could be named is one still, even if it has mistakes. */
static bool is_program(const Parser *parser, const char *word) {
    struct stat status;
    if (parser->options->ranks) {
        AUTO_FREE char *on_path = path_search(word);
        return !workload_find(word) || on_path || cli_is_program_file(word);
    }
    if (text_ends_with(word, ".yaml") || text_ends_with(word, ".yml") || plan_is_job_file(word))
        return false;
    if (!parser->after_dashes)
        return !workload_find(word) && cli_is_program_file(word);
    AUTO_FREE char *on_path = strchr(word, '/') ? NULL : path_search(word);
    return on_path || stat(word, &status) != 0 || cli_is_program_file(word);
}

/* A word that is no option. If it starts a program, the rest are that program's. */
static void take_word(Parser *parser, char **word) {
    Options *options = parser->options;
    bool wants_job = (!parser->command || parser->command->words == TAKES_JOB) &&
                     !options->job_file && !options->workload;
    if (is_command(parser, *word)) {
        parser->command = options_find_command(*word, 0);
    } else if (parser->command && parser->command->words == TAKES_PROGRAM) {
        options->program = word;
    } else if (!wants_job || (strchr(*word, '=') && access(*word, F_OK) != 0)) {
        options->arguments[options->argument_count++] = *word;
    } else if (is_program(parser, *word)) {
        options->program = word;
        options->program_is_file = !options->ranks && !parser->after_dashes;
    } else if (workload_find(*word) && !plan_is_job_file(*word)) {
        options->workload = *word;
    } else {
        options->job_file = *word;
    }
    options->has_words = true;
}

static bool take_ranks(Options *options, char **argv, Error *error) {
    bool is_np = text_equal(argv[optind - 1], "-np");
    options->ranks = !is_np ? optarg : argv[optind] ? argv[optind++] : NULL;
    return options->ranks || fail(error, "-np needs a value");
}

/* After a mistake it reads on, since --json says how that is to be reported. */
static bool read_words(Parser *parser, int argc, char **argv, Error *error) {
    Options *options = parser->options;
    struct option table[LENGTH(option_table) + 2] = {{0}}, *row = table;
    for (int i = 0; option_table[i].name; i++) {
        const Option *option = &option_table[i];
        *row++ = (struct option){
            .name = option->name, .has_arg = option->value != NULL, .val = FIRST_CODE + i};
        if (text_equal(option->name, "wait")) { /* these meant it before there was --watch */
            *row++ = (struct option){.name = "w", .val = FIRST_CODE + i};
            *row++ = (struct option){.name = "wa", .val = FIRST_CODE + i};
        }
    }
    bool ok = true;
    for (int code;
         !options->program && (code = getopt_long(argc, argv, "-:hn:", table, NULL)) != -1;) {
        char letter[] = {'-', (char)optopt, '\0'};
        if (code == PLAIN_WORD)
            take_word(parser, &argv[optind - 1]);
        else if (code == 'h')
            options->help = "";
        else if (code >= FIRST_CODE)
            *slot(options, &option_table[code - FIRST_CODE]) = optarg ? optarg : "";
        else if (ok && code == 'n')
            ok = take_ranks(options, argv, error);
        else if (ok)
            ok = refuse_option(optopt && optopt < FIRST_CODE ? letter : argv[optind - 1],
                               code == ':', error);
    }
    parser->after_dashes = true;
    for (int i = optind; i < argc && !options->program; i++)
        take_word(parser, &argv[i]);
    return ok;
}

const Command *options_parse(int argc, char **argv, Options *options, Error *error) {
    Parser parser = {.options = options};
    options->typed = argv;
    options->arguments = memory_zeroed((size_t)argc, sizeof *options->arguments);
    if (!read_words(&parser, argc, argv, error))
        return NULL;
    if (options->help) {
        options->argument_count = 0;
        return options_find_command("help", 0);
    }
    const Command *command = parser.command ? parser.command : options_find_command("run", 0);
    if (text_equal(options->resume, "")) { /* its files would be looked for in the root folder */
        error_set(error, "--resume needs a value");
        return NULL;
    }
    if (options->ranks && command->words != TAKES_JOB) {
        error_set(error, "-n is not an option of '%s'; see 'clusterrun help'", command->name);
        return NULL;
    }
    for (const Option *option = option_table; option->name && !options->version; option++) {
        if (*slot(options, option) && !options_allow(command, option)) {
            error_set(error, "--%s is not an option of '%s'; see 'clusterrun help'", option->name,
                      command->name);
            return NULL;
        }
    }
    return command;
}
