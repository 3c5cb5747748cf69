/* Temperatures, clocks and signs of throttling, from sysfs. */
#pragma once

typedef enum { THROTTLED_BY_HEAT = 1, THROTTLED_BY_POWER = 2 } Throttling;

/* NAN for what is not known. */
typedef struct {
    float cpu_celsius, gpu_celsius;
    float cpu_mhz, gpu_mhz;
    float slows_at_celsius; /* where the chip begins to lower its clocks; 0 if not known */
    double over_current;    /* events: in one reading since boot, and in a summary during it */
    unsigned throttling;    /* Throttling flags */
} Heat;

typedef struct HeatFiles HeatFiles;

/* `cpu` is the one whose clock is read. */
HeatFiles *heat_open(int cpu);
void heat_close(HeatFiles *files);

Heat heat_read(const HeatFiles *files);
