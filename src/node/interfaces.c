#include "node/interfaces.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

/* An alias such as eth0:1 is on the port eth0. */
static int port_name_length(const char *name) {
    return (int)strcspn(name, ":");
}

static int megabits(const char *name) {
    AUTO_FREE char *path = text_format("/sys/class/net/%.*s/speed", port_name_length(name), name);
    const double speed = file_read_number(path);
    return speed > 0 && speed < 10000000 ? (int)speed : 0;
}

/* SSH_CONNECTION is "client port server port". */
static bool carries_login(const char *address) {
    const char *connection = getenv("SSH_CONNECTION");
    AUTO_FREE char *word = text_format(" %s ", address);
    return connection && strstr(connection, word);
}

bool interfaces_login_by_loopback(void) {
    const char *connection = getenv("SSH_CONNECTION");
    return connection && (strstr(connection, " 127.") || strstr(connection, " ::1 "));
}

Interfaces interfaces_list(void) {
    Interfaces list = {0};
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return list;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        if (!one->ifa_addr || one->ifa_addr->sa_family != AF_INET || !one->ifa_netmask ||
            (one->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
            continue;
        char address[INET_ADDRSTRLEN];
        inet_ntop(AF_INET, &((struct sockaddr_in *)one->ifa_addr)->sin_addr, address,
                  sizeof address);
        int prefix = __builtin_popcount(((struct sockaddr_in *)one->ifa_netmask)->sin_addr.s_addr);
        LIST_ADD(list, (Interface){text_copy(one->ifa_name), text_copy(address), prefix,
                                   megabits(one->ifa_name), carries_login(address)});
    }
    freeifaddrs(all);
    return list;
}

static uint32_t masked(const Interface *interface, int prefix) {
    struct in_addr parsed = {0};
    inet_pton(AF_INET, interface->address, &parsed);
    return prefix ? ntohl(parsed.s_addr) & ~0u << (32 - prefix) : 0;
}

Subnet interface_subnet(const Interface *interface) {
    return (Subnet){masked(interface, interface->prefix), interface->prefix};
}

bool subnet_has(Subnet subnet, const Interface *interface) {
    return masked(interface, subnet.prefix) == subnet.address;
}

const Interface *interfaces_find(Interfaces interfaces, const char *address) {
    FOR_EACH (interface, interfaces)
        if (text_equal(interface->address, address))
            return interface;
    return NULL;
}

bool interface_rivals(const Interface *chosen, const Interface *other) {
    int length = port_name_length(chosen->name);
    bool same_port = port_name_length(other->name) == length &&
                     strncmp(chosen->name, other->name, (size_t)length) == 0;
    return !text_equal(chosen->address, other->address) &&
           (same_port || subnet_has(interface_subnet(chosen), other));
}
