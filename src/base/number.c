#include "base/number.h"

#include "base/length.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NUMBER = 128 };

/* Drops underscores that stand between digits. */
static bool without_separators(const char *text, char digits[LONGEST_NUMBER]) {
    size_t length = 0;
    for (const char *c = text; *c; c++) {
        if (*c == '_' && c > text && isdigit((unsigned char)c[-1]) && isdigit((unsigned char)c[1]))
            continue;
        if (length + 1 == LONGEST_NUMBER)
            return false;
        digits[length++] = *c;
    }
    digits[length] = '\0';
    return length > 0;
}

static int64_t times(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static bool all_digits(const char *text, size_t length) {
    return length > 0 && strspn(text, "0123456789") >= length;
}

static bool parse_power(const char *text, const char *caret, int64_t *count) {
    if (!all_digits(text, (size_t)(caret - text)) || !all_digits(caret + 1, strlen(caret + 1)))
        return false;
    long long base = strtoll(text, NULL, 10), exponent = strtoll(caret + 1, NULL, 10);
    *count = 1;
    for (int i = 0; i < exponent && i < 64; i++)
        *count = times(*count, base);
    return true;
}

/* Works on the digits, since a double cannot tell 1e15 + 0.01 from a whole number. */
static bool parse_scientific(const char *text, int64_t *count) {
    double unused;
    char *end;
    unused = strtod(text, &end);
    if (*end || isnan(unused) || text[strspn(text, "0123456789.eE+-")])
        return false;
    size_t length = strcspn(text, "eE");
    long exponent = text[length] ? strtol(text + length + 1, NULL, 10) : 0;
    exponent = exponent > 999 ? 999 : exponent < -999 ? -999 : exponent;
    long whole_digits = (long)strcspn(text, ".eE") + exponent;
    *count = 0;
    for (size_t i = 0; i < length || whole_digits > 0; i++) {
        if (i < length && text[i] == '.')
            continue;
        int digit = i < length ? text[i] - '0' : 0;
        if (whole_digits-- <= 0) {
            if (digit != 0)
                return false;
        } else if (__builtin_add_overflow(times(*count, 10), digit, count)) {
            *count = INT64_MAX;
        }
    }
    return true;
}

bool number_parse_count(const char *text, int64_t *count) {
    char digits[LONGEST_NUMBER] = "";
    bool negative = *text == '-';
    if (!without_separators(text + (negative || *text == '+'), digits) ||
        !(isdigit((unsigned char)digits[0]) || digits[0] == '.'))
        return false;
    const char *caret = strchr(digits, '^');
    if (!(caret ? parse_power(digits, caret, count) : parse_scientific(digits, count)))
        return false;
    if (negative)
        *count = -*count;
    return true;
}

bool number_parse_real(const char *text, double *real) {
    char digits[LONGEST_NUMBER], *end;
    if (!without_separators(text, digits) || digits[strspn(digits, "0123456789.eE+-")])
        return false;
    *real = strtod(digits, &end);
    return *end == '\0' && isfinite(*real);
}

double number_in_text(const char *text) {
    double real;
    int64_t count;
    if (text && number_parse_real(text, &real))
        return real;
    return text && number_parse_count(text, &count) ? (double)count : NAN;
}

static double unit_seconds(const char *unit, size_t length) {
    static const struct {
        const char *names[5];
        double seconds;
    } units[] = {
        {{"ms"}, 1e-3},
        {{"s", "sec", "secs", "second", "seconds"}, 1},
        {{"m", "min", "mins", "minute", "minutes"}, 60},
        {{"h", "hr", "hrs", "hour", "hours"}, 3600},
        {{"d", "day", "days"}, 86400},
    };
    for (size_t i = 0; i < LENGTH(units); i++)
        for (size_t j = 0; j < LENGTH(units[i].names) && units[i].names[j]; j++)
            if (strlen(units[i].names[j]) == length &&
                !strncasecmp(units[i].names[j], unit, length))
                return units[i].seconds;
    return 0;
}

/* [DAYS-]HOURS:MINUTES:SECONDS, as Slurm writes it. With one colon the units are ambiguous. */
static bool parse_clock_time(const char *text, double *seconds) {
    const char *const separators = strchr(text, '-') ? "-::" : "::";
    static const double scale[] = {86400, 3600, 60, 1};
    size_t fields = strlen(separators) + 1;
    *seconds = 0;
    for (size_t i = 0; i < fields; i++) {
        size_t length = strspn(text, "0123456789");
        if (length == 0 || text[length] != separators[i])
            return false;
        *seconds += (double)strtoll(text, NULL, 10) * scale[LENGTH(scale) - fields + i];
        text += length + 1;
    }
    return true;
}

bool number_parse_duration(const char *text, double *seconds) {
    if (strchr(text, ':'))
        return parse_clock_time(text, seconds);
    *seconds = 0;
    do {
        char *end;
        double amount = strtod(text, &end);
        if (end == text || end != text + strspn(text, "0123456789."))
            return false;
        const char *unit = end + strspn(end, " ");
        size_t length = strcspn(unit, "0123456789. ");
        double scale = unit_seconds(unit, length);
        if (scale == 0)
            return false;
        *seconds += amount * scale;
        text = unit + length + strspn(unit + length, " ");
    } while (*text);
    return isfinite(*seconds);
}

Label label_seconds(double seconds) {
    Label label;
    long long whole = llround(seconds);
    if (seconds == 0)
        snprintf(label.text, sizeof label.text, "0 s");
    else if (seconds < 0.9995e-3)
        snprintf(label.text, sizeof label.text, "%.3g us", seconds * 1e6);
    else if (seconds < 0.9995)
        snprintf(label.text, sizeof label.text, "%.3g ms", seconds * 1e3);
    else if (seconds < 60)
        snprintf(label.text, sizeof label.text, "%.3g s", seconds);
    else if (whole < 3600)
        snprintf(label.text, sizeof label.text, "%lldm%02llds", whole / 60, whole % 60);
    else
        snprintf(label.text, sizeof label.text, "%lldh%02lldm", whole / 3600, whole / 60 % 60);
    return label;
}

Label label_bytes(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < LENGTH(units); unit++)
        bytes /= 1024;
    Label label;
    snprintf(label.text, sizeof label.text, "%.3g %s", bytes, units[unit]);
    return label;
}

/* %g, with 1e9 for 1e+09. */
static Label with_digits(double value, int digits) {
    Label label;
    snprintf(label.text, sizeof label.text, "%.*g", digits, value);
    char *exponent = strchr(label.text, 'e');
    if (exponent)
        snprintf(exponent + 1, 8, "%ld", strtol(exponent + 1, NULL, 10));
    return label;
}

Label label_number(double value) {
    int digits = 1;
    while (digits < 17 && strtod(with_digits(value, digits).text, NULL) != value)
        digits++;
    bool written_out = value == floor(value) && fabs(value) < (digits > 3 ? 1e16 : 1e6);
    return with_digits(value, written_out ? 17 : digits);
}

Label label_rate(double value) {
    return with_digits(value, 3);
}
