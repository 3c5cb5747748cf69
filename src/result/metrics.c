#include "result/metrics.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

static const Field metric_fields[] = {
    {FIELD(Metric, median), .required = true},
    {FIELD(Metric, min), .required = true},
    {FIELD(Metric, max), .required = true},
    {FIELD(Metric, samples), .required = true, .any_sign = true},
    {FIELD(Metric, unit), .if_unset = LEFT_OUT},
    {FIELD(Metric, better), .words = BETTER_WORDS, .if_unset = LEFT_OUT},
    {FIELD(Metric, stored)},
    {0},
};
static const Schema metric_schema = {sizeof(Metric), .fields = metric_fields};

static bool load(void *value, const json_t *json, Error *error) {
    Metrics *metrics = value;
    const char *name;
    json_t *saved;
    if (!json_is_object(json))
        return fail(error, "it is not a map");
    json_object_foreach ((json_t *)json, name, saved) {
        Metric metric;
        if (!schema_load(&metric_schema, &metric, saved, error))
            return fail_within(error, "%.60s", name);
        metric.name = text_copy(name);
        LIST_ADD(*metrics, metric);
    }
    return true;
}

static json_t *save(const void *value) {
    json_t *json = json_object();
    FOR_EACH (metric, *(const Metrics *)value)
        json_object_set_new(json, metric->name, schema_save(&metric_schema, metric));
    return json;
}

static void release(void *value) {
    Metrics *metrics = value;
    FOR_EACH (metric, *metrics)
        text_set(&metric->name, NULL);
    LIST_FREE(metric_schema, *metrics);
}

const Schema metrics_schema = {sizeof(Metrics), .load = load, .save = save, .release = release};

const Metric *metrics_find(Metrics metrics, const char *name) {
    FOR_EACH (metric, metrics)
        if (text_equal(metric->name, name))
            return metric;
    return NULL;
}

void metrics_collect(Metrics *all, Metrics metrics, int most) {
    FOR_EACH (metric, metrics)
        if (all->count < most && !text_equal(metric->name, SECONDS_METRIC) &&
            !metrics_find(*all, metric->name))
            LIST_ADD(*all, *metric);
}

double metric_spread(const Metric *metric) {
    return metric->samples.count > 1 && metric->median != 0
               ? (metric->max - metric->min) / fabs(metric->median)
               : NAN;
}

static void add_sample(Metrics *metrics, const Measure *measure) {
    if (!metrics_find(*metrics, measure->name)) {
        Metric metric = {
            .name = text_copy(measure->name), .better = measure->better, .min = NAN, .max = NAN};
        text_set(&metric.unit, measure->unit);
        LIST_ADD(*metrics, metric);
    }
    Metric *metric = (Metric *)metrics_find(*metrics, measure->name);
    LIST_ADD(metric->samples, measure->value);
    metric->min = fmin(metric->min, measure->value);
    metric->max = fmax(metric->max, measure->value);
    metric->median = reals_median(metric->samples);
}

static void add_points(Measurements *measurements, const Measure *measure) {
    if (!measurements->series)
        measurements->series = json_object();
    json_array_append(json_list_under(measurements->series, measure->name), measure->points);
    if (!measure->unit && !measure->against && !measure->better)
        return;
    json_t *axes = json_object();
    json_set_text(axes, NAME_OF(Measure, against), measure->against);
    json_set_text(axes, NAME_OF(Measure, unit), measure->unit);
    if (measure->better)
        json_set_text(axes, NAME_OF(Measure, better),
                      label_word(BETTER_WORDS, measure->better).text);
    if (!measurements->axes)
        measurements->axes = json_object();
    json_object_set_new(measurements->axes, measure->name, axes);
}

void measurements_add(Measurements *measurements, Measures *measures, bool keep) {
    FOR_EACH (measure, *measures) {
        if (keep && measure->points)
            add_points(measurements, measure);
        else if (keep)
            add_sample(&measurements->metrics, measure);
        json_decref(measure->points);
    }
    free(measures->items);
    *measures = (Measures){0};
}

static json_t *coordinate(const json_t *starts, size_t start, size_t point, size_t axis) {
    return json_array_get(json_array_get(json_array_get(starts, start), point), axis);
}

static json_t *median_points(const json_t *starts) {
    const size_t count = json_array_size(starts);
    json_t *last = json_array_get(starts, count - 1);
    json_auto_t *points = json_array();
    AUTO_FREE double *ys = memory_zeroed(count, sizeof *ys);
    for (size_t point = 0; point < json_array_size(last); point++) {
        json_t *x = coordinate(starts, count - 1, point, 0);
        for (size_t start = 0; start < count; start++) {
            if (json_array_size(json_array_get(starts, start)) != json_array_size(last) ||
                !json_equal(coordinate(starts, start, point, 0), x))
                return json_incref(last);
            ys[start] = json_number_value(coordinate(starts, start, point, 1));
        }
        json_array_append_new(
            points, json_pack("[Of]", x, reals_median((Reals){.items = ys, .count = (int)count})));
    }
    return json_incref(points);
}

json_t *measurements_series(const Measurements *measurements) {
    json_t *series = measurements->series ? json_object() : NULL, *starts;
    const char *name;
    json_object_foreach (measurements->series, name, starts)
        json_object_set_new(series, name, median_points(starts));
    return series;
}

void measurements_free(Measurements *measurements) {
    schema_free(&metrics_schema, &measurements->metrics);
    json_decref(measurements->series);
    json_decref(measurements->axes);
}
