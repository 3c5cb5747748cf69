/* Whole reports. */
#pragma once

#include "report/labelled.h"
#include "report/markup.h"

/* The plots are drawn into `plot_folder`; with NULL, the page has none. */
void page_print(FILE *stream, const Markup *markup, LabelledResults results,
                const char *plot_folder);

/* For a terminal. */
void page_print_text(FILE *stream, LabelledResults results);

/* Writes report.txt, report.html, results.csv and plots/ into the folder. */
bool page_save_all(LabelledResults results, const char *folder, Error *error);

/* The same for one result, under its own name. */
bool page_save_result(const Result *result, const char *folder, Error *error);
