/* One value a line: as a count, a real, a duration, a template and a wall meter's reading, as each
 * key's value, and as a word of `bench`. */
#include "fuzz.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "bench/keys.h"
#include "node/wall_meter.h"
#include "spec/tables.h"
#include "spec/template.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool read_number(const char *text) {
    int64_t count, count_again;
    double real, again, seconds;
    bool is_count = number_parse_count(text, &count), is_real = number_parse_real(text, &real);
    if (is_count) {
        AUTO_FREE char *plain = text_format("%lld", (long long)count);
        REQUIRE(number_parse_count(plain, &count_again) && count_again == count);
    }
    if (is_real)
        REQUIRE(number_parse_real(label_number(real).text, &again) && again == real);
    if (is_count && is_real)
        REQUIRE(llabs(count) == INT64_MAX ? fabs(real) > 9e18 : (double)count == real);
    if (!number_parse_duration(text, &seconds))
        return is_count || is_real;
    REQUIRE(!is_count && !is_real && isfinite(seconds) && seconds >= 0);
    return true;
}

static bool read_template(const char *text) {
    json_auto_t *values = json_pack("{ss ss}", "a", "{b}", "b", "");
    Error error = {""};
    AUTO_FREE char *filled = template_fill(text, values, &error);
    REQUIRE(filled ? strpbrk(text, "{}") || text_equal(filled, text) : *error.text);
    AUTO_FREE char *quoted = template_quote(text), *back = template_fill(quoted, values, &error);
    REQUIRE(text_equal(back, text));
    return filled && !text_equal(filled, text);
}

static bool read_watts(const char *text) {
    Error error = {""};
    double watts;
    bool ok = wall_meter_parse(text, &watts, &error);
    REQUIRE(ok ? watts > 0 && watts <= 1e6 : text_starts_with(error.text, "it printed"));
    for (const char *c = error.text; *c; c++)
        REQUIRE(*c >= ' ' && *c <= '~');
    return ok;
}

static bool read_bench_word(char *word) {
    Job job;
    Error error = {""};
    bool ok = bench_read_keys(&job, &word, 1, &error);
    REQUIRE(ok ? job.bench && job.runs.count == 1 : *error.text);
    job_free(&job);
    return ok;
}

static void read_as_keys(const Key *table, const char *text) {
    for (const Key *key = table; key->name; key++) {
        Error error = {""};
        json_auto_t *value = key_parse(key, text, NULL, &error);
        REQUIRE(value || text_starts_with(error.text, key->name));
        if (json_is_number(value))
            REQUIRE(json_number_value(value) >= key->least &&
                    json_number_value(value) <= key->most);
    }
}

bool fuzz_value(const char *bytes, size_t size) {
    (void)size;
    AUTO_FREE char *copy = text_copy(bytes);
    bool any = false;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        bool is_number = read_number(line), is_template = read_template(line);
        bool is_watts = read_watts(line), is_for_bench = read_bench_word(line);
        any = any || is_number || is_template || is_watts || is_for_bench;
        read_as_keys(slurm_keys, line);
        read_as_keys(common_keys, line);
    }
    return any;
}
