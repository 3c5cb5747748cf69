#include "cli/cli.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "report/comparison.h"

#include <string.h>

static bool read_threshold(const char *typed, double *fraction, Error *error) {
    AUTO_FREE char *number = text_copy(typed ? typed : "5%");
    bool has_sign = text_ends_with(number, "%");
    number[strlen(number) - has_sign] = '\0';
    double percent;
    if (!number_parse_real(text_trim(number), &percent) || percent < 0)
        return fail(error, "--threshold must be a percentage such as 5%%, not '%s'", typed);
    if (!has_sign && percent > 0 && percent < 1)
        return fail(error, "--threshold %s could mean %g%% or %g%%; write one of those", typed,
                    percent, 100 * percent);
    *fraction = percent / 100;
    return true;
}

int cli_compare(const Options *options) {
    Error error;
    double threshold;
    json_auto_t *old = NULL, *new = NULL;
    if (options->argument_count != 2) {
        error_set(&error, "compare takes two results: clusterrun compare OLD NEW");
        return cli_fail(options, EXIT_REFUSED, &error);
    }
    if (!read_threshold(options->threshold, &threshold, &error) ||
        !(old = result_load(options->arguments[0], &error)) ||
        !(new = result_load(options->arguments[1], &error)))
        return cli_fail(options, EXIT_REFUSED, &error);
    json_auto_t *comparison = comparison_make(old, new, threshold);
    comparison_print(cli_text_stream(options), comparison);
    if (options->json)
        cli_print_json(comparison);
    return json_says(comparison, "status", "ok")      ? EXIT_OK
           : json_says(comparison, "status", "worse") ? EXIT_WRONG
                                                      : EXIT_REFUSED;
}
