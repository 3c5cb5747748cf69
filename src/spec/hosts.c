#include "spec/hosts.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/text_file.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 255 };

typedef struct {
    const char *pattern;
    json_t *hosts;
    int64_t slots; /* of the item at hand; 0 if it has no count */
    int named;     /* repeats included, so that they cannot take for ever */
    Error *error;
} Expansion;

static bool is_plain(const char *name, const char *punctuation) {
    for (const char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr(punctuation, *c))
            return false;
    return *name && *name != '-' && strlen(name) <= LONGEST_NAME;
}

bool hosts_check_user(const char *user, Error *error) {
    return is_plain(user, "._-@") ||
           fail(error, "'%.80s' cannot be a user name: use letters, digits, '.', '_' and '-'%s",
                user, text_file_ascii_hint(user));
}

bool hosts_add(json_t *hosts, const char *name, int64_t slots, Error *error) {
    int64_t sum = slots + json_get_count(hosts, name);
    if (sum > MOST_SLOTS)
        return fail(error, "%s passes the limit of %d slots", name, MOST_SLOTS);
    json_object_set_new(hosts, name, sum ? json_integer(sum) : json_null());
    return true;
}

static bool add_host(Expansion *expansion, const char *name) {
    const char *at = strrchr(name, '@');
    if (!is_plain(name, "._-@") || *name == '@' || (at && !is_plain(at + 1, "._-")))
        return fail(expansion->error,
                    "'%.80s' cannot be a host name: use letters, digits, '.', '_' and '-', and "
                    "no '-' in front%s",
                    name, text_file_ascii_hint(name));
    if (!hosts_add(expansion->hosts, name, expansion->slots, expansion->error))
        return false;
    return (++expansion->named <= MOST_HOSTS && json_object_size(expansion->hosts) <= MOST_HOSTS) ||
           fail(expansion->error, "'%.80s' passes the limit of %d hosts", expansion->pattern,
                MOST_HOSTS);
}

static bool parse_index(const char *text, long *index) {
    size_t length = strlen(text);
    *index = strtol(text, NULL, 10);
    return length > 0 && length < 10 && strspn(text, "0123456789") == length;
}

static bool expand(Expansion *expansion, const char *name) {
    const char *open = strchr(name, '['), *close = open ? strchr(open, ']') : NULL;
    if (!close || strlen(name) > 16 * MOST_HOSTS || open - name > LONGEST_NAME)
        return add_host(expansion, name);
    AUTO_FREE char *spans = text_format("%.*s", (int)(close - open - 1), open + 1);
    for (char *rest = spans, *span; (span = strsep(&rest, ","));) {
        const char *from = text_trim(strsep(&span, "-"));
        long first, last;
        if (!parse_index(from, &first) || !parse_index(span ? text_trim(span) : from, &last) ||
            last < first)
            return fail(expansion->error,
                        "'%.80s' is not a host range; write one as jetson-[1-4] or n[01-04,07]",
                        expansion->pattern);
        for (long index = first; index <= last; index++) {
            AUTO_FREE char *next = text_format("%.*s%0*ld%s", (int)(open - name), name,
                                               (int)strlen(from), index, close + 1);
            if (!expand(expansion, next))
                return false;
        }
    }
    return true;
}

/* With or without brackets, a zone and a count. */
static bool is_ipv6(const char *host) {
    host += *host == '[';
    AUTO_FREE char *address = text_format("%.*s", (int)strcspn(host, "%]"), host);
    struct in6_addr unused;
    if (inet_pton(AF_INET6, address, &unused) == 1)
        return true;
    char *count = strrchr(address, ':');
    if (count)
        *count = '\0';
    return inet_pton(AF_INET6, address, &unused) == 1;
}

/* PATTERN[:SLOTS]. For all of a node's cores, Open MPI has :auto and :*. */
static bool expand_item(Expansion *expansion, char *item) {
    if (is_ipv6(hosts_without_user(item)))
        return fail(expansion->error,
                    "'%.80s' is an IPv6 address, but clusterrun needs IPv4; give the node's IPv4 "
                    "address or its name",
                    item);
    char *count = item;
    const char *pattern = strsep(&count, ":");
    long slots = 0;
    if (count && !text_equal(count, "auto") && !text_equal(count, "*") &&
        (!parse_index(count, &slots) || slots < 1))
        return fail(expansion->error,
                    "'%.80s:%.40s' cannot be a host name: only a count of slots may follow the "
                    "colon, as in n1:2",
                    pattern, count);
    expansion->slots = slots;
    return expand(expansion, pattern);
}

bool hosts_expand(const char *text, json_t *hosts, Error *error) {
    AUTO_FREE char *copy = text_copy(text);
    Expansion expansion = {.pattern = text, .hosts = hosts, .error = error};
    bool in_range = false;
    for (char *start = copy, *c = copy;; c++) {
        in_range = *c == '[' || (in_range && *c != ']');
        if (*c && (*c != ',' || in_range))
            continue;
        bool last = !*c;
        *c = '\0';
        if (!expand_item(&expansion, text_trim(start)))
            return false;
        if (last)
            return true;
        start = c + 1;
    }
}

const char *hosts_without_user(const char *name) {
    const char *at = strrchr(name, '@');
    return at ? at + 1 : name;
}
