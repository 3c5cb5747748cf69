/* Only options that Slurm 17.11 has. */
#include "slurm/script.h"

#include "base/memory.h"
#include "base/text.h"
#include "protocol/folders.h"
#include "protocol/requests.h"
#include "slurm/submission.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* sbatch has quoting rules of its own, and expands nothing. */
static void add_word(char **script, const char *word) {
    bool plain = true;
    for (const char *c = word; *c; c++)
        plain = plain && (isalnum((unsigned char)*c) || strchr("-_=:,./+@%[]", *c));
    text_append(script, "%s", plain ? "" : "\"");
    for (const char *c = word; *c; c++)
        text_append(script, "%s%c", *c == '"' || *c == '\\' ? "\\" : "",
                    iscntrl((unsigned char)*c) ? ' ' : *c);
    text_append(script, "%s", plain ? "" : "\"");
}

static void add_option(char **script, const char *name, const char *value) {
    if (!value)
        return;
    text_append(script, "\n#SBATCH --%s=", name);
    add_word(script, value);
}

/* Each option's name -> its value, or true. */
static json_t *resources_of(const SlurmRequest *request) {
    const SlurmSettings *settings = &request->settings;
    json_t *options = json_pack("{so ss}", "nodes", json_sprintf("%d", request->nodes.count),
                                "ntasks-per-node", "1");
    if (settings->exclusive)
        json_object_set_new(options, "exclusive", json_true());
    else
        json_object_set_new(options, "cpus-per-task", json_sprintf("%d", request->cpus));
    json_set_text(options, "mem",
                  settings->exclusive && !request_has_option(request, "--mem") ? "0" : NULL);
    if (request->outlives_nodes)
        json_object_set_new(options, "no-kill", json_true());
    json_set_text(options, "gres", settings->gres);
    long minutes = isnan(settings->time) ? 0 : lround(ceil(settings->time / 60));
    if (minutes > 0)
        json_object_set_new(options, "time",
                            json_sprintf("%02ld:%02ld:00", minutes / 60, minutes % 60));
    json_set_text(options, "partition", settings->partition);
    json_set_text(options, "account", settings->account);
    AUTO_FREE char *excluded = NULL;
    FOR_EACH (node, request->partition.nodes)
        if (!node->usable)
            text_append(&excluded, "%s%s", excluded ? "," : "", node->host);
    json_set_text(options, "exclude", excluded);
    return options;
}

static void add_resources(char **script, const SlurmRequest *request) {
    json_auto_t *options = resources_of(request);
    const char *name;
    json_t *value;
    json_object_foreach (options, name, value) {
        if (json_is_true(value))
            text_append(script, "\n#SBATCH --%s", name);
        add_option(script, name, json_string_value(value));
    }
}

json_t *script_salloc_words(const SlurmRequest *request, const char *job_name) {
    json_auto_t *options = resources_of(request);
    json_set_text(options, "job-name", job_name);
    json_t *words = json_pack("[s]", "salloc"), *value;
    const char *name;
    json_object_foreach (options, name, value) {
        if (json_is_true(value))
            json_array_append_new(words, json_sprintf("--%s", name));
        else if (json_is_string(value))
            json_array_append_new(words, json_sprintf("--%s=%s", name, json_string_value(value)));
    }
    json_array_extend(words, request->settings.options);
    return words;
}

char *script_text(const SlurmRequest *request, const char *name, const char *folder,
                  const char *token) {
    char *script = text_copy("#!/bin/sh");
    size_t i, length = strnlen(name, 200);
    while (length > 0 && (name[length] & 0xc0) == 0x80)
        length--; /* not in the middle of a UTF-8 character */
    AUTO_FREE char *label = text_format("%.*s", (int)length, name);
    add_option(&script, "job-name", label);
    add_resources(&script, request);
    /* Slurm fails a job without a word if the folder for its output is missing on the node. */
    add_option(&script, "output", "/dev/null");
    add_option(&script, "comment", token);
    json_t *option;
    json_array_foreach (request->settings.options, i, option) {
        const char *word = json_string_value(option);
        text_append(&script, "%s", i == 0 || *word == '-' ? "\n#SBATCH " : " ");
        add_word(&script, word);
    }
    AUTO_FREE char *quoted = text_for_shell(folder);
    text_append(
        &script,
        "\n\n"
        "# 'clusterrun submit' freezes the job, its inputs and the program in this folder.\n"
        "folder=%s\n"
        "token=%s\n\n"
        "# A node that does not share the folder has been given a copy.\n"
        "if [ ! -e \"$folder/" SUBMISSION_FOLDER "/$token\" ]; then\n"
        "    home=$(getent passwd \"$(id -u)\" | cut -d: -f6)\n"
        "    folder=$home/" HOME_CACHE "/$(uname -n)/" JOB_COPIES "/$token\n"
        "    for spare in " SPARE_PARENTS "; do\n"
        "        spare=$spare/" SPARE_CACHE "$(id -u)\n"
        "        if [ ! -d \"$folder\" ] && [ ! -h \"$spare\" ] && [ -O \"$spare\" ]; then\n"
        "            folder=$spare/$(uname -n)/" JOB_COPIES "/$token\n"
        "        fi\n"
        "    done\n"
        "fi\n"
        "cd \"$folder\" || exit 3\n\n"
        "# It starts the ranks itself, on the nodes of the allocation.\n"
        "exec " SUBMISSION_PROGRAM " _batch 2>>" SUBMISSION_LOG "\n",
        quoted, token);
    return script;
}
