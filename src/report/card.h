/* A bench's result on one screen: for a terminal, a page, or a forum. */
#pragma once

#include "bench/parts.h"
#include "report/markup.h"
#include "result/result.h"

#define CARD_FILE "card.md"

void card_print_text(FILE *stream, const Result *result);

/* Without a title, for the middle of a page. */
void card_print(FILE *stream, const Markup *markup, const Result *result);

/* The run of this part on one node, or on several; NULL if there is none. */
const Run *card_find_run(const Result *result, const BenchPart *part, Device device,
                         bool on_several);

/* Three digits, or a whole number; "-" for NAN. */
Label card_number(double value);
