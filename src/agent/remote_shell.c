/* The program in its role as mpirun's remote shell. */
#include "agent/agent.h"

#include "base/local_socket.h"
#include "base/memory.h"
#include "base/text.h"
#include "protocol/events.h"
#include "result/result.h"

#include <stdio.h>

int agent_remote_shell_main(const char *socket, const char *address, char *const *command,
                            int words) {
    Error error;
    int fd = local_socket_connect(socket, &error);
    if (fd < 0) {
        fprintf(stderr, "clusterrun: %s\n", error.text);
        return EXIT_FAILED;
    }
    AUTO_FREE char *line = text_copy("");
    for (int i = 0; i < words; i++)
        text_append(&line, "%s ", command[i]); /* as ssh joins them */
    Channel *agent = channel_open(fd, fd);
    event_send(agent, EVENT(EVENT_RSH, .address = address, .command = line));
    channel_drain(agent, SILENCE_SECONDS);
    channel_close(agent);
    return EXIT_OK;
}
