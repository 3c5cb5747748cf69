#include "protocol/events.h"

#define OPTIONAL(member) FIELD(Event, member), .if_unset = LEFT_OUT

static const Field fields[] = {
    {FIELD(Event, event), .words = EVENT_WORDS},
    {OPTIONAL(rank)},
    {OPTIONAL(text)},
    {OPTIONAL(name)},
    {OPTIONAL(architecture)},
    {OPTIONAL(program)},
    {OPTIONAL(folder)},
    {OPTIONAL(cache)},
    {OPTIONAL(address)},
    {OPTIONAL(command)},
    {OPTIONAL(have)},
    {OPTIONAL(from_outside)},
    {OPTIONAL(timed)},
    {OPTIONAL(checkpoint)},
    {OPTIONAL(disposable)},
    {OPTIONAL(on_stderr)},
    {OPTIONAL(status)},
    {OPTIONAL(number)},
    {OPTIONAL(fraction)},
    {OPTIONAL(sent_at)},
    {OPTIONAL(shares)},
    {LIST_OF(Event, reports, run_report_schema), .if_unset = LEFT_OUT},
    {LIST_OF(Event, stretches, stretch_schema), .if_unset = LEFT_OUT},
    {OPTIONAL(reply)},
    {0},
};

static bool check(const void *value, Error *error) {
    static const struct {
        EventKind kind;
        Field field;
    } needs[] = {
        {EVENT_BOOT, {FIELD(Event, architecture)}}, {EVENT_LOG, {FIELD(Event, text)}},
        {EVENT_FAULT, {FIELD(Event, text)}},        {EVENT_RSH, {FIELD(Event, address)}},
        {EVENT_RSH, {FIELD(Event, command)}},       {EVENT_PUBLISHED, {FIELD(Event, name)}},
        {EVENT_NOTE, {FIELD(Event, text)}},
    };
    for (size_t i = 0; i < LENGTH(needs); i++)
        if (needs[i].kind == ((const Event *)value)->event && !field_is_set(&needs[i].field, value))
            return fail(error, "%s is missing", needs[i].field.name);
    return true;
}

static const Schema schema = {sizeof(Event), fields, .check = check};

json_t *event_json(const Event *event) {
    return schema_save(&schema, event);
}

void event_send(Channel *channel, const Event *event) {
    channel_send_data(channel, event_json(event), event->data, event->bytes);
}

bool event_load(Event *event, const json_t *message, const char *data, Error *error) {
    if (!schema_load(&schema, event, message, error))
        return false;
    event->data = data;
    event->bytes = channel_data_size(message);
    return true;
}

void event_free(Event *event) {
    schema_free(&schema, event);
}
