/* What the commands have in common. */
#include "cli/cli.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "plan/plan.h"
#include "report/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static const double MPIRUN_READS_WITHIN = 5; /* seconds */

/* When a read by Open MPI 5's mpirun ends in the middle of a line, it puts that piece on whichever
 * stream it reads next. So only one of them may have anything waiting. */
static FILE *stdout_after_stderr(void) {
    struct stat kind;
    if (!getenv("OMPI_COMM_WORLD_SIZE") || fstat(STDERR_FILENO, &kind) || !S_ISFIFO(kind.st_mode))
        return stdout;
    double deadline = clock_now() + MPIRUN_READS_WITHIN;
    int unread = 0;
    while (ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0 && clock_now() < deadline)
        clock_sleep(0.001);
    return stdout;
}

FILE *cli_text_stream(const Options *options) {
    return options->json ? stderr : stdout_after_stderr();
}

void cli_print_json(const json_t *document) {
    AUTO_FREE char *text = result_text(document);
    fputs(text, stdout_after_stderr());
}

static Error last_failure;

const char *cli_last_failure(void) {
    return *last_failure.text ? last_failure.text : NULL;
}

int cli_fail(const Options *options, int code, const Error *error) {
    last_failure = *error;
    print_safely(stderr, "clusterrun: %s\n", error->text);
    if (options->json) {
        json_auto_t *document =
            json_pack("{si ss ss so s[] s[]}", "format", RESULT_FORMAT, "version",
                      CLUSTERRUN_VERSION, "status", signals_caught() ? "interrupted" : "failed",
                      "error", json_text(error->text), "nodes", "runs");
        cli_print_json(document);
    }
    return signals_caught() ? EXIT_SIGNAL + signals_caught() : code;
}

bool cli_read_job(const Options *options, Job *job, Error *error) {
    *job = (Job){0};
    const char *first = options->argument_count > 0 ? options->arguments[0] : NULL;
    bool named = first && (!strchr(first, '=') || access(first, F_OK) == 0);
    if (!named && !options->resume)
        return fail(error,
                    "no job file is given; try 'clusterrun jobs/pi.yaml' or 'clusterrun help'");
    AUTO_FREE char *path = named ? text_copy(first) : text_format("%s/job.yaml", options->resume);
    return plan_read_job(job, path, options->arguments + named, options->argument_count - named,
                         error);
}

bool cli_find_cluster(const Options *options, const Job *job, Cluster *cluster, Error *error) {
    ClusterChoice choice = {options->cluster, options->hosts, job ? job->cluster : NULL};
    return cluster_find(cluster, choice, error);
}
