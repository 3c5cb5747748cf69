/* `init`: writes the user's cluster file. */
#include "cli/cli.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/text_file.h"
#include "report/table.h"
#include "spec/hosts.h"
#include "spec/section.h"
#include "spec/tables.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define HEADER                                                                                     \
    "# The nodes that clusterrun runs jobs on. 'clusterrun help cluster' lists further keys.\n"

/* Adds the old file's keys other than `nodes`, or refuses a file that is no cluster file. */
static bool keep_settings(json_t *tree, const char *path, Error *error) {
    Document document = {0};
    AUTO_FREE char *text = text_file_read(path, DOCUMENT_MOST_BYTES, error);
    bool ok = text && document_parse(&document, path, text, error);
    if (ok && document.root && document.root->kind == ITEM_MAP) {
        json_auto_t *checked = section_read(cluster_keys, document.root, NULL, error);
        json_auto_t *settings = checked ? item_tree(document.root) : NULL;
        const char *name;
        json_t *value;
        json_object_foreach (settings, name, value)
            if (strcasecmp(name, "nodes") != 0)
                json_object_set(tree, name, value);
        ok = checked != NULL;
    }
    document_free(&document);
    return ok || fail(error, "%s; correct or remove that file first", error->text);
}

/* Its comments are the user's, so the old file is never lost. */
static bool back_up(const Options *options, const char *path, const char *old, size_t size,
                    Error *error) {
    for (int number = 1;; number++) {
        AUTO_FREE char *backup = text_format("%s.%d", path, number);
        if (access(backup, F_OK) == 0)
            continue;
        if (!file_write(backup, old, size, error))
            return false;
        print_safely(console_text_stream(options->json), "Kept the earlier file as %s\n", backup);
        return true;
    }
}

static bool write_cluster(const Options *options, const char *path, json_t *hosts, Error *error) {
    if (options->argument_count == 0)
        return fail(error, "name the nodes, as in: clusterrun init 'jetson-[1-4]'");
    json_auto_t *tree = json_pack("{s[]}", "nodes");
    for (int i = 0; i < options->argument_count; i++) {
        if (!hosts_expand(options->arguments[i], hosts, error))
            return false;
        json_append_text(json_object_get(tree, "nodes"), options->arguments[i]);
    }
    size_t size = 0;
    bool exists = access(path, F_OK) == 0;
    AUTO_FREE char *old = exists ? file_read(path, DOCUMENT_MOST_BYTES, &size, error) : NULL;
    if (exists && !old)
        return false;
    if (old && !keep_settings(tree, path, error))
        return false;
    AUTO_FREE char *keys = document_text(tree), *text = text_format(HEADER "%s", keys);
    AUTO_FREE char *folder = path_folder(path);
    return text_equal(old, text) ||
           (folder_make(folder, error) && (!old || back_up(options, path, old, size, error)) &&
            file_write(path, text, strlen(text), error));
}

int cli_init(const Options *options) {
    AUTO_FREE char *path = options->cluster ? text_copy(options->cluster) : cluster_user_file();
    json_auto_t *hosts = json_object();
    Error error;
    if (!write_cluster(options, path, hosts, &error))
        return console_fail(options->json, EXIT_REFUSED, &error);
    long long count = (long long)json_object_size(hosts);
    AUTO_FREE char *quoted = path_for_shell(path);
    print_safely(console_text_stream(options->json),
                 "%s names %lld node%s. Check them with: clusterrun doctor%s%s\n", path, count,
                 text_plural(count), options->cluster ? " --cluster " : "",
                 options->cluster ? quoted : "");
    if (!options->cluster && getenv("CLUSTERRUN_CLUSTER"))
        fputs("warning: CLUSTERRUN_CLUSTER is set, and comes before this file\n", stderr);
    if (options->json) {
        json_auto_t *document = json_pack("{so sI}", "file", json_text(path), "nodes", count);
        console_print_json(document);
    }
    return EXIT_OK;
}
