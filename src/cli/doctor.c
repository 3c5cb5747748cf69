/* `doctor`: checks the nodes. */
#include "cli/cli.h"

#include "base/signals.h"
#include "doctor/doctor.h"
#include "report/diagnostics.h"

static int check_cluster(const Options *options, Cluster *cluster) {
    Error error;
    signals_catch();
    DoctorReport report = doctor_check(cluster);
    int code = doctor_count_faults(&report) ? EXIT_WRONG : EXIT_OK;
    if (signals_none_caught(&error)) {
        diagnostics_print(console_text_stream(options->json), &report, cluster->source);
        json_auto_t *document = doctor_report_json(&report);
        if (options->json)
            console_print_json(document);
    } else {
        code = console_fail(options->json, EXIT_FAILED, &error);
    }
    doctor_report_free(&report);
    return code;
}

int cli_doctor(const Options *options) {
    if (options->argument_count > 0)
        return cli_refuse(options,
                          "doctor takes no arguments; name nodes with --hosts or --cluster");
    Cluster cluster;
    int code = cli_find_hosts(options, EXIT_WRONG, &cluster);
    if (code == EXIT_OK)
        code = check_cluster(options, &cluster);
    cluster_free(&cluster);
    return code;
}
