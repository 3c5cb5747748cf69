/* One program is launcher, node agent and rank, so one file is all that a node needs. */
#include "agent/agent.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/submit.h"
#include "node/gpus.h"
#include "protocol/events.h"
#include "rank/managed.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Given one of these variables, OpenMP's runtime binds the process to a single core as it loads,
 * and that core is all we would find. This runs earlier still, and renames them. */
static void hide_openmp_binding(int argc, char **argv, char **environment) {
    (void)argc, (void)argv;
    for (char **entry = environment; *entry; entry++)
        if (text_starts_with(*entry, "OMP_PROC_BIND=") || text_starts_with(*entry, "OMP_PLACES=") ||
            text_starts_with(*entry, "GOMP_CPU_AFFINITY="))
            **entry = '_';
}
__attribute__((section(".preinit_array"),
               used)) static void (*const before_libraries)(int, char **,
                                                            char **) = hide_openmp_binding;

static int run_command(int argc, char **argv) {
    Options options = {0};
    Error error;
    const Command *command = options_parse(argc, argv, &options, &error);
    AUTO_FREE char **arguments __attribute__((unused)) = options.arguments;
    if (!command)
        return console_fail(options.json, EXIT_REFUSED, &error);
    if (options.version) {
        const char *cuda = gpu_driver(GPU_CUDA)->version();
        printf("clusterrun %s (%s%s)\n", CLUSTERRUN_VERSION, cuda ? "CUDA " : "without CUDA",
               cuda ? cuda : "");
        return EXIT_OK;
    }
    return command->run(&options);
}

int main(int argc, char **argv) {
    /* If we were started with a standard stream closed, no pipe of ours may take its number. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    const char *role = argc > 1 ? argv[1] : "", *agent = getenv(AGENT_VARIABLE);
    if (text_equal(role, "_agent") || text_equal(role, SUBAGENT_ROLE))
        return agent_main(argv[2], text_equal(role, SUBAGENT_ROLE));
    if (text_equal(role, "_complete"))
        return cli_complete(argc - 2, argv + 2);
    if (text_equal(role, "_batch"))
        return batch_main();
    if (text_equal(role, GPUS_OPENCL_ROLE))
        return gpus_opencl_main();
    if (agent && text_equal(role, "_rank"))
        return managed_rank_main(agent);
    int host = *role == '-' ? 2 : 1; /* launch/mca.c may give the remote shell an option */
    if (agent && argc > host + 1 && text_equal(path_name(argv[0]), REMOTE_SHELL_NAME))
        return agent_remote_shell_main(agent, argv[host], argv + host + 1, argc - host - 1);

    signals_enforce();
    int code = run_command(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        fprintf(stderr, "clusterrun: cannot write the output: %s\n", strerror(errno));
        code = code > EXIT_FAILED ? code : EXIT_FAILED;
    }
    return signals_caught() ? EXIT_SIGNAL + signals_caught() : code;
}
