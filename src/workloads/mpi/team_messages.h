/* Messages between ranks that travel while the caller goes on computing. MPI moves them only while
 * it is called, so the caller polls. Unlike team.h, this adds nothing to task->seconds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct TeamMessages TeamMessages;

/* The bytes, fewer than 2 GiB, must stay in place until the message is complete. */
typedef struct {
    int peer, tag;
    bool is_remote; /* the peer is on another node */
    void *bytes;
    size_t size;
} TeamMessage;

/* For at most `most` messages between two moments at which all are complete. */
TeamMessages *team_messages_create(int most);
void team_messages_destroy(TeamMessages *messages);

/* `missing` is above 0 until a poll finds that all of the message has arrived. */
void team_messages_receive(TeamMessages *messages, TeamMessage message, int *missing);

/* Messages to other nodes leave one after another, in the order of these calls. */
void team_messages_send(TeamMessages *messages, TeamMessage message);

/* Does not wait. True if a message has arrived. */
bool team_messages_poll(TeamMessages *messages);

/* As of the last poll. */
bool team_messages_are_complete(const TeamMessages *messages);
