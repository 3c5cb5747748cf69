/* What `doctor` found. */
#pragma once

#include "node/health.h"

typedef struct {
    Node node;      /* only its host, if it could not be described */
    json_t *checks; /* name -> "ok", "note", "fault", or null for one that was not made there */
} CheckedNode;

typedef struct {
    const char *from, *to;
    double latency, bytes_per_second; /* NAN if it could not be measured */
} Link;

typedef struct {
    const char *network;
    LIST(CheckedNode) nodes; /* in the cluster's order */
    Findings findings;
    LIST(Link) links;
} DoctorReport;

/* `node` is NULL if it could not be described. */
void doctor_add_node(DoctorReport *report, const char *host, const Node *node);

/* Notes that a check was made on a node. */
void doctor_note_check(DoctorReport *report, const char *host, const char *check);

/* Gives all nodes the same checks, each with its worst finding. */
void doctor_conclude(DoctorReport *report);

int doctor_count_faults(const DoctorReport *report);
json_t *doctor_report_json(const DoctorReport *report);
void doctor_report_free(DoctorReport *report);
