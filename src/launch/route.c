#include "launch/route.h"

#include "base/clock.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "spec/hosts.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <string.h>
#include <strings.h>

enum { SETTINGS_SECONDS = 5 }; /* ssh's own file can have it look names up, or run commands */

static json_t *read_settings(char *text) {
    json_t *settings = json_object();
    for (char *value; (value = strsep(&text, "\n"));) {
        const char *name = strsep(&value, " ");
        if (value && !json_has(settings, name))
            json_object_set_new(settings, name, json_array());
        if (value)
            json_array_append_new(json_object_get(settings, name), json_string_nocheck(value));
    }
    return settings;
}

void route_find(Route *route, const char *login) {
    json_auto_t *argv = json_pack("[ssss]", "ssh", "-G", "-T", "-oRemoteCommand=none");
    json_auto_t *rest = json_pack("[sss]", "--", login, "true");
    json_array_extend(argv, route->options);
    json_array_extend(argv, rest);
    double start = clock_now();
    Error unused; /* the login itself will say the same */
    AUTO_FREE char *text = process_output(argv, NULL, NULL, SETTINGS_SECONDS, &unused);
    route->too_slow = !text && clock_now() - start >= SETTINGS_SECONDS;
    route->refused = !text && !route->too_slow;
    route->settings = read_settings(text);
    const char *name = route_setting(route, "hostname");
    if (!route_setting(route, "proxyjump") && !route_setting(route, "proxycommand"))
        route->lookup = lookup_start(name ? name : hosts_without_user(login));
}

void route_free(Route *route) {
    json_decref(route->options);
    json_decref(route->settings);
    lookup_free(route->lookup);
    *route = (Route){0};
}

const char *route_setting(const Route *route, const char *name) {
    return json_string_value(json_array_get(json_object_get(route->settings, name), 0));
}

/* Whether the two are the same up to their first dots. */
static bool start_alike(const char *a, const char *b) {
    size_t length = strcspn(a, ".");
    return strcspn(b, ".") == length && strncasecmp(a, b, length) == 0;
}

bool route_is_own_name(const char *host) {
    return strcasecmp(host, "localhost") == 0 || text_equal(host, "127.0.0.1") ||
           strcasecmp(host, machine_name()) == 0 ||
           (!strchr(host, '.') && start_alike(host, machine_name()));
}

static const struct in_addr *ipv4_of(const struct sockaddr *address) {
    return &((const struct sockaddr_in *)address)->sin_addr;
}

static const struct in6_addr *ipv6_of(const struct sockaddr *address) {
    return &((const struct sockaddr_in6 *)address)->sin6_addr;
}

static bool is_loopback(const struct sockaddr *address) {
    return address->sa_family == AF_INET
               ? ntohl(ipv4_of(address)->s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(ipv6_of(address));
}

static bool is_among(const struct sockaddr *address, const struct ifaddrs *ours) {
    for (; ours; ours = ours->ifa_next)
        if (ours->ifa_addr && ours->ifa_addr->sa_family == address->sa_family &&
            (address->sa_family == AF_INET
                 ? ipv4_of(address)->s_addr == ipv4_of(ours->ifa_addr)->s_addr
                 : IN6_ARE_ADDR_EQUAL(ipv6_of(address), ipv6_of(ours->ifa_addr))))
            return true;
    return false;
}

/* A board's own line "127.0.1.1 NAME" is often copied to the head by mistake. So a name for
 * loopback is ours only if it is another name for localhost or for our host name. */
static bool loopback_means_us(const struct addrinfo *found) {
    const char *canonical = found ? found->ai_canonname : NULL;
    struct in_addr unused;
    return canonical &&
           (start_alike(canonical, "localhost") || start_alike(canonical, machine_name()) ||
            inet_pton(AF_INET, canonical, &unused) == 1);
}

bool route_leads_here(const Route *route, const char *host) {
    struct ifaddrs *ours;
    if (!route->lookup || lookup_wait(route->lookup, LOOKUP_SECONDS) != LOOKUP_FOUND ||
        getifaddrs(&ours) != 0)
        return false;
    /* Every address must be ours, since all Jetsons share those of l4tbr0 and docker0. */
    const struct addrinfo *found = lookup_addresses(route->lookup);
    bool all_ours = true, only_loopback = true;
    for (const struct addrinfo *one = found; one; one = one->ai_next) {
        all_ours = all_ours && (is_loopback(one->ai_addr) || is_among(one->ai_addr, ours));
        only_loopback = only_loopback && is_loopback(one->ai_addr);
    }
    freeifaddrs(ours);
    /* Another port on loopback or under an alias is forwarded to some other machine. */
    const char *port = route_setting(route, "port"), *name = route_setting(route, "hostname");
    bool forwarded =
        port && !text_equal(port, "22") && (only_loopback || (name && strcasecmp(name, host) != 0));
    return all_ours && !forwarded && (!only_loopback || loopback_means_us(found));
}

bool route_is_ipv6_only(const Route *route) {
    const struct addrinfo *found = route->lookup ? lookup_addresses(route->lookup) : NULL;
    for (const struct addrinfo *one = found; one; one = one->ai_next)
        if (one->ai_family == AF_INET)
            return false;
    return found != NULL;
}
