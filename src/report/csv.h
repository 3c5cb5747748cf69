/* Results for a spreadsheet: a row for each run, with every digit, and empty cells for null. */
#pragma once

#include "report/labelled.h"

#include <stdio.h>

void csv_print(FILE *stream, LabelledResults results);

/* A row for each point of each series. Its first two columns are those of the run's row. */
void csv_print_series(FILE *stream, LabelledResults results);
bool csv_has_series(LabelledResults results);
