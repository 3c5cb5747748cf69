#include "report/card_lines.h"

#include "base/memory.h"
#include "base/text.h"
#include "bench/parts.h"
#include "report/slow_nodes.h"
#include "report/words.h"
#include "result/energy.h"
#include "result/samples.h"
#include "spec/job.h"

#include <stdarg.h>
#include <string.h>

enum { MOST_WARNINGS = 6, MOST_NAMED = 4, MOST_PARTS = 8 };

static void PRINTF_LIKE(2) add_line(json_t *lines, const char *format, ...) {
    Error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    json_append_once(lines, line.text);
}

/* "a, b, c and 4 more". */
static char *name_some(const json_t *names, size_t most) {
    char *text = text_copy("");
    const size_t count = json_array_size(names), shown = count > most ? most - 1 : count;
    for (size_t i = 0; i < shown; i++)
        text_append(&text, "%s%s", i ? ", " : "", json_string_value(json_array_get(names, i)));
    if (shown < count)
        text_append(&text, " and %zu more", count - shown);
    return text;
}

/* `groups` maps a text to the names that it is true of. */
static void add_groups(json_t *lines, const char *kind, json_t *groups) {
    const char *text;
    json_t *names;
    json_object_foreach (groups, text, names) {
        AUTO_FREE char *named = name_some(names, MOST_PARTS);
        add_line(lines, "%s %s: %.*s", kind, named, (int)strcspn(text, "\n"), text);
    }
}

static char *describe_machine(const Node *node) {
    const Board *board = &node->board;
    char *text = text_format("%s, %d core%s",
                             board->model ? board->model
                             : node->cpu  ? node->cpu
                                          : "unknown CPU",
                             node_slots(node), text_plural(node_slots(node)));
    const NodeGpu *gpus = node->gpus.items;
    for (int first = 0, end = 0; first < node->gpus.count; first = end) {
        while (end < node->gpus.count && text_equal(gpus[end].info.name, gpus[first].info.name))
            end++;
        text_append(&text, ", %d GPU%s (%s)", end - first, text_plural(end - first),
                    gpus[first].info.name);
    }
    if (board->jetpack)
        text_append(&text, ", JetPack %s", board->jetpack);
    if (board->power_mode)
        text_append(&text, ", power mode %s", board->power_mode);
    return text;
}

static void name_single_nodes(json_t *lines, Runs runs) {
    json_auto_t *hosts = json_array();
    FOR_EACH (run, runs)
        if (run->settings.nodes == 1 && run->ranks.count > 0 && run->ranks.items[0].host)
            json_append_once(hosts, run->ranks.items[0].host);
    AUTO_FREE char *named = name_some(hosts, MOST_NAMED);
    if (*named)
        add_line(lines, "1 node: %s", named);
}

json_t *card_lines_above(const Result *result) {
    json_auto_t *kinds = json_object();
    json_t *lines = json_array(), *hosts;
    add_line(lines, "clusterrun %s, %.10s, %s", result->version ? result->version : "",
             result->started ? result->started : "undated",
             result->status == STATUS_OK ? "every answer passed its check"
                                         : words_for_status(result->status, result->stored).text);
    FOR_EACH (node, result->nodes) {
        AUTO_FREE char *kind = describe_machine(node);
        json_append_text(json_list_under(kinds, kind), node->host);
    }
    const char *kind;
    json_object_foreach (kinds, kind, hosts) {
        AUTO_FREE char *named = name_some(hosts, MOST_NAMED);
        add_line(lines, "machines: %zu x %s (%s)", json_array_size(hosts), kind, named);
    }
    if (json_object_size(kinds) > 1)
        name_single_nodes(lines, result->runs);
    return lines;
}

static void add_method(json_t *lines, const Run *run) {
    const BenchPart *part = bench_part_of(run);
    const json_t *latency = json_object_get(run->answer, "latency");
    if (part && part->note && run->status == STATUS_OK)
        add_line(lines, "%s: %s%s%s", part->title, part->note, latency ? "; latency " : "",
                 latency ? label_seconds(json_number_value(latency)).text : "");
}

/* Only a GPU's runs in double precision have this field. */
static void add_fp64(json_t *lines, Runs runs) {
    json_auto_t *methods = json_object();
    FOR_EACH (run, runs) {
        const json_t *share = run_workload_field(run, "emulated_share");
        const BenchPart *part = bench_part_of(run);
        if (!part || !json_is_number(share))
            continue;
        AUTO_FREE char *method =
            json_number_value(share) > 0
                ? text_format("emulated (%.0f%% through INT8)", 100 * json_number_value(share))
                : text_copy("native");
        AUTO_FREE char *name = text_format("%s on %d node%s", part->title, run->settings.nodes,
                                           text_plural(run->settings.nodes));
        add_line(json_list_under(methods, method), "%s", name);
    }
    add_groups(lines, "GPU FP64 in", methods);
}

static const char *why_no_energy(Runs runs) {
    FOR_EACH (run, runs) {
        for (size_t i = 0; i < json_array_size(run->notes); i++) {
            const char *note = json_string_value(json_array_get(run->notes, i));
            if (text_starts_with(note, "no energy figure"))
                return strstr(note, "too short") ? "the runs were too short; raise time" : note;
        }
    }
    return "power_command in the cluster file can read a meter";
}

static void add_power(json_t *lines, const Result *result) {
    json_auto_t *sources = json_array();
    bool at_wall = false;
    FOR_EACH (run, result->runs) {
        at_wall = at_wall || energy_is_at_wall(&run->energy);
        if (run->energy.source)
            json_append_once(sources, run->energy.source);
    }
    AUTO_FREE char *named = name_some(sources, MOST_NAMED);
    if (!*named)
        add_line(lines, "watts: not measured; %s", why_no_energy(result->runs));
    else
        add_line(lines, "watts: %s%s", named,
                 !at_wall                  ? "; less than the power at the wall"
                 : result->nodes.count > 1 ? "; one node's include any idle nodes on that meter"
                                           : "");
}

static void add_heat(json_t *lines, Runs runs) {
    json_auto_t *throttled = json_array();
    const Sensors *hottest = NULL;
    bool can_tell = false;
    FOR_EACH (run, runs) {
        if (!hottest || sensors_celsius(run_hottest_node(run)) > sensors_celsius(hottest))
            hottest = run_hottest_node(run);
        FOR_EACH (node, run->sensors) {
            can_tell = can_tell || node->throttled != UNKNOWN;
            if (node->throttled == YES && node->host)
                add_line(throttled, "%s (%s)", node->host,
                         node->throttled_by == THROTTLED_BY_POWER ? "power" : "heat");
        }
    }
    AUTO_FREE char *heat = words_for_heat(hottest), *named = name_some(throttled, MOST_NAMED);
    add_line(lines, "hottest: %s; throttling: %s", heat ? heat : "no sensor",
             *named     ? named
             : can_tell ? "none"
                        : "unknown");
}

static void add_skips(json_t *lines, const Result *result) {
    json_auto_t *reasons = json_object();
    const char *title;
    json_t *reason;
    json_object_foreach (json_object_get(result->bench, BENCH_SKIPPED), title, reason)
        if (json_is_string(reason))
            json_append_text(json_list_under(reasons, json_string_value(reason)), title);
    add_groups(lines, "skipped", reasons);
}

static void add_faults(json_t *lines, Runs runs) {
    json_auto_t *noisy = json_array();
    FOR_EACH (run, runs) {
        AUTO_FREE char *title = bench_title_of(run);
        if (run->reason)
            add_line(lines, "%s %s: %.*s", words_for_status(run->status, run->stored).text,
                     title ? title : run->settings.workload, (int)strcspn(run->reason, "\n"),
                     run->reason);
        else if (title && samples_are_usable(run) && samples_noise(run) > SAMPLES_MOST_NOISE)
            json_append_text(noisy, title);
    }
    if (json_array_size(noisy) > 0)
        add_line(lines, "noise: the repeats differ by more than %g%% in %zu of %d runs",
                 100 * SAMPLES_MOST_NOISE, json_array_size(noisy), runs.count);
}

/* Slow links are among them. */
static void add_warnings(json_t *lines, const Result *result) {
    json_auto_t *all = json_array(), *once = json_array();
    json_array_extend(all, result->warnings);
    FOR_EACH (run, result->runs)
        json_array_extend(all, run->warnings);
    for (size_t i = 0; i < json_array_size(all); i++)
        add_line(once, "warning: %s", json_string_value(json_array_get(all, i)));
    const size_t count = json_array_size(once);
    for (size_t i = 0; i < count && i < MOST_WARNINGS; i++)
        json_array_append(lines, json_array_get(once, i));
    if (count > MOST_WARNINGS)
        add_line(lines, "and %zu more in report.html", count - MOST_WARNINGS);
}

json_t *card_lines_below(const Result *result) {
    json_t *lines = json_array();
    FOR_EACH (run, result->runs)
        add_method(lines, run);
    add_fp64(lines, result->runs);
    add_power(lines, result);
    add_heat(lines, result->runs);
    slow_nodes_describe(lines, result);
    add_skips(lines, result);
    add_faults(lines, result->runs);
    add_warnings(lines, result);
    return lines;
}
