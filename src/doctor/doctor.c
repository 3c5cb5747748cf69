#include "doctor/doctor.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "doctor/links.h"
#include "doctor/slurm.h"
#include "doctor/trials.h"
#include "launch/check.h"
#include "launch/launch.h"
#include "launch/mca.h"
#include "launch/network.h"
#include "node/interfaces.h"
#include "protocol/folders.h"

#include <string.h>

enum { CHECKUP_SECONDS = 20 };

/* `passing` is the start of all agents: those that have passed so far. This moves one that failed
 * behind them, keeping the order. */
static void set_aside(DoctorReport *report, Agents *passing, int index, const char *check,
                      const Error *why) {
    Connection agent = passing->connections[index];
    Node node = passing->nodes[index];
    finding_add(&report->findings, agent.host, check, FINDING_FAULT, "%s", why->text);
    passing->count--;
    for (int i = index; i < passing->count; i++) {
        passing->connections[i] = passing->connections[i + 1];
        passing->nodes[i] = passing->nodes[i + 1];
    }
    passing->connections[passing->count] = agent;
    passing->nodes[passing->count] = node;
}

static void set_aside_lost(DoctorReport *report, Agents *passing) {
    static const char *const checks[] = {[FAULT_LOGIN] = "login",
                                         [FAULT_PROGRAM] = "program",
                                         [FAULT_DISK] = "disk",
                                         [FAULT_LOST] = "login"};
    for (int i = 0; i < passing->count; i++) {
        const Connection *agent = &passing->connections[i];
        doctor_note_check(report, agent->host, "login");
        if (agent->fault)
            set_aside(report, passing, i--, checks[agent->fault], &agent->why);
    }
}

static void check_node(DoctorReport *report, const Connection *agent, const Node *node,
                       bool is_alone) {
    static const char *const always[] = {"program", "disk", "mpi", "cores", "idle"};
    const char *host = agent->host;
    Findings *findings = &report->findings;
    for (size_t i = 0; i < LENGTH(always); i++)
        doctor_note_check(report, host, always[i]);
    if (node->board.power_mode)
        doctor_note_check(report, host, "power");
    if (node->gpus.count > 0)
        doctor_note_check(report, host, "gpu");
    health_check_speed(node, findings);
    if (node->gpus.count == 0)
        finding_add(findings, host, "gpu", node->gpu_unusable == YES ? FINDING_FAULT : FINDING_NOTE,
                    "it has no usable GPU: %s", node->why_no_gpu);
    if (agent->noise)
        finding_add(findings, host, "login", FINDING_NOTE,
                    "a login script prints text (%s), which breaks scp and rsync but not "
                    "clusterrun; have ~/.bashrc print only in interactive shells",
                    agent->noise);
    if (agent->reply.disk_free < LEAST_DISK_FREE)
        finding_add(findings, host, "disk", FINDING_FAULT,
                    "its disk is full, with %s left; free some space for ~/" HOME_CACHE " and /tmp",
                    label_bytes(agent->reply.disk_free).text);
    if (agent->reply.shm_is_short)
        finding_add(findings, host, "disk", FINDING_NOTE,
                    "/dev/shm is too small or too full for %d ranks, so clusterrun uses System V "
                    "shared memory; for other uses, run 'sudo mount -o remount,size=50%% /dev/shm' "
                    "there",
                    trials_most_ranks(node));
    if (node->mpirun && !agent->reply.mpirun_on_path)
        finding_add(findings, host, "mpi", FINDING_NOTE,
                    "mpirun is not on the PATH of a non-interactive login, so clusterrun uses %s; "
                    "for other uses, set PATH at the top of ~/.bashrc",
                    node->mpirun);
    if (agent->reply.loopback_name && !is_alone)
        finding_add(findings, host, "network", FINDING_NOTE,
                    "its own name, %s, resolves to loopback there, so clusterrun uses addresses; "
                    "for other uses, correct its /etc/hosts",
                    agent->reply.loopback_name);
}

static void check_each(DoctorReport *report, Agents *passing) {
    Error error;
    for (int i = 0; i < passing->count; i++)
        connection_ask(&passing->connections[i],
                       REQUEST(DO_CHECKUP, .size = trials_most_ranks(&passing->nodes[i])),
                       CHECKUP_SECONDS);
    agents_await(passing, &error);
    set_aside_lost(report, passing);
    for (int i = 0; i < passing->count && !signals_caught(); i++)
        check_node(report, &passing->connections[i], &passing->nodes[i], passing->count == 1);
    for (int i = 0; i < passing->count; i++) {
        const char *check = launch_failed_check(passing, i, &error);
        if (check)
            set_aside(report, passing, i--, check, &error);
    }
}

static void note_duplicate_addresses(DoctorReport *report, const Agents *passing) {
    json_auto_t *owners = json_object();
    for (const Node *node = passing->nodes; node < passing->nodes + passing->count; node++) {
        FOR_EACH (interface, node->interfaces) {
            const char *address = interface->address;
            json_set_count(owners, address, json_get_count(owners, address) + 1);
            if (json_get_count(owners, address) == 2)
                finding_add(
                    &report->findings, NULL, "network", FINDING_NOTE,
                    "%s, on %s, is a duplicate address that several nodes have, so "
                    "clusterrun keeps to %s; for plain mpirun, add --mca btl_tcp_if_include %s",
                    address, interface->name, passing->networks, passing->networks);
        }
    }
}

static void note_rival_addresses(DoctorReport *report, const Node *node, const char *address) {
    const Interface *chosen = interfaces_find(node->interfaces, address);
    FOR_EACH (other, node->interfaces)
        if (chosen && interface_rivals(chosen, other))
            finding_add(&report->findings, node->host, "network", FINDING_NOTE,
                        "it has two addresses on one port or subnet, %s and %s, which Open MPI "
                        "confuses, so clusterrun hides the second; for plain mpirun, run 'sudo ip "
                        "address del %s/%d dev %s' there",
                        address, other->address, other->address, other->prefix, other->name);
}

static void note_workarounds(DoctorReport *report, const Agents *passing) {
    note_duplicate_addresses(report, passing);
    if (passing->first_port)
        finding_add(&report->findings, NULL, "network", FINDING_NOTE,
                    "a firewall blocks some of Open MPI's ports, so clusterrun uses those from %d "
                    "up; for plain mpirun, run 'sudo ufw allow from %.*s' on each node",
                    passing->first_port, (int)strcspn(passing->networks, ","), passing->networks);
    for (int i = 0; i < passing->count; i++) {
        const Node *node = &passing->nodes[i];
        const char *address = passing->connections[i].address;
        note_rival_addresses(report, node, address);
        if (passing->mtu && i == 0)
            finding_add(&report->findings, NULL, "network", FINDING_NOTE,
                        "the links lose large packets, so clusterrun keeps to an MTU of %d; for "
                        "other uses, run 'sudo ip link set %s mtu %d' on each node, or raise the "
                        "switch's MTU",
                        passing->mtu, interfaces_find(node->interfaces, address)->name,
                        passing->mtu);
    }
}

static void note_overridden_settings(DoctorReport *report, const Agents *passing) {
    for (int i = 0; i < passing->count; i++) {
        AUTO_FREE char *settings = mca_list_owners(passing, i, true);
        if (settings)
            finding_add(&report->findings, passing->nodes[i].host, "mpi", FINDING_NOTE,
                        "clusterrun overrides some of its settings for Open MPI (%s); 'clusterrun "
                        "plan JOB' shows what it uses",
                        settings);
    }
}

/* Whether several nodes are joined by a network. */
static bool check_network(DoctorReport *report, Agents *passing) {
    Error error;
    for (int i = 0; i < passing->count && passing->count > 1; i++)
        doctor_note_check(report, passing->connections[i].host, "network");
    if (!network_choose(passing, &error))
        finding_add(&report->findings, NULL, "network", FINDING_FAULT, "%s", error.text);
    else if (passing->count > 1)
        note_workarounds(report, passing);
    note_overridden_settings(report, passing);
    return passing->networks;
}

static void check_meter(DoctorReport *report, const Cluster *cluster) {
    const PowerCommand command = launch_power_command(cluster);
    double watts;
    Error error;
    if (!command.words)
        return;
    if (wall_meter_read(command, &watts, &error))
        finding_add(&report->findings, NULL, "meter", FINDING_NOTE,
                    "power_command shows %g W at the wall%s", watts,
                    json_has(cluster->settings, "slurm")
                        ? "; a batch job runs it on its first node, so it has to work there too"
                        : "");
    else
        finding_add(&report->findings, NULL, "meter", FINDING_FAULT,
                    "power_command gives no watts, so runs get no energy figure: %s", error.text);
}

DoctorReport doctor_check(const Cluster *cluster) {
    DoctorReport report = {0};
    Agents agents = agents_create(cluster);
    Error unused; /* each agent keeps its own fault */
    agents_probe(&agents, SEARCH_ALL, &unused);
    for (int i = 0; i < agents.count; i++)
        doctor_add_node(&report, agents.connections[i].host,
                        agents.nodes[i].host ? &agents.nodes[i] : NULL);
    Agents passing = agents;
    if (json_has(cluster->settings, "slurm") || cluster->in_allocation)
        doctor_check_slurm(&report, cluster);
    check_meter(&report, cluster);
    if (!signals_caught())
        check_each(&report, &passing);
    if (!signals_caught()) {
        bool joined = check_network(&report, &passing);
        if (joined)
            links_measure(&report, &passing);
        set_aside_lost(&report, &passing);
        trials_run(&report, &passing, joined);
    }
    agents.networks = passing.networks;
    text_set(&report.network, agents.networks);
    agents_free(&agents);
    doctor_conclude(&report);
    return report;
}
