/* A command's output. With --json, standard output is the document alone. */
#pragma once

#include "result/result.h"

#include <stdio.h>

/* Where text for people goes. */
FILE *console_text_stream(bool json);

void console_print_json(const json_t *document);
void console_print_result(const Result *result);

/* Prints the error and, with --json, a document that says it. Returns the exit code: `code`, unless
 * a signal came. */
int console_fail(bool json, int code, const Error *error);

/* The text that console_fail() last printed, or NULL. */
const char *console_last_failure(void);
