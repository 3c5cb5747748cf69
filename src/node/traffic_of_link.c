#include "node/traffic.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "spec/cluster.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <math.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* `list` is Open MPI's: names and subnets, with commas. */
static bool is_listed(const struct ifaddrs *interface, const char *list) {
    uint32_t address = ntohl(((const struct sockaddr_in *)interface->ifa_addr)->sin_addr.s_addr);
    AUTO_FREE char *copy = text_copy(list);
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        uint32_t subnet;
        int prefix;
        if (cluster_parse_network(item, &subnet, &prefix)
                ? (uint64_t)(address ^ subnet) >> (32 - prefix) == 0
                : text_equal(item, interface->ifa_name))
            return true;
    }
    return false;
}

/* The name of the job's link, or NULL. */
static char *find_link(void) {
    const char *allowed = getenv("OMPI_MCA_btl_tcp_if_include");
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return NULL;
    unsigned link = 0;
    bool several = false;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        if (!one->ifa_addr || one->ifa_addr->sa_family != AF_INET ||
            (one->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING ||
            (allowed && *allowed && !is_listed(one, allowed)))
            continue;
        unsigned index = if_nametoindex(one->ifa_name); /* the same for eth0 and eth0:1 */
        several = several || (link && index != link);
        link = index;
    }
    freeifaddrs(all);
    char name[IF_NAMESIZE];
    return !several && if_indextoname(link, name) ? text_copy(name) : NULL;
}

static double read_attribute(const char *link, const char *name) {
    AUTO_FREE char *path = text_format("/sys/class/net/%s/%s", link, name);
    return file_read_number(path);
}

Traffic traffic_of_link(void) {
    AUTO_FREE char *link = find_link();
    return link ? (Traffic){read_attribute(link, "statistics/tx_bytes"),
                            read_attribute(link, "statistics/rx_bytes")}
                : (Traffic){NAN, NAN};
}

/* Without a device behind it, an interface's speed is made up: a veth says 10 Gbit/s. An unknown
 * speed is -1, which old kernels print as unsigned. */
static double hardware_rate(const char *link) {
    AUTO_FREE char *device = text_format("/sys/class/net/%s/device", link);
    double megabits = access(device, F_OK) == 0 ? read_attribute(link, "speed") : NAN;
    return megabits > 0 && megabits < 1e7 ? megabits * 1e6 / 8 : NAN;
}

static struct rtattr *find_attribute(struct rtattr *attribute, int size, int type) {
    for (; RTA_OK(attribute, size); attribute = RTA_NEXT(attribute, size))
        if ((attribute->rta_type & NLA_TYPE_MASK) == type)
            return attribute;
    return NULL;
}

/* Of a message that describes a queueing discipline, if that is a tbf at the root of the link. */
static double tbf_rate(struct nlmsghdr *message, unsigned link) {
    struct tcmsg *queue = NLMSG_DATA(message);
    if ((unsigned)queue->tcm_ifindex != link || queue->tcm_parent != TC_H_ROOT)
        return NAN;
    int size = (int)TCA_PAYLOAD(message);
    struct rtattr *kind = find_attribute(TCA_RTA(queue), size, TCA_KIND);
    struct rtattr *options = find_attribute(TCA_RTA(queue), size, TCA_OPTIONS);
    if (!kind || !options || !text_equal(RTA_DATA(kind), "tbf"))
        return NAN;
    struct rtattr *found =
        find_attribute(RTA_DATA(options), (int)RTA_PAYLOAD(options), TCA_TBF_PARMS);
    const struct tc_tbf_qopt *bucket = found ? RTA_DATA(found) : NULL;
    /* The field is full from 34 Gbit/s on. */
    return bucket && bucket->rate.rate != UINT32_MAX ? (double)bucket->rate.rate : NAN;
}

/* What `tc qdisc show` asks the kernel. */
static double shaped_rate(const char *link) {
    const struct {
        struct nlmsghdr header;
        struct tcmsg queue;
    } request = {.header = {.nlmsg_len = sizeof request,
                            .nlmsg_type = RTM_GETQDISC,
                            .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP}};
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0)
        return NAN;
    double rate = NAN;
    struct nlmsghdr replies[2048];
    for (bool more = send(fd, &request, sizeof request, 0) > 0; more;) {
        ssize_t size = recv(fd, replies, sizeof replies, MSG_DONTWAIT);
        more = size > 0;
        for (struct nlmsghdr *reply = replies; more && NLMSG_OK(reply, size);
             reply = NLMSG_NEXT(reply, size))
            if ((more = reply->nlmsg_type == RTM_NEWQDISC))
                rate = fmin(rate, tbf_rate(reply, if_nametoindex(link)));
    }
    close(fd);
    return rate;
}

double traffic_link_rate(void) {
    AUTO_FREE char *link = find_link();
    return link ? fmin(hardware_rate(link), shaped_rate(link)) : NAN;
}
