#include "report/console.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/signals.h"
#include "report/table.h"

#include <stdlib.h>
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
    while (ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0 && clock_now() < deadline &&
           !signals_older_than(SIGNAL_TOOLS_BY))
        clock_sleep(0.001);
    return stdout;
}

FILE *console_text_stream(bool json) {
    return json ? stderr : stdout_after_stderr();
}

void console_print_json(const json_t *document) {
    AUTO_FREE char *text = result_text(document);
    fputs(text, stdout_after_stderr());
}

void console_print_result(const Result *result) {
    json_auto_t *document = result_json(result);
    console_print_json(document);
}

static Error last_failure;

const char *console_last_failure(void) {
    return *last_failure.text ? last_failure.text : NULL;
}

int console_fail(bool json, int code, const Error *error) {
    last_failure = *error;
    print_safely(stderr, "clusterrun: %s\n", error->text);
    if (json) {
        AUTO_RESULT Result result =
            result_of_failure(signals_caught() ? STATUS_INTERRUPTED : STATUS_FAILED, error->text);
        console_print_result(&result);
    }
    return signals_caught() ? EXIT_SIGNAL + signals_caught() : code;
}
