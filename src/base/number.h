/* Numbers as people type and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A whole number, exactly: 1000000, 1e6, 2.5e3, 1_000_000 or 2^20. Beyond int64_t it saturates,
 * so that the caller's range check is what refuses it. */
bool number_parse_count(const char *text, int64_t *count);

/* A finite decimal number. */
bool number_parse_real(const char *text, double *real);

/* Either of those, or NAN. `text` may be NULL. */
double number_in_text(const char *text);

/* 90s, 10m, 1h30m, 2d, 500ms, "2 hours" or 1:30:00. A number with no unit is not one. */
bool number_parse_duration(const char *text, double *seconds);

/* Returned by value, so that printf("%s", label_bytes(n).text) needs no buffer. */
typedef struct {
    char text[48];
} Label;

Label label_seconds(double seconds); /* 12.3 ms, 4.56 s, 2m05s */
Label label_bytes(double bytes);     /* 1.5 GiB */
Label label_number(double value);    /* 4096, 1e9, 0.001: the shortest form that reads back */
Label label_rate(double value);      /* 5.23e9: three digits */
