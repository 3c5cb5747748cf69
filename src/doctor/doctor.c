#include "doctor/doctor.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/signals.h"
#include "base/text.h"
#include "doctor/exam.h"
#include "launch/check.h"
#include "launch/network.h"
#include "result/result.h"
#include "slurm/health.h"

enum { CHECKUP_SECONDS = 20, LEAST_DISK_FREE = 32 << 20 };

void exam_note_check(Exam *exam, const char *host, const char *check) {
    if (!json_has(exam->made, host))
        json_object_set_new(exam->made, host, json_object());
    json_object_set_new(json_object_get(exam->made, host), check, json_true());
}

/* Moves the agent behind the fit ones, keeping the order. */
static void set_aside(Exam *exam, int index) {
    Agents *fit = &exam->fit;
    Connection agent = fit->connections[index];
    Node node = fit->nodes[index];
    fit->count--;
    for (int i = index; i < fit->count; i++) {
        fit->connections[i] = fit->connections[i + 1];
        fit->nodes[i] = fit->nodes[i + 1];
    }
    fit->connections[fit->count] = agent;
    fit->nodes[fit->count] = node;
}

static void set_aside_lost(Exam *exam) {
    static const char *const checks[] = {[FAULT_LOGIN] = "login",
                                         [FAULT_PROGRAM] = "program",
                                         [FAULT_DISK] = "disk",
                                         [FAULT_LOST] = "login"};
    for (int i = 0; i < exam->fit.count;) {
        const Connection *agent = &exam->fit.connections[i];
        exam_note_check(exam, agent->host, "login");
        if (!agent->fault) {
            i++;
            continue;
        }
        finding_add(exam->findings, agent->host, checks[agent->fault], FINDING_FAULT, "%s",
                    agent->why.text);
        set_aside(exam, i);
    }
}

static void check_node(Exam *exam, const Connection *agent, const Node *node) {
    static const char *const always[] = {"program", "disk", "mpi", "cores", "idle"};
    const char *host = agent->host;
    json_t *findings = exam->findings;
    for (size_t i = 0; i < LENGTH(always); i++)
        exam_note_check(exam, host, always[i]);
    if (json_has(json_object_get(node->facts, "board"), "power_mode"))
        exam_note_check(exam, host, "power");
    if (node->gpu_count > 0)
        exam_note_check(exam, host, "gpu");
    health_check_speed(node, findings);
    if (node->gpu_count == 0)
        finding_add(findings, host, "gpu",
                    json_get_flag(node->facts, "gpu_unusable") ? FINDING_FAULT : FINDING_NOTE,
                    "it has no usable GPU: %s", json_get_text(node->facts, "why_no_gpu"));
    if (agent->noise)
        finding_add(findings, host, "login", FINDING_NOTE,
                    "a login script prints text (%s), which breaks scp and rsync but not "
                    "clusterrun; have ~/.bashrc print only in interactive shells",
                    agent->noise);
    double disk_free = json_get_real(agent->reply, "disk_free");
    if (json_has(agent->reply, "disk_free") && disk_free < LEAST_DISK_FREE)
        finding_add(
            findings, host, "disk", FINDING_FAULT,
            "its disk is full, with %s left; free some space for ~/.cache/clusterrun and /tmp",
            label_bytes(disk_free).text);
    if (json_has(node->facts, "mpirun") && !json_has(agent->reply, "mpirun_on_path"))
        finding_add(findings, host, "mpi", FINDING_NOTE,
                    "mpirun is not on the PATH of a non-interactive login, so clusterrun uses %s; "
                    "for other uses, set PATH at the top of ~/.bashrc",
                    json_get_text(node->facts, "mpirun"));
    if (json_has(agent->reply, "loopback_name") && exam->fit.count > 1)
        finding_add(findings, host, "network", FINDING_NOTE,
                    "its own name, %s, resolves to loopback there, so clusterrun uses addresses; "
                    "for other uses, correct its /etc/hosts",
                    json_get_text(agent->reply, "loopback_name"));
}

static void check_each(Exam *exam) {
    Agents *fit = &exam->fit;
    Error error;
    for (int i = 0; i < fit->count; i++)
        connection_ask(&fit->connections[i], json_pack("{ss}", "do", "checkup"), CHECKUP_SECONDS);
    agents_await(fit, &error);
    set_aside_lost(exam);
    for (int i = 0; i < fit->count && !signals_caught(); i++)
        check_node(exam, &fit->connections[i], &fit->nodes[i]);
    for (int i = 0; i < fit->count;) {
        const char *check = launch_failed_check(fit, i, &error);
        if (!check) {
            i++;
            continue;
        }
        finding_add(exam->findings, fit->connections[i].host, check, FINDING_FAULT, "%s",
                    error.text);
        set_aside(exam, i);
    }
}

static void note_duplicate_addresses(Exam *exam) {
    json_auto_t *owners = json_object();
    for (const Node *node = exam->fit.nodes; node < exam->fit.nodes + exam->fit.count; node++) {
        size_t i;
        json_t *interface;
        json_array_foreach (json_object_get(node->facts, "interfaces"), i, interface) {
            const char *address = json_get_text(interface, "address");
            json_set_count(owners, address, json_get_count(owners, address) + 1);
            if (json_get_count(owners, address) == 2)
                finding_add(
                    exam->findings, NULL, "network", FINDING_NOTE,
                    "%s, on %s, is a duplicate address that several nodes have, so "
                    "clusterrun keeps to %s; for plain mpirun, add --mca btl_tcp_if_include %s",
                    address, json_get_text(interface, "name"), exam->fit.networks,
                    exam->fit.networks);
        }
    }
}

/* Whether several nodes are joined by a network. */
static bool check_network(Exam *exam) {
    Error error;
    for (int i = 0; i < exam->fit.count && exam->fit.count > 1; i++)
        exam_note_check(exam, exam->fit.connections[i].host, "network");
    if (!network_choose(&exam->fit, &error))
        finding_add(exam->findings, NULL, "network", FINDING_FAULT, "%s", error.text);
    else if (exam->fit.count > 1)
        note_duplicate_addresses(exam);
    return exam->fit.networks;
}

static void check_slurm(Exam *exam, const Agents *agents) {
    const json_t *slurm = json_object_get(agents->cluster->settings, "slurm");
    if (!slurm && !agents->cluster->in_allocation)
        return;
    json_auto_t *findings = partition_findings(json_get_text(slurm, "partition"));
    for (int i = 0; i < agents->count; i++)
        exam_note_check(exam, agents->connections[i].host, "slurm");
    size_t n;
    json_t *finding;
    json_array_foreach (findings, n, finding)
        if (!json_has(finding, "host") || json_has(exam->made, json_get_text(finding, "host")))
            json_array_append(exam->findings, finding);
}

static json_t *describe_node(const Exam *exam, const Agents *agents, const char *host,
                             const json_t *columns) {
    json_t *node = NULL, *checks = json_object(), *item;
    for (int i = 0; i < agents->count; i++)
        if (text_equal(agents->nodes[i].host, host))
            node = node_summary(&agents->nodes[i]);
    node = node ? node : json_pack("{ss}", "host", host);
    size_t i;
    json_array_foreach (columns, i, item) {
        const char *check = json_string_value(item);
        json_set_text(checks, check,
                      json_has(json_object_get(exam->made, host), check) ? "ok" : NULL);
    }
    json_array_foreach (exam->findings, i, item) {
        const char *check = json_get_text(item, "check");
        bool applies =
            json_has(item, "host") ? json_says(item, "host", host) : json_has(checks, check);
        if (applies && !json_says(checks, check, "fault"))
            json_set_text(checks, check, json_get_text(item, "level"));
    }
    json_object_set_new(node, "checks", checks);
    return node;
}

static json_t *conclude(const Exam *exam, const Agents *agents, const json_t *hosts) {
    json_auto_t *columns = json_pack("[sssssssss]", "login", "program", "disk", "mpi", "network",
                                     "cores", "power", "gpu", "idle");
    const char *host, *check;
    json_t *made, *item, *nodes = json_array();
    json_object_foreach (exam->made, host, made)
        json_object_foreach (made, check, item)
            json_append_once(columns, check);
    size_t i;
    json_array_foreach (hosts, i, item)
        json_array_append_new(nodes, describe_node(exam, agents, json_string_value(item), columns));
    bool healthy = true;
    json_array_foreach (exam->findings, i, item)
        healthy = healthy && !json_says(item, "level", "fault");
    return json_pack("{si ss ss so so sO sO}", "format", RESULT_FORMAT, "version",
                     CLUSTERRUN_VERSION, "status", healthy ? "ok" : "failed", "network",
                     json_text(agents->networks), "nodes", nodes, "findings", exam->findings,
                     "links", exam->links);
}

json_t *doctor_examine(const Cluster *cluster) {
    Agents agents = agents_create(cluster);
    json_auto_t *hosts = json_array(), *findings = json_array(), *links = json_array();
    json_auto_t *made = json_object();
    for (int i = 0; i < agents.count; i++)
        json_append_text(hosts, agents.connections[i].host);
    Error unused; /* each agent keeps its own fault */
    agents_probe(&agents, true, &unused);
    Exam exam = {.fit = agents, .findings = findings, .made = made, .links = links};
    check_slurm(&exam, &agents);
    if (!signals_caught())
        check_each(&exam);
    if (!signals_caught()) {
        bool joined = check_network(&exam);
        if (joined)
            links_measure(&exam);
        set_aside_lost(&exam);
        trials_run(&exam, joined);
    }
    agents.networks = exam.fit.networks;
    json_t *report = conclude(&exam, &agents, hosts);
    agents_free(&agents);
    return report;
}
