#include "result/journal.h"

#include "base/memory.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Up to here, rewriting result.json is cheap, and it stays current for the user's own scripts. */
enum { MOST_RUNS_WITHOUT = 32 };

static char *first_line(const char *text) {
    return text_format("{\"follows\":\"%016" PRIx64 "\"}\n", text_hash(text));
}

bool journal_begin(Journal *journal, const Result *result, const char *folder, Error *error) {
    if (result->runs.count <= MOST_RUNS_WITHOUT)
        return result_save(result, folder, error);
    json_auto_t *document = result_json(result);
    AUTO_FREE char *text = result_text(document), *line = first_line(text);
    /* In proportion, so that each run's share of the rewriting is the same in any sweep. */
    journal->room = (int64_t)strlen(text) / 2;
    if (!result_write_file(folder, RESULT_FILE, text, error))
        return false;
    Error unused; /* without a journal, every save is a whole one */
    journal->is_open = result_write_file(folder, JOURNAL_FILE, line, &unused);
    return true;
}

static bool append(const char *folder, const char *line) {
    AUTO_FREE char *path = text_format("%s/" JOURNAL_FILE, folder);
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool ok = write(fd, line, strlen(line)) == (ssize_t)strlen(line) && fdatasync(fd) == 0;
    return close(fd) == 0 && ok;
}

bool journal_add(Journal *journal, const Result *result, int run, json_t *changed_inputs,
                 const char *folder, Error *error) {
    if (!journal->is_open)
        return journal_begin(journal, result, folder, error);
    json_auto_t *entry =
        json_pack("{si so sO}", "index", run, "run",
                  schema_save(&run_schema, &result->runs.items[run]), "inputs", changed_inputs);
    AUTO_FREE char *line = json_dumps(entry, JSON_COMPACT);
    text_append(&line, "\n");
    journal->room -= (int64_t)strlen(line);
    /* A failure may leave half a line, after which no other would be read. */
    journal->is_open = append(folder, line);
    if (journal->is_open && journal->room > 0)
        return true;
    return journal_begin(journal, result, folder, error) || journal->is_open;
}

void journal_replay(const char *journal, const char *text, json_t *document) {
    AUTO_FREE char *first = journal ? first_line(text) : NULL;
    if (!first || !text_starts_with(journal, first))
        return;
    json_t *runs = json_object_get(document, NAME_OF(Result, runs));
    json_t *inputs = json_object_get(document, NAME_OF(Result, inputs));
    for (const char *line = journal + strlen(first), *end; (end = strchr(line, '\n'));
         line = end + 1) {
        json_auto_t *entry = json_loadb(line, (size_t)(end - line), 0, NULL);
        json_t *run = json_object_get(entry, "run");
        if (!run || json_array_set(runs, (size_t)json_get_count(entry, "index"), run) != 0)
            return;
        json_object_update(inputs, json_object_get(entry, "inputs"));
    }
}
