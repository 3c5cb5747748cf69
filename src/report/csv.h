/* Results for a spreadsheet: a row for each run, with every digit, and empty cells for null. */
#pragma once

#include "report/labelled.h"

#include <stdio.h>

void csv_print(FILE *stream, LabelledResults results);
