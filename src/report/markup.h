/* The parts of a page, in HTML or in Markdown. Whatever text they are given stays text. */
#pragma once

#include "base/json.h"
#include "report/gnuplot.h"

#include <stdio.h>

typedef struct {
    void (*begin)(FILE *stream, const char *title);
    void (*heading)(FILE *stream, int level, const char *text);
    void (*paragraph)(FILE *stream, const char *text);
    /* See table.h. The first row has the titles. */
    void (*table)(FILE *stream, const json_t *table);
    /* They have all been drawn. */
    void (*plots)(FILE *stream, Plots plots);
    const char *end;
} Markup;

extern const Markup markup_html, markup_markdown;
