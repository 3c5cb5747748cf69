/* Host names and ranges, as given to --hosts: one list a line. */
#include "fuzz.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/hosts.h"

#include <string.h>

static bool read_list(const char *text) {
    json_auto_t *hosts = json_object(), *again = json_object();
    Error error = {""};
    if (!hosts_expand(text, hosts, &error)) {
        REQUIRE(*error.text);
        return false;
    }
    REQUIRE(json_object_size(hosts) >= 1 && json_object_size(hosts) <= MOST_HOSTS);
    const char *name;
    json_t *slots;
    json_object_foreach (hosts, name, slots) {
        /* Neither a shell nor ssh may take it for anything else. */
        AUTO_FREE char *quoted = text_for_shell(name);
        REQUIRE(text_equal(quoted, name) && !strchr("-@", *name));
        REQUIRE(!strrchr(name, '@') || !strchr("-", strrchr(name, '@')[1]));
        AUTO_FREE char *item = json_is_null(slots)
                                   ? text_copy(name)
                                   : text_format("%s:%lld", name, json_integer_value(slots));
        REQUIRE(hosts_expand(item, again, &error));
    }
    REQUIRE(json_equal(hosts, again));
    return true;
}

bool fuzz_hosts(const char *bytes, size_t size) {
    (void)size;
    AUTO_FREE char *copy = text_copy(bytes);
    bool any = false;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        any = read_list(line) || any;
    return any;
}
