#include "launch/saved_logins.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *login;
    json_t *options;
} Login;

static const Field fields[] = {
    {FIELD(Login, login), .required = true}, {TEXTS(Login, options), .if_unset = AS_EMPTY}, {0}};
static const Schema schema = {sizeof(Login), .fields = fields};

static char *path_in(const char *folder) {
    return text_format("%s/logins.json", folder);
}

bool saved_logins_add(const char *folder, const Agents *agents, Error *error) {
    AUTO_FREE char *path = path_in(folder);
    json_auto_t *before = json_load_file(path, 0, NULL), *now = json_object();
    json_object_update(now, before);
    FOR_EACH_AGENT (agent, agents)
        if (agent->login)
            json_object_set_new(now, agent->host,
                                schema_save(&schema, &(Login){agent->login, agent->route.options}));
    if (json_object_size(now) == 0 || json_equal(now, before))
        return true;
    AUTO_FREE char *text = json_dumps(now, JSON_INDENT(2));
    return file_write(path, text, strlen(text), error);
}

void saved_logins_apply(const char *folder, Agents *agents) {
    AUTO_FREE char *path = path_in(folder);
    json_auto_t *logins = json_load_file(path, 0, NULL);
    FOR_EACH_AGENT (agent, agents) {
        Login login;
        Error unused;
        if (!schema_load(&schema, &login, json_object_get(logins, agent->host), &unused))
            continue;
        free(agent->login);
        json_decref(agent->route.options);
        agent->local = false;
        agent->as_another_user = strchr(login.login, '@');
        agent->login = (char *)login.login;
        agent->route.options = login.options;
    }
}

void saved_logins_remove(const char *folder) {
    AUTO_FREE char *path = path_in(folder);
    unlink(path);
}
