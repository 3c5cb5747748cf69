#include "report/diagnostics.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/table.h"

static const char *or_dash(const char *text) {
    return text ? text : "-";
}

static void print_table(FILE *stream, json_t *table) {
    if (json_array_size(table) > 1) {
        table_print(stream, table, "  ");
        fputc('\n', stream);
    }
    json_decref(table);
}

/* Such as "2 x NVIDIA T4, Intel Arc (OpenCL)"; NULL without any. */
static char *name_gpus(const Node *node) {
    char *names = NULL;
    const NodeGpu *gpus = node->gpus.items;
    for (int first = 0, end = 0; first < node->gpus.count; first = end) {
        while (end < node->gpus.count && text_equal(gpus[end].info.name, gpus[first].info.name))
            end++;
        text_append(&names, "%s", first ? ", " : "");
        if (end - first > 1)
            text_append(&names, "%d x ", end - first);
        text_append(&names, "%s%s%s", gpus[first].info.name,
                    gpus[first].info.api == GPU_OPENCL ? " (OpenCL" : "",
                    gpus[first].info.api != GPU_OPENCL ? ""
                    : gpus[first].info.lacks_fp64      ? ", no FP64)"
                                                       : ")");
    }
    return names;
}

static json_t *hardware_table(const DoctorReport *report) {
    json_t *table = json_array();
    table_heading(table, "node|machine|L4T|power mode|cores|free memory|GPU|Open MPI|CUDA|kernel");
    FOR_EACH (checked, report->nodes) {
        const Node *node = &checked->node;
        if (node->cores == NONE)
            continue;
        table_row(table);
        table_cell(table, "%s", node->host);
        table_cell(table, "%s", or_dash(node->board.model ? node->board.model : node->cpu));
        table_cell(table, "%s", or_dash(node->board.l4t));
        table_cell(table, "%s", or_dash(node->board.power_mode));
        table_cell(table, "%d", node->cores);
        table_cell(table, "%s", label_bytes(fmax(node->memory_available, 0)).text);
        AUTO_FREE char *gpus = name_gpus(node);
        table_cell(table, "%s", or_dash(gpus));
        table_cell(table, "%s", or_dash(node->versions.mpi));
        table_cell(table, "%s", or_dash(node->versions.cuda));
        table_cell(table, "%s", or_dash(node->versions.kernel));
    }
    return table;
}

static json_t *checks_table(const DoctorReport *report) {
    json_t *table = json_array(), *outcome;
    const char *check;
    table_heading(table, "node");
    json_object_foreach (report->nodes.count ? report->nodes.items->checks : NULL, check, outcome)
        table_cell(table, "%s", check);
    FOR_EACH (checked, report->nodes) {
        table_row(table);
        table_cell(table, "%s", checked->node.host);
        json_object_foreach (checked->checks, check, outcome) {
            const char *word = json_string_value(outcome);
            table_cell(table, "%s", text_equal(word, "fault") ? "FAULT" : or_dash(word));
        }
    }
    return table;
}

static json_t *links_table(const DoctorReport *report) {
    json_t *table = json_array();
    table_heading(table, "link|latency|bandwidth");
    FOR_EACH (link, report->links) {
        if (isnan(link->latency))
            continue;
        table_row(table);
        table_cell(table, "%s to %s", link->from, link->to);
        table_cell(table, "%s", label_seconds(link->latency).text);
        table_cell(table, "%.0f Mbit/s", link->bytes_per_second * 8e-6);
    }
    return table;
}

static void print_findings(FILE *stream, Findings findings, FindingLevel level, const char *title) {
    bool any = false;
    FOR_EACH (finding, findings) {
        if (finding->level != level)
            continue;
        const char *host = finding->host;
        print_safely(stream, "%s: %s%s%s\n", title, host ? host : "", host ? ": " : "",
                     finding->text);
        if (finding->remedy)
            print_safely(stream, "  remedy: %s\n", finding->remedy);
        any = true;
    }
    if (any)
        fputc('\n', stream);
}

void diagnostics_print(FILE *stream, const DoctorReport *report, const char *source) {
    print_safely(stream, "clusterrun %s, checking %s%s\n\n", CLUSTERRUN_VERSION,
                 source ? "the nodes of " : "this machine", source ? source : "");
    print_table(stream, hardware_table(report));
    print_table(stream, checks_table(report));
    print_table(stream, links_table(report));
    print_findings(stream, report->findings, FINDING_NOTE, "note");
    print_findings(stream, report->findings, FINDING_FAULT, "FAULT");
    int faults = doctor_count_faults(report);
    if (faults)
        fprintf(stream, "%d fault%s.\n", faults, text_plural(faults));
    else
        fputs("No faults.\n", stream);
}
