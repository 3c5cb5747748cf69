#include "protocol/requests.h"

#include "base/file.h"
#include "base/text.h"

static const Field peers_fields[] = {{FIELD(Peers, hosts)},     {FIELD(Peers, master)},
                                     {FIELD(Peers, interface)}, {FIELD(Peers, node)},
                                     {FIELD(Peers, port)},      {0}};
static const Schema peers_schema = {sizeof(Peers), .fields = peers_fields};

static const Field orders_fields[] = {
    {NESTED(Orders, settings, settings_schema)},
    {FIELD(Orders, shares)},
    {FIELD(Orders, measure)},
    {LIST_OF(Orders, seats, seat_schema)},
    {FIELD(Orders, folder)},
    {FIELD(Orders, checkpoint)},
    {FIELD(Orders, umask)},
    {MAP(Orders, variables), .if_unset = LEFT_OUT},
    {FIELD(Orders, workdir)},
    {FIELD(Orders, attached)},
    {FIELD(Orders, shows_prompts)},
    {NESTED(Orders, peers, peers_schema)},
    {FIELD(Orders, input)},
    {FIELD(Orders, shared_memory)},
    {FIELD(Orders, path)},
    {FIELD(Orders, library_path)},
    {0},
};
const Schema orders_schema = {sizeof(Orders), .fields = orders_fields};

Orders orders_create(const Run *run, const char *host) {
    Orders orders = {.settings = settings_copy(&run->settings),
                     .measure = run_needs_measuring(run),
                     .umask = (int)file_umask()};
    FOR_EACH (seat, run->ranks) {
        LIST_ADD(orders.shares, seat->share);
        if (host && !text_equal(seat->host, host))
            continue;
        Seat copy;
        schema_copy(&seat_schema, &copy, seat);
        LIST_ADD(orders.seats, copy);
    }
    return orders;
}

void orders_free(Orders *orders) {
    schema_free(&orders_schema, orders);
}

const Seat *orders_seat(const Orders *orders, int rank) {
    FOR_EACH (seat, orders->seats)
        if (seat->rank == rank)
            return seat;
    return NULL;
}

static const Field offer_fields[] = {
    {FIELD(Offer, original)},
    {FIELD(Offer, name)},
    {FIELD(Offer, size)},
    {FIELD(Offer, may_change)},
    {FIELD(Offer, path)},
    {FIELD(Offer, have)},
    {0},
};
const Schema offer_schema = {sizeof(Offer), .fields = offer_fields};

double offers_reading_seconds(Offers offers) {
    double bytes = 0;
    FOR_EACH (offer, offers)
        bytes += (double)offer->size;
    return bytes / 5e6;
}

static const Field endpoint_fields[] = {
    {FIELD(Endpoint, host)},      {FIELD(Endpoint, address)},
    {FIELD(Endpoint, port)},      {FIELD(Endpoint, mtu)},
    {FIELD(Endpoint, send_data)}, {FIELD(Endpoint, connected)},
    {FIELD(Endpoint, cause)},     {0},
};
static const Schema endpoint_schema = {sizeof(Endpoint), .fields = endpoint_fields};

static const Field input_fields[] = {{FIELD(WorkspaceInput, path)},
                                     {MAP(WorkspaceInput, values), .if_unset = LEFT_OUT},
                                     {FIELD(WorkspaceInput, mode)},
                                     {0}};
const Schema protocol_input_schema = {sizeof(WorkspaceInput), .fields = input_fields};

#define ASKED(member) FIELD(AgentRequest, member), .if_unset = LEFT_OUT

static const Field request_fields[] = {
    {FIELD(AgentRequest, verb), .words = VERB_WORDS},
    {ASKED(gpus), .words = GPU_SEARCH_WORDS},
    {ASKED(mpirun)},
    {ASKED(disposable)},
    {ASKED(by_size)},
    {ASKED(replace)},
    {ASKED(awaits_files)},
    {ASKED(insists)},
    {NESTED(AgentRequest, claim, claim_schema)},
    {ASKED(umask)},
    {ASKED(stream_id)},
    {ASKED(command)},
    {ASKED(folder)},
    {ASKED(token)},
    {ASKED(mark)},
    {ASKED(stamp)},
    {ASKED(attempt)},
    {ASKED(program)},
    {ASKED(size)},
    {ASKED(unless_size)},
    {NESTED(AgentRequest, endpoint, endpoint_schema)},
    {LIST_OF(AgentRequest, targets, endpoint_schema)},
    {LIST_OF(AgentRequest, offers, offer_schema), .if_unset = LEFT_OUT},
    {NESTED(AgentRequest, orders, orders_schema)},
    {ASKED(argv)},
    {ASKED(collect)},
    {ASKED(wanted)},
    {ASKED(except)},
    {ASKED(environment)},
    {ASKED(inputs)},
    {0},
};
const Schema protocol_request_schema = {sizeof(AgentRequest), .fields = request_fields};

static const Field reply_fields[] = {
    {FIELD(Reply, error)},
    {NESTED(Reply, node, node_schema)},
    {LIST_OF(Reply, endpoints, endpoint_schema)},
    {FIELD(Reply, cause)},
    {LIST_OF(Reply, offers, offer_schema), .if_unset = LEFT_OUT},
    {LIST_OF(Reply, changed, offer_schema), .if_unset = LEFT_OUT},
    {FIELD(Reply, mpirun_on_path)},
    {FIELD(Reply, loopback_name)},
    {FIELD(Reply, latency)},
    {FIELD(Reply, bytes_per_second)},
    {FIELD(Reply, disk_free)},
    {FIELD(Reply, memory_available)},
    {LIST_OF(Reply, claims, claim_schema), .if_unset = LEFT_OUT},
    {NESTED(Reply, status, node_status_schema), .if_unset = LEFT_OUT},
    {FIELD(Reply, have)},
    {FIELD(Reply, shares_folder)},
    {FIELD(Reply, mps_failed)},
    {FIELD(Reply, shm_is_short)},
    {FIELD(Reply, uid)},
    {FIELD(Reply, attempt)},
    {NESTED(Reply, sensors, sensors_schema)},
    {0},
};
const Schema reply_schema = {sizeof(Reply), .fields = reply_fields};
