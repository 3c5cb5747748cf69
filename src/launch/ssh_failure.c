#include "launch/ssh_failure.h"

#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"

#include <errno.h>
#include <poll.h>
#include <pwd.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel gives up on a neighbour that is off after 3 s. */
enum { CONNECT_MILLISECONDS = 3500, TOOL_SECONDS = 8 };

/* Always true, so that a step can end with it. */
PRINTF_LIKE(3) static bool blame(Connection *agent, const char *cause, const char *remedy, ...) {
    char advice[sizeof agent->why.text];
    va_list arguments;
    va_start(arguments, remedy);
    vsnprintf(advice, sizeof advice, remedy, arguments);
    va_end(arguments);
    error_set(&agent->why, "%s (%s); %s", cause, connection_stderr(agent), advice);
    return true;
}

static const char *setting(const Connection *agent, const char *name) {
    const char *value = route_setting(&agent->route, name);
    return value ? value : "";
}

/* What the tool printed, or NULL if it failed. Takes over `argv`. */
static char *run_tool(json_t *argv) {
    Error unused;
    char *text = argv ? process_output(argv, NULL, NULL, TOOL_SECONDS, &unused) : NULL;
    json_decref(argv);
    return text;
}

/* ssh takes ~ from the account, not from $HOME. */
static char *without_tilde(const char *path) {
    struct passwd entry, *us = NULL;
    char room[4096];
    getpwuid_r(getuid(), &entry, room, sizeof room, &us);
    return us && text_starts_with(path, "~/") ? text_format("%s%s", us->pw_dir, path + 1)
                                              : text_copy(path);
}

/* The end of an ssh or ssh-copy-id command that reaches the node as we do. */
static char *destination(const Connection *agent) {
    const char *port = setting(agent, "port");
    return text_equal(port, "22") ? text_copy(agent->login)
                                  : text_format("-p %s %s", port, agent->login);
}

static bool name_fails(Connection *agent) {
    LookupState state = lookup_wait(agent->route.lookup, LOOKUP_SECONDS);
    return state != LOOKUP_FOUND &&
           blame(agent,
                 state == LOOKUP_UNKNOWN ? "its name is unknown"
                                         : "its name is unknown, and no name server answers",
                 "check the spelling, add %s to /etc/hosts, or use its address",
                 setting(agent, "hostname"));
}

/* 0, or the errno. */
static int try_port(const char *address, const char *port) {
    struct addrinfo *target, hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(address, port, &hints, &target) != 0)
        return EINVAL;
    int fd = socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int cause = fd >= 0 && connect(fd, target->ai_addr, target->ai_addrlen) == 0 ? 0 : errno;
    if (cause == EINPROGRESS) {
        cause = ETIMEDOUT;
        if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, CONNECT_MILLISECONDS) > 0)
            getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    }
    if (fd >= 0)
        close(fd);
    freeaddrinfo(target);
    return cause;
}

/* The name's first IPv4 address or, with none, its first of all. */
static char *address_of(const Connection *agent) {
    const struct addrinfo *one = lookup_addresses(agent->route.lookup);
    while (one->ai_family != AF_INET && !route_is_ipv6_only(&agent->route))
        one = one->ai_next;
    char address[NI_MAXHOST] = "";
    getnameinfo(one->ai_addr, one->ai_addrlen, address, sizeof address, NULL, 0, NI_NUMERICHOST);
    return text_copy(address);
}

static bool connection_fails(Connection *agent, const char *address) {
    const char *port = setting(agent, "port");
    int cause = try_port(address, port);
    if (cause == 0)
        return false;
    if (route_is_ipv6_only(&agent->route))
        return blame(agent, "its name has only an IPv6 address, where it cannot be reached",
                     "clusterrun needs IPv4, so give it such an address, here in /etc/hosts too");
    if (cause == ECONNREFUSED)
        return blame(agent, "no sshd answers",
                     "install and start openssh-server there, and check that %s and port %s are "
                     "the node's",
                     address, port);
    if (cause == EHOSTUNREACH)
        return blame(agent, "it is off or unreachable", "check its power and cable");
    if (cause == ETIMEDOUT)
        return blame(agent, "it does not answer", "check its power, cable and firewall");
    return blame(agent, "it is unreachable", "check its address, %s, and our network", address);
}

/* The name that its key is filed under. */
static char *key_name(const Connection *agent) {
    const char *alias = setting(agent, "hostkeyalias"), *port = setting(agent, "port");
    return *alias                   ? text_copy(alias)
           : text_equal(port, "22") ? text_copy(setting(agent, "hostname"))
                                    : text_format("[%s]:%s", setting(agent, "hostname"), port);
}

/* The lines for it in all known_hosts files, or NULL. *first_file is the first that has any. */
static char *known_keys(const Connection *agent, const char *name, char **first_file) {
    AUTO_FREE char *files = text_format("%s %s", setting(agent, "userknownhostsfile"),
                                        setting(agent, "globalknownhostsfile"));
    char *known = NULL;
    for (char *rest = files, *word; (word = strsep(&rest, " "));) {
        AUTO_FREE char *file = without_tilde(word);
        AUTO_FREE char *lines =
            access(file, R_OK) == 0
                ? run_tool(json_pack("[sssss]", "ssh-keygen", "-F", name, "-f", file))
                : NULL;
        if (!lines || !*lines)
            continue;
        if (!known)
            *first_file = text_copy(file);
        text_append(&known, "%s", lines);
    }
    return known;
}

/* ssh-keyscan prints "HOST TYPE KEY" for each. */
static bool has_any_key(const char *known, char *offered) {
    for (char *line; (line = strsep(&offered, "\n"));)
        if (*line != '#' && strchr(line, ' ') && strstr(known, strchr(line, ' ')))
            return true;
    return false;
}

/* `offered` is NULL if the node could not be asked for its keys. */
static bool host_key_fails(Connection *agent, char *offered) {
    const char *strict = setting(agent, "stricthostkeychecking");
    if (text_equal(strict, "false") || text_equal(strict, "no"))
        return false;
    AUTO_FREE char *name = key_name(agent), *file = NULL, *to = destination(agent);
    AUTO_FREE char *known = known_keys(agent, name, &file);
    if (!known) {
        /* On another port, ssh also takes a matching key that is filed without the port. */
        AUTO_FREE char *other_file = NULL;
        AUTO_FREE char *plain = known_keys(agent, setting(agent, "hostname"), &other_file);
        return !text_equal(strict, "accept-new") &&
               !(plain && offered && has_any_key(plain, offered)) &&
               blame(agent, "its host key is unknown", "run 'ssh %s' once, and accept the key", to);
    }
    return offered && !strstr(known, "@cert-authority") && !has_any_key(known, offered) &&
           blame(agent, "its host key has changed",
                 "if the board was flashed anew, run 'ssh-keygen -f %s -R \"%s\"' and then 'ssh "
                 "%s' once",
                 file, name, to);
}

/* Whether ssh has no key that it can use without asking. */
static bool own_key_fails(Connection *agent) {
    AUTO_FREE char *in_agent = run_tool(json_pack("[ss]", "ssh-add", "-l"));
    if (in_agent || *setting(agent, "identityagent"))
        return false;
    AUTO_FREE char *unusable = NULL, *to = destination(agent);
    const json_t *files = json_object_get(agent->route.settings, "identityfile");
    for (size_t i = 0; i < json_array_size(files); i++) {
        AUTO_FREE char *file = without_tilde(json_string_value(json_array_get(files, i)));
        if (access(file, F_OK) != 0)
            continue;
        AUTO_FREE char *key =
            run_tool(json_pack("[ssssss]", "ssh-keygen", "-y", "-P", "", "-f", file));
        if (key)
            return false;
        unusable = unusable ? unusable : text_copy(file);
    }
    struct stat status;
    if (!unusable)
        return blame(agent, "ssh wants a password, since you have no key",
                     "run 'ssh-keygen' and then 'ssh-copy-id %s'", to);
    if (stat(unusable, &status) == 0 && status.st_mode & (S_IRWXG | S_IRWXO))
        return blame(agent, "ssh ignores your key, since others can read it", "run 'chmod 600 %s'",
                     unusable);
    return blame(agent, "your key needs a passphrase",
                 "run 'eval $(ssh-agent)' and then 'ssh-add %s'", unusable);
}

void ssh_failure_explain(Connection *agent) {
    AUTO_FREE char *to = destination(agent);
    if (agent->route.too_slow) {
        blame(agent, "ssh hangs over its own settings",
              "check CanonicalizeHostname and 'Match exec' in ~/.ssh/config, and the name server");
        return;
    }
    if (agent->route.refused) {
        blame(agent, "ssh refuses its options",
              "correct ~/.ssh/config, or make each word an item of ssh_options, as in [-p, 2222]");
        return;
    }
    if (!agent->route.lookup) {
        if (!host_key_fails(agent, NULL) && !own_key_fails(agent))
            blame(agent, "ssh cannot log in through its proxy",
                  "make 'ssh %s true' work without a question; 'ssh-copy-id' ends those for a "
                  "password",
                  to);
        return;
    }
    if (name_fails(agent))
        return;
    AUTO_FREE char *address = address_of(agent);
    if (connection_fails(agent, address))
        return;
    AUTO_FREE char *offered = run_tool(
        json_pack("[ssssss]", "ssh-keyscan", "-T", "4", "-p", setting(agent, "port"), address));
    if (!offered || !*offered)
        blame(agent, "it accepts connections, but sshd does not answer on them",
              "check that port %s is sshd's and that the node is not overloaded, and read "
              "'journalctl -u ssh' there",
              setting(agent, "port"));
    else if (!host_key_fails(agent, offered) && !own_key_fails(agent))
        blame(agent, "it does not take your key, so ssh wants a password",
              "run 'ssh-copy-id %s', and check that %s is the right user there", to,
              setting(agent, "user"));
}
