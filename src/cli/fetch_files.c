/* `fetch`, for a job that was not submitted: brings the files that it left on nodes. */
#include "cli/submit.h"

#include "base/memory.h"
#include "base/text.h"
#include "launch/gather.h"
#include "launch/saved_logins.h"
#include "report/page.h"
#include "report/table.h"
#include "result/recovery.h"

#include <unistd.h>

/* A cluster file may name a user for each host. */
static void keep_only(Cluster *cluster, json_t *wanted) {
    json_t *hosts = json_object(), *unused;
    json_auto_t *names = json_object();
    const char *name;
    json_object_foreach (cluster->hosts, name, unused)
        json_set_text(names, hosts_without_user(name), name);
    json_object_foreach (wanted, name, unused)
        json_object_set_new(hosts, json_has(names, name) ? json_get_text(names, name) : name,
                            json_null());
    json_decref(cluster->hosts);
    cluster->hosts = hosts;
    cluster->in_allocation = false;
    if (!cluster->source)
        cluster->source = text_copy("files_left");
}

/* The nodes are reached as the job reached them, unless the options say how. */
static bool bring(const Options *options, Cluster *cluster, Result *result, const char *folder,
                  Error *left, Error *error) {
    json_auto_t *hosts = gather_hosts(result);
    keep_only(cluster, hosts);
    Agents agents = agents_create(cluster);
    if (!options->cluster && !options->hosts)
        saved_logins_apply(folder, &agents);
    agents_probe(&agents, SEARCH_NO_GPUS, error);
    bool ok = gather_and_save(&agents, result, folder, left, error);
    agents_free(&agents);
    return ok;
}

static bool has_files(const Result *result) {
    FOR_EACH (run, result->runs)
        if (run_is_external(run) || run->files || run->files_left || run->earlier_attempts.count)
            return true;
    return false;
}

static int bring_and_save(const Options *options, Cluster *cluster, Result *result,
                          const char *folder, FILE *stream) {
    Error error, left = {""};
    if (!bring(options, cluster, result, folder, &left, &error))
        return console_fail(options->json, EXIT_FAILED, &error);
    if (!page_save_result(result, folder, &error))
        print_safely(stderr, "clusterrun: %s\n", error.text);
    FOR_EACH (run, result->runs)
        for (size_t i = 0; i < json_array_size(run->warnings); i++)
            print_safely(stderr, "warning: run %td: %s\n", run - result->runs.items + 1,
                         json_string_value(json_array_get(run->warnings, i)));
    if (*left.text)
        return console_fail(options->json, EXIT_FAILED, &left);
    print_safely(stream, "No files are left on any node.\nSaved in %s\n", folder);
    if (options->json)
        console_print_result(result);
    return EXIT_OK;
}

int fetch_files(const Options *options, const char *folder, FILE *stream) {
    AUTO_RESULT Result result = {0};
    Cluster cluster = {0};
    Error error;
    int lock;
    bool ok = result_lock(folder, &lock, &error) && result_load_locked(&result, folder, &error) &&
              (result.status != STATUS_RUNNING ||
               fail(&error, "%s is in use by a job on %s; run fetch there", folder,
                    result.launcher ? result.launcher : "another machine")) &&
              (has_files(&result) ||
               fail(&error,
                    "%s is not the folder of a submitted job, and its runs leave no files on "
                    "nodes, so there is nothing to fetch",
                    folder)) &&
              cli_find_cluster(options, NULL, &cluster, &error);
    int code = ok ? bring_and_save(options, &cluster, &result, folder, stream)
                  : console_fail(options->json, EXIT_REFUSED, &error);
    cluster_free(&cluster);
    if (lock >= 0)
        close(lock);
    return code;
}
