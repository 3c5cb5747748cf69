#include "bench/parts.h"

#include "base/memory.h"
#include "base/text.h"

#define LINPACK(precision)                                                                         \
    "linpack " precision, "linpack", "precision", precision,                                       \
        .size_key = "size", .first_size = 1024, .most_size = 65536, .power = 3, .data_power = 2,   \
        .is_main = true, .unit = "GFLOP/s", .scale = 1e-9

/* Linpack is last, so that stopping a long one loses nothing else. */
const BenchPart bench_parts[] = {
    {"memory triad", "memory", .rates_nodes = true, .figure = "triad", .unit = "GB/s",
     .scale = 1e-9},
    {"network", "network", .note = "ping-pong, one way, of the slowest pair", .figure = "bandwidth",
     .unit = "MB/s", .scale = 1e-6},
    {"pi", "pi", .size_key = "terms", .first_size = 1 << 26, .most_size = 1LL << 46, .power = 1,
     .rates_nodes = true, .unit = "Gterms/s", .scale = 1e-9},
    {"matmul double", "matmul", "batch", "1", .size_key = "size", .first_size = 512,
     .most_size = 16384, .power = 3, .data_power = 2, .rates_nodes = true, .unit = "GFLOP/s",
     .scale = 1e-9},
    {"eigen 256x256", "eigen", "size", "256", .size_key = "batch", .first_size = 16,
     .most_size = 2048, .power = 1, .data_power = 1, .unit = "matrices/s", .scale = 1},
    {"nbody single", "nbody", "precision", "single", .size_key = "bodies", .first_size = 2048,
     .most_size = 1 << 20, .power = 2, .data_power = 1, .unit = "Ginteractions/s", .scale = 1e-9},
    {LINPACK("double"), .note = "HPL's problem, count and test, but not HPL itself"},
    {LINPACK("mixed"), .note = "factored in lower precision, then refined to pass the same test"},
    {0},
};

static bool has_setting(const Run *run, const BenchPart *part) {
    json_auto_t *value = settings_value(&run->settings, part->key);
    AUTO_FREE char *count = text_format("%lld", (long long)json_integer_value(value));
    return text_equal(json_is_integer(value) ? count : json_string_value(value), part->value);
}

const BenchPart *bench_part_of(const Run *run) {
    for (const BenchPart *part = bench_parts; part->title; part++)
        if (text_equal(run->settings.workload, part->workload) &&
            (!part->key || has_setting(run, part)))
            return part;
    return NULL;
}

double bench_rate(const BenchPart *part, const Run *run) {
    const double rate = part->figure ? json_get_real(run->answer, part->figure) : run->rate.value;
    return run->status == STATUS_OK && rate > 0 ? part->scale * rate : NAN;
}

char *bench_title(const BenchPart *part, Device device, int nodes) {
    return text_format("%s on the %s of %d node%s", part->title,
                       device == DEVICE_GPU ? "GPUs" : "CPUs", nodes, text_plural(nodes));
}

char *bench_title_of(const Run *run) {
    const BenchPart *part = bench_part_of(run);
    return part ? bench_title(part, run->settings.device, run->settings.nodes) : NULL;
}
