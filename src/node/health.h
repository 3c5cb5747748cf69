/* What is amiss with a node. */
#pragma once

#include "node/node.h"

/* A note is something that clusterrun works around by itself, or that is only worth knowing. */
#define FINDING_WORDS "note fault"
typedef enum { FINDING_NOTE = 1, FINDING_FAULT } FindingLevel;

typedef struct {
    const char *host; /* NULL for the whole cluster */
    const char *check;
    FindingLevel level;
    const char *text, *remedy;
} Finding;

typedef LIST(Finding) Findings;

extern const Schema finding_schema;

/* From a message "WHAT IS WRONG; REMEDY", like our errors. */
void finding_add(Findings *findings, const char *host, const char *check, FindingLevel level,
                 const char *format, ...) PRINTF_LIKE(5);

/* Adds what would make the node slower than it can be: offline cores, power mode, other work. */
void health_check_speed(const Node *node, Findings *findings);
