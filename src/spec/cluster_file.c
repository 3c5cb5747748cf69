/* Reading a cluster file, or an Open MPI hostfile. */
#include "spec/cluster.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "base/text_file.h"
#include "spec/hosts.h"
#include "spec/section.h"
#include "spec/tables.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

enum { MOST_MENTIONS = 16 * MOST_HOSTS, HIGHEST_PORT = 65535 };

#define BLANKS " \t\f\v"

typedef struct {
    Cluster *cluster;
    json_t *excluded; /* by a hostfile's ^HOST, wherever that stands */
    size_t mentions;  /* of hosts, so that repeated ranges cannot take for ever */
} Reading;

/* What follows the host on a hostfile's line; 0 or NULL for what is not there. */
typedef struct {
    int64_t slots, most_slots, port;
    const char *user;
    bool has_slots;
} HostWords;

bool cluster_parse_network(const char *text, uint32_t *address, int *prefix) {
    AUTO_FREE char *copy = text_copy(text);
    char *length = copy;
    struct in_addr parsed;
    int64_t bits;
    if (inet_pton(AF_INET, strsep(&length, "/"), &parsed) != 1 || !length ||
        !number_parse_count(length, &bits) || bits < 1 || bits > 32)
        return false;
    *prefix = (int)bits;
    *address = ntohl(parsed.s_addr) & ~0u << (32 - bits);
    return true;
}

static bool add_host(Cluster *cluster, const char *name, int64_t slots, const HostWords *words,
                     Error *error) {
    const char *host = hosts_without_user(name);
    if ((slots && words->has_slots) || (host != name && words->user))
        return fail(error, "the %s of %s is given twice; keep one",
                    slots && words->has_slots ? "count" : "user", host);
    if (words->has_slots && words->slots == 0)
        return true; /* it takes no ranks */
    slots += words->slots;
    if (words->most_slots && (slots == 0 || slots > words->most_slots))
        slots = words->most_slots;
    if (words->port) {
        if (!json_has(cluster->settings, CLUSTER_PORTS))
            json_object_set_new(cluster->settings, CLUSTER_PORTS, json_object());
        json_t *ports = json_object_get(cluster->settings, CLUSTER_PORTS);
        if (json_has(ports, host) && json_get_count(ports, host) != words->port)
            return fail(
                error, "%s has two ports; give each node a name of its own in ~/.ssh/config", host);
        json_set_count(ports, host, words->port);
    }
    AUTO_FREE char *login = words->user ? text_format("%s@%s", words->user, name) : text_copy(name);
    return hosts_add(cluster->hosts, login, slots, error);
}

/* With no `words`, they are excluded. */
static bool add_hosts(Reading *reading, const char *pattern, const HostWords *words, Error *error) {
    json_auto_t *named = json_object();
    if (!hosts_expand(pattern, named, error))
        return false;
    const char *name;
    json_t *slots;
    json_object_foreach (named, name, slots) {
        if (!words)
            json_object_set_new(reading->excluded, hosts_without_user(name), json_true());
        else if (!add_host(reading->cluster, name, json_integer_value(slots), words, error))
            return false;
    }
    reading->mentions += json_object_size(named);
    return (json_object_size(reading->cluster->hosts) <= MOST_HOSTS &&
            reading->mentions <= MOST_MENTIONS) ||
           fail(error, "this passes the limit of %d hosts, or of %d with repeats", MOST_HOSTS,
                MOST_MENTIONS);
}

static bool take_word(Reading *reading, const char *key, const char *word, Error *error) {
    uint32_t address;
    int prefix;
    if (strcasecmp(key, "nodes") == 0)
        return add_hosts(reading, word, &(HostWords){0}, error);
    if (strcasecmp(key, "user") == 0)
        return hosts_check_user(word, error);
    if (strcasecmp(key, "mpirun_options") == 0 && word[0] == '-' && strchr(word, ' '))
        return fail(error, "make each word an item of its own, as in [--mca, btl, \"self,tcp\"]");
    if (strcasecmp(key, "network") == 0 && !cluster_parse_network(word, &address, &prefix))
        return fail(error, "network must be a subnet such as 192.168.1.0/24, not '%.60s'", word);
    return true;
}

static bool take_words(Reading *reading, const char *key, const Item *item, Error *error) {
    for (size_t i = 0; i < item->count; i++)
        if (!take_words(reading, key, item->children[i], error))
            return false;
    if (!*item->text || take_word(reading, key, item->text, error))
        return true;
    item_blame(item, error);
    return false;
}

/* The program's path becomes absolute, since a batch job reads a copy of this file. */
static bool settle_power_command(const Cluster *cluster, const Item *map, Error *error) {
    json_t *words = json_object_get(cluster->settings, CLUSTER_POWER_COMMAND);
    if (!json_is_array(words))
        return true;
    const Item *item = item_named(map, CLUSTER_POWER_COMMAND);
    const char *program = json_string_value(json_array_get(words, 0));
    if (!program || !*program)
        return fail_at(item, error, "power_command names no program; give one, or leave it out");
    AUTO_FREE char *path = key_path(program, cluster->folder);
    if (strchr(program, ' ') && !path_exists(path))
        return fail_at(item, error,
                       "make each word of power_command an item of its own, as in [./plug, "
                       "--watts], or use a shell: [sh, -c, \"...\"]");
    if (strchr(program, '/'))
        json_array_set_new(words, 0, json_text(path));
    return true;
}

static bool read_map(Reading *reading, const Item *map, Error *error) {
    if (!map)
        return true;
    if (!section_expect_map(map, "nodes: [n1, n2]", error))
        return false;
    json_auto_t *settings = section_read(cluster_keys, map, NULL, error);
    for (size_t i = 0; settings && i < map->count; i += 2) {
        const Item *name = map->children[i], *value = map->children[i + 1];
        if (!value->is_null && !take_words(reading, name->text, value, error))
            return false;
    }
    return settings && json_object_update(reading->cluster->settings, settings) == 0 &&
           settle_power_command(reading->cluster, map, error);
}

/* Whatever its case, and with '-' for '_'. `names` has a space at each end. */
static bool is_one_of(const char *word, const char *names) {
    AUTO_FREE char *spaced = text_format(" %s ", word);
    for (char *dash; (dash = strchr(spaced, '-'));)
        *dash = '_';
    return strcasestr(names, spaced);
}

static bool read_count(const char *word, const char *value, int least, int most, int64_t *count,
                       Error *error) {
    return (number_parse_count(value, count) && *count >= least && *count <= most) ||
           fail(error, "%s must be a whole number from %d to %d, not '%.60s'", word, least, most,
                value);
}

static bool read_host_word(HostWords *words, const char *word, const char *value, Error *error) {
    int64_t unused;
    if (value && is_one_of(word, " slots cpu count ")) {
        words->has_slots = true;
        return read_count(word, value, 0, MOST_SLOTS, &words->slots, error);
    }
    if (value && is_one_of(word, " max_slots slots_max max_cpu cpu_max max_count count_max "))
        return read_count(word, value, 0, MOST_SLOTS, &words->most_slots, error);
    if (value && is_one_of(word, " port "))
        return read_count(word, value, 1, HIGHEST_PORT, &words->port, error);
    if (value && is_one_of(word, " username user_name ")) {
        words->user = value;
        return hosts_check_user(value, error);
    }
    /* These describe the hardware, which each node's agent finds out anyway. */
    if (value && is_one_of(word, " boards sockets sockets_per_board cores cores_per_socket "))
        return read_count(word, value, 1, MOST_SLOTS, &unused, error);
    return fail(error,
                "expected one host a line, then slots=N, max_slots=N, username=NAME or port=N, "
                "not '%.60s'",
                word);
}

/* [^]HOST[:SLOTS] [WORD=VALUE...] */
static bool read_host_line(Reading *reading, char *line, Error *error) {
    char *rest;
    const char *pattern = strtok_r(line, BLANKS, &rest);
    if (!pattern)
        return true;
    HostWords words = {0};
    for (const char *word; (word = strtok_r(NULL, BLANKS "=", &rest));)
        if (!read_host_word(&words, word, strtok_r(NULL, BLANKS "=", &rest), error))
            return false;
    bool excludes = *pattern == '^';
    return add_hosts(reading, pattern + excludes, excludes ? NULL : &words, error);
}

/* Turns comments of all three kinds (#, and C's two) into spaces, so that lines keep their numbers.
 * It stops at one that is never closed. */
static void blank_comments(char *text) {
    for (char *c = text; *c;) {
        size_t length = 0;
        if (*c == '#' || text_starts_with(c, "//")) {
            length = strcspn(c, "\n");
        } else if (text_starts_with(c, "/*")) {
            const char *close = c + 2;
            while (*close && !text_starts_with(close, "*/"))
                close++;
            if (!*close)
                return;
            length = (size_t)(close + 2 - c);
        }
        for (size_t i = 0; i < length; i++)
            c[i] = c[i] == '\n' ? '\n' : ' ';
        c += length ? length : 1;
    }
}

/* Its comments have been blanked. */
static bool read_hostfile(Reading *reading, char *text, Error *error) {
    int number = 1;
    for (char *line; (line = strsep(&text, "\n")); number++)
        if (!(strstr(line, "/*") ? fail(error, "this comment is never closed; end it with */")
                                 : read_host_line(reading, line, error)))
            return fail_within(error, "%s:%d:1", reading->cluster->source, number);
    json_t *hosts = reading->cluster->hosts, *slots;
    json_auto_t *all = json_copy(hosts);
    const char *name;
    json_object_foreach (all, name, slots)
        if (json_has(reading->excluded, hosts_without_user(name)))
            json_object_del(hosts, name);
    return true;
}

/* In a hostfile, a colon stands only before a count or within an IPv6 address. */
static bool is_yaml(const char *text) {
    for (const char *colon = text; (colon = strchr(colon, ':')); colon++)
        if (colon > text && colon[-1] != ':' &&
            (strchr("\"'", colon[-1]) || strchr(BLANKS "\n[{\"'", colon[1])))
            return true;
    return false;
}

bool cluster_read_file(Cluster *cluster, const char *path, Error *error) {
    AUTO_FREE char *absolute = path_absolute(NULL, path);
    cluster->folder = path_folder(absolute);
    cluster->source = text_copy(path);
    AUTO_FREE char *text = text_file_read(path, DOCUMENT_MOST_BYTES, error);
    if (!text)
        return false;
    AUTO_FREE char *bare = text_copy(text);
    blank_comments(bare);
    Document document = {0};
    json_auto_t *excluded = json_object();
    Reading reading = {.cluster = cluster, .excluded = excluded};
    bool ok = is_yaml(bare) ? document_parse(&document, path, text, error) &&
                                  read_map(&reading, document.root, error)
                            : read_hostfile(&reading, bare, error);
    document_free(&document);
    return ok &&
           (json_object_size(cluster->hosts) > 0 || json_has(cluster->settings, "slurm") ||
            fail(error, "%s:1:1: no nodes are named; add a line such as 'nodes: [n1, n2]'", path));
}
