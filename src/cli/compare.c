/* `compare`: two results, run by run. */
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
    AUTO_RESULT Result old = {0}, new = {0};
    if (options->argument_count != 2)
        return cli_refuse(options, "compare takes two results: clusterrun compare OLD NEW");
    if (!read_threshold(options->threshold, &threshold, &error) ||
        !result_load(&old, options->arguments[0], &error) ||
        !result_load(&new, options->arguments[1], &error))
        return console_fail(options->json, EXIT_REFUSED, &error);
    Comparison comparison = comparison_make(&old, &new, threshold);
    comparison_print(console_text_stream(options->json), &comparison);
    json_auto_t *document = options->json ? schema_save(&comparison_schema, &comparison) : NULL;
    if (document)
        console_print_json(document);
    ComparisonStatus status = comparison.status;
    schema_free(&comparison_schema, &comparison);
    return status == COMPARISON_OK      ? EXIT_OK
           : status == COMPARISON_WORSE ? EXIT_WRONG
                                        : EXIT_REFUSED;
}
