#include "report/words.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/template.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *words_for_value(const json_t *value) {
    if (json_is_number(value))
        return text_copy(label_number(json_number_value(value)).text);
    if (json_is_string(value))
        return text_copy(json_string_value(value));
    if (!value || json_is_null(value))
        return text_copy("-");
    return json_dumps(value, JSON_ENCODE_ANY);
}

static const char *end_of_path(const char *path, int folders) {
    for (const char *c = path + strlen(path); c-- > path;)
        if (*c == '/' && folders-- == 0)
            return c + 1;
    return path;
}

char *words_for_setting(const json_t *value, int folders) {
    const char *text = json_string_value(value);
    if (text)
        return text_copy(text[0] == '/' ? end_of_path(text, folders) : text);
    if (!json_is_array(value) && !json_is_object(value))
        return words_for_value(value);
    char *words = text_copy("");
    size_t i;
    const char *name;
    json_t *item;
    json_array_foreach (value, i, item) {
        AUTO_FREE char *word = words_for_setting(item, folders);
        text_append(&words, "%s%s", i ? " " : "", word);
    }
    json_object_foreach ((json_t *)value, name, item) {
        AUTO_FREE char *word = words_for_value(item);
        text_append(&words, "%s%s=%s", *words ? " " : "", name, word);
    }
    return words;
}

Label words_for_factor(double factor) {
    Label label;
    snprintf(label.text, sizeof label.text,
             factor >= 100   ? "%.0fx"
             : factor >= 10  ? "%.1fx"
             : factor >= 0.1 ? "%.2fx"
                             : "%.2gx",
             factor);
    return label;
}

Label words_for_seconds(double seconds) {
    return isfinite(seconds) ? label_seconds(seconds) : (Label){"-"};
}

Label words_for_status(Status status, Stored stored) {
    Label label = label_word(STATUS_WORDS, status);
    const char *newer = json_get_text(stored.unknown, NAME_OF(Run, status));
    if (!status && newer)
        snprintf(label.text, sizeof label.text, "%s", newer);
    return label;
}

char *words_for_rate(Rate rate) {
    return isfinite(rate.value) ? text_format("%s %s", label_rate(rate.value).text, rate.unit)
                                : NULL;
}

char *words_for_heat(const Sensors *node) {
    if (!node)
        return NULL;
    const double celsius = sensors_celsius(node);
    return text_format("%.0f °C, the %s of %s", celsius,
                       celsius == node->gpu_celsius ? "GPU" : "CPU",
                       node->host ? node->host : "a node");
}

char *words_for_hardware(const Study *study) {
    return text_format("%lld %s%s%s", (long long)study->hardware,
                       label_word(UNIT_WORDS, study->unit).text, text_plural(study->hardware),
                       study->with_cores ? " and CPU cores" : "");
}

char *words_for_runs(const json_t *numbers) {
    size_t count = json_array_size(numbers);
    char *text = text_format("run%s", text_plural((long long)count));
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        long long from = json_integer_value(json_array_get(numbers, first)), to = from;
        for (; json_integer_value(json_array_get(numbers, last + 1)) == to + 1; to++)
            last++;
        text_append(&text, "%s%lld", first ? ", " : " ", from);
        if (to > from)
            text_append(&text, "%s%lld", to > from + 1 ? " to " : ", ", to);
    }
    return text;
}

json_t *words_setting_named(const Settings *settings, const char *key) {
    const char *dot = strchr(key, '.');
    if (!dot)
        return settings_value(settings, key);
    AUTO_FREE char *name = text_format("%.*s", (int)(dot - key), key);
    json_auto_t *map = settings_value(settings, name);
    return json_incref(json_object_get(map, dot + 1));
}

const char *words_for_key(const char *key) {
    return strchr(key, '.') ? strchr(key, '.') + 1 : key;
}

char *words_with_unit(const char *name, const char *unit) {
    return unit ? text_format("%s (%s)", name, unit) : text_copy(name);
}

const char *words_for_series_x(const Run *run, const char *name) {
    const char *against =
        json_get_text(json_object_get(run->series_axes, name), NAME_OF(Measure, against));
    return against ? against : "x";
}

char *words_for_series_y(const Run *run, const char *name) {
    const json_t *axes = json_object_get(run->series_axes, name);
    const char *better = json_get_text(axes, NAME_OF(Measure, better));
    char *title = words_with_unit(name, json_get_text(axes, NAME_OF(Measure, unit)));
    if (better)
        text_append(&title, ", %s is better", better);
    return title;
}

static Label to_digits(double value, int digits) {
    Label rounded;
    snprintf(rounded.text, sizeof rounded.text, "%.*g", digits, value);
    return label_number(strtod(rounded.text, NULL));
}

char *words_for_metric(const Metric *metric, int digits) {
    if (!(metric->max > metric->min))
        return text_copy(
            to_digits(metric->median, metric->median == floor(metric->median) ? 17 : digits).text);
    /* Enough digits to show how the repeats differ. */
    digits = (int)fmin(
        fmax(4, 2 + ceil(log10(fmax(-metric->min, metric->max) / (metric->max - metric->min)))),
        17);
    return text_format("%s (%s to %s)", to_digits(metric->median, digits).text,
                       to_digits(metric->min, digits).text, to_digits(metric->max, digits).text);
}

char *words_for_interval(double low, double high) {
    return isfinite(low) && isfinite(high) ? text_format("%.3g to %.3g", low, high) : NULL;
}

static void append_value(char **text, const char *key, const json_t *value, int folders) {
    AUTO_FREE char *words = words_for_setting(value, folders);
    if (json_is_object(value) && *words)
        text_append(text, "%s%s", **text ? " " : "", words); /* its entries have names */
    else if (value && !json_is_null(value) && !json_is_object(value))
        text_append(text, "%s%s=%s", **text ? " " : "", words_for_key(key), words);
}

static void append_setting(char **text, const Settings *settings, const char *key, int folders) {
    json_auto_t *value = words_setting_named(settings, key);
    append_value(text, key, value, folders);
}

/* A word with a name that only a rank knows stays as it is. The first word is a path, or a name. */
static json_t *with_vars(const Settings *settings, json_t *words) {
    json_auto_t *all = settings_json(settings), *values = template_values(all);
    json_t *filled = json_copy(words);
    Error unused;
    for (size_t i = 1; i < json_array_size(words); i++) {
        AUTO_FREE char *word =
            template_fill(json_string_value(json_array_get(words, i)), values, &unused);
        if (word)
            json_array_set_new(filled, i, json_text(word));
    }
    return filled;
}

char *words_for_command(const Settings *settings) {
    const Key *key = settings_command_key(settings);
    json_auto_t *words = key ? settings_value(settings, key->name) : NULL,
                *filled = with_vars(settings, words);
    char *line = NULL;
    for (size_t i = 0; i < json_array_size(filled); i++) {
        const char *word = json_string_value(json_array_get(filled, i));
        AUTO_FREE char *quoted = text_for_shell(i == 0 ? end_of_path(word, 0) : word);
        text_append(&line, "%s%s", i ? " " : "", quoted);
    }
    return line;
}

char *words_for_problem(const Settings *settings) {
    char *text = text_copy("");
    for (const Key *key = settings_own_keys(settings); key->name; key++) {
        json_auto_t *value =
            key->never_swept || key->incidental ? NULL : settings_value(settings, key->name);
        json_auto_t *filled =
            key->type == KEY_COMMAND ? with_vars(settings, value) : json_incref(value);
        append_value(&text, key->name, filled, 0);
    }
    return text;
}

char *words_for_keys(const Settings *settings, const json_t *keys) {
    char *text = text_copy("");
    const char *key;
    json_t *folders;
    json_object_foreach ((json_t *)keys, key, folders)
        append_setting(&text, settings, key, (int)json_integer_value(folders));
    return text;
}

char *words_for_layout(const Run *run) {
    const Settings *settings = &run->settings;
    json_auto_t *word = settings_value(settings, NAME_OF(Settings, sharing));
    const char *sharing = json_string_value(word); /* it may be a newer release's */
    int ranks = settings->ranks > 0 ? settings->ranks : run->ranks.count;
    int gpus = run_gpu_count(run), beside = gpus ? ranks - run_gpu_rank_count(run) : 0;
    ranks -= beside;
    char *text = text_format("%d %srank%s", ranks, gpus ? "" : "CPU ", text_plural(ranks));
    if (settings->threads > 1)
        text_append(&text, " of %d threads", settings->threads);
    if (gpus)
        text_append(&text, " %s %d GPU%s", sharing ? "sharing" : "on", gpus, text_plural(gpus));
    if (sharing)
        text_append(&text, " (%s)", sharing);
    if (beside)
        text_append(&text, " and %d on the CPU", beside);
    if (settings->nodes > 1)
        text_append(&text, " across %d nodes", settings->nodes);
    return text;
}
