/* The command line, and one function for each command. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "report/console.h"
#include "spec/cluster.h"
#include "spec/job.h"

#include <stdio.h>

/* An option that was not given is NULL; one that takes no value is "" when it was. */
typedef struct {
    const char *json, *out, *resume, *cluster, *hosts, *topology, *gpus, *markdown;
    const char *format, *threshold;
    const char *print, *wait, *tag, *detach, *watch;
    const char *help, *version;
    const char *ranks; /* -n */
    char **arguments;  /* the other words; for a job, its overrides */
    int argument_count;

    /* What to run: at most one of these. */
    const char *job_file, *workload;
    char **program;       /* with its arguments, up to a NULL */
    bool program_is_file; /* in the current folder, whatever the PATH has */
    bool for_queue;       /* a program is to be a batch job, which takes its files along */

    bool is_batch;  /* we are what a batch script runs */
    bool has_words; /* any that is no option */
    char **typed;   /* all of argv */
} Options;

#define REPORT_FORMATS "table csv markdown html latex"

typedef enum { TAKES_NAMES, TAKES_JOB, TAKES_PROGRAM } CommandWords;

typedef struct {
    const char *name, *arguments, *summary;
    const char *options;                /* those that it takes, each with a space on both sides */
    int (*run)(const Options *options); /* returns the exit code */
    CommandWords words;
    bool yields_to_job; /* it was added after job files could have its name */
} Command;

typedef struct {
    const char *name, *value, *help;
    size_t offset; /* in Options */
} Option;

/* Both end with a row that has no name. */
extern const Command commands[];
extern const Option option_table[];

/* Fills in `options` even on a failure, as far as it can. The caller frees its `arguments`. */
const Command *options_parse(int argc, char **argv, Options *options, Error *error);

bool options_allow(const Command *command, const Option *option);

/* NULL if none is within so many edits. */
const Command *options_find_command(const char *name, int most_edits);

int cli_run(const Options *options);
int cli_bench(const Options *options);
int cli_plan(const Options *options);
int cli_init(const Options *options);
int cli_doctor(const Options *options);
int cli_report(const Options *options);
int cli_compare(const Options *options);
int cli_submit(const Options *options);
int cli_fetch(const Options *options);
int cli_cancel(const Options *options);
int cli_exec(const Options *options);
int cli_status(const Options *options);
int cli_list(const Options *options);
int cli_help(const Options *options);

/* For bash: prints what the last word of a command line could become, a line each. */
int cli_complete(int count, char **words);

/* `run`, for a job that has been read and needs no queue. */
int cli_run_job(const Options *options, const Job *job, const Cluster *cluster);

/* The checks on --out and --resume that need not wait for the nodes. */
bool cli_check_folder_options(const Options *options, Error *error);

/* Whether it is a plain file that starts as an ELF file does, or with #!. */
bool cli_is_program_file(const char *path);

/* From a job file, a workload or a program, with the overrides; with --resume, from none. */
bool cli_read_job(const Options *options, Job *job, Error *error);

/* Runs the job's builds. A signal ends them, with all that they have started. Reports a failure,
 * and returns the exit code. */
int cli_build(const Options *options, const Job *job);

/* `job` may be NULL. */
bool cli_find_cluster(const Options *options, const Job *job, Cluster *cluster, Error *error);

/* For a command with no job. Asks Slurm for the nodes, if the cluster file leaves them to it.
 * Reports a failure and returns the exit code; free the cluster in any case. */
int cli_find_hosts(const Options *options, int code_if_slurm_fails, Cluster *cluster);

/* Reports bad input, and returns its exit code. */
int cli_refuse(const Options *options, const char *format, ...) PRINTF_LIKE(2);
