/* The table of each result, for a paper. It needs no package. */
#pragma once

#include "report/labelled.h"

#include <stdio.h>

void latex_print(FILE *stream, LabelledResults results);
