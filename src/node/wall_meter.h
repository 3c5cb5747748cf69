/* The cluster file's `power_command`: a program that prints the watts at the wall, and ends. */
#pragma once

#include "node/trace.h"

#include "base/error.h"
#include "base/json.h"

typedef struct {
    const json_t *words;
    const char *folder; /* where it runs */
} PowerCommand;

/* The least unbroken timed work that a meter's readings can speak for. */
#define WALL_LEAST_SECONDS 1.0

/* What the meter showed during a run's timed work. */
typedef struct {
    double watts; /* NAN for a run that is too short, or where `fault` cost the figure */
    int readings; /* that it is the mean of */
    Error fault;  /* the last one; empty if there was none */
} WallPower;

/* From text such as "12.5", "12,5 W" or "850 mW". */
bool wall_meter_parse(const char *printed, double *watts, Error *error);

/* Runs the command once. Nothing that it started outlives this. */
bool wall_meter_read(PowerCommand command, double *watts, Error *error);

typedef struct WallMeter WallMeter;

/* Reads it about once a second, in a thread. NULL for a command without words. */
WallMeter *wall_meter_start(PowerCommand command);

/* Adds timed work, by this machine's clock_now(). */
void wall_meter_add_stretch(WallMeter *meter, Stretch stretch);

/* Stops it at once, and frees it. */
WallPower wall_meter_finish(WallMeter *meter);
