#include "doctor/report.h"

#include "base/text.h"
#include "result/result.h"

static json_t *save_node(const void *value) {
    const CheckedNode *checked = value;
    json_t *json = schema_save(&node_schema, &checked->node);
    json_object_set(json, NAME_OF(CheckedNode, checks), checked->checks);
    return json;
}

static void release_node(void *value) {
    CheckedNode *checked = value;
    node_free(&checked->node);
    json_decref(checked->checks);
}

static const Schema checked_node_schema = {sizeof(CheckedNode), .save = save_node,
                                           .release = release_node};

static const Field link_fields[] = {{FIELD(Link, from)},
                                    {FIELD(Link, to)},
                                    {FIELD(Link, latency)},
                                    {FIELD(Link, bytes_per_second)},
                                    {0}};
static const Schema link_schema = {sizeof(Link), .fields = link_fields};

static const Field report_fields[] = {
    {FIELD(DoctorReport, network)},
    {LIST_OF(DoctorReport, nodes, checked_node_schema), .if_unset = AS_EMPTY},
    {LIST_OF(DoctorReport, findings, finding_schema), .if_unset = AS_EMPTY},
    {LIST_OF(DoctorReport, links, link_schema), .if_unset = AS_EMPTY},
    {0},
};
static const Schema report_schema = {sizeof(DoctorReport), .fields = report_fields};

void doctor_add_node(DoctorReport *report, const char *host, const Node *node) {
    CheckedNode checked = {node ? node_summary(node) : node_create(host), json_object()};
    if (!node)
        checked.node.stored.absent = UINT64_MAX; /* leaves out what is not known */
    LIST_ADD(report->nodes, checked);
}

void doctor_note_check(DoctorReport *report, const char *host, const char *check) {
    FOR_EACH (checked, report->nodes)
        if (text_equal(checked->node.host, host))
            json_set_text(checked->checks, check, "ok");
}

void doctor_conclude(DoctorReport *report) {
    json_auto_t *columns = json_pack("[sssssssss]", "login", "program", "disk", "mpi", "network",
                                     "cores", "power", "gpu", "idle");
    const char *check;
    json_t *item;
    FOR_EACH (checked, report->nodes)
        json_object_foreach (checked->checks, check, item)
            json_append_once(columns, check);
    FOR_EACH (checked, report->nodes) {
        json_auto_t *made = checked->checks;
        json_t *checks = checked->checks = json_object();
        size_t i;
        json_array_foreach (columns, i, item)
            json_set_text(checks, json_string_value(item),
                          json_get_text(made, json_string_value(item)));
        FOR_EACH (finding, report->findings) {
            bool applies = finding->host ? text_equal(finding->host, checked->node.host)
                                         : json_has(checks, finding->check);
            if (applies && !json_says(checks, finding->check, "fault"))
                json_set_text(checks, finding->check,
                              label_word(FINDING_WORDS, finding->level).text);
        }
    }
}

int doctor_count_faults(const DoctorReport *report) {
    int faults = 0;
    FOR_EACH (finding, report->findings)
        faults += finding->level == FINDING_FAULT;
    return faults;
}

/* It starts as a result does. */
json_t *doctor_report_json(const DoctorReport *report) {
    json_t *json = json_pack("{si ss ss}", NAME_OF(Result, format), RESULT_FORMAT,
                             NAME_OF(Result, version), CLUSTERRUN_VERSION, NAME_OF(Result, status),
                             doctor_count_faults(report) ? "failed" : "ok");
    json_auto_t *rest = schema_save(&report_schema, report);
    json_object_update(json, rest);
    return json;
}

void doctor_report_free(DoctorReport *report) {
    schema_free(&report_schema, report);
}
