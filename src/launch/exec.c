#include "launch/exec.h"

#include "base/clock.h"
#include "base/signals.h"
#include "base/text.h"

enum { START_SECONDS = 20, SLOW_SECONDS = 10, MOST_LINES = 100000 };

static const Field fields[] = {{FIELD(Outcome, host)},
                               {TEXTS(Outcome, output)},
                               {FIELD(Outcome, exit)},
                               {FIELD(Outcome, error)},
                               {0}};
const Schema outcome_schema = {sizeof(Outcome), .fields = fields};

typedef struct {
    const Agents *agents;
    Outcomes outcomes;
} Collector;

bool outcome_is_over(const Outcome *outcome) {
    return outcome->exit != NONE || outcome->error;
}

static void take_event(void *context, Connection *agent, const Event *event) {
    const Collector *collector = context;
    Outcome *outcome = &collector->outcomes.items[agent - collector->agents->connections];
    size_t lines = json_array_size(outcome->output);
    if (event->event == EVENT_EXITED)
        outcome->exit = event->status;
    else if (event->event == EVENT_LOG && lines <= MOST_LINES)
        json_append_text(outcome->output,
                         lines < MOST_LINES ? event->text : "[clusterrun: the rest is left out]");
}

static bool all_are_over(const Collector *collector) {
    bool all = true;
    for (int i = 0; i < collector->outcomes.count; i++) {
        const Connection *agent = &collector->agents->connections[i];
        Outcome *outcome = &collector->outcomes.items[i];
        if (!outcome_is_over(outcome))
            text_set(&outcome->error, agent->fault ? agent->why.text : agent->reply.error);
        all = all && outcome_is_over(outcome);
    }
    return all;
}

Outcomes exec_everywhere(Agents *agents, json_t *argv, void (*on_slow)(Outcomes outcomes)) {
    Collector collector = {.agents = agents};
    FOR_EACH_AGENT (agent, agents) {
        LIST_ADD(collector.outcomes, (Outcome){text_copy(agent->host), json_array(), NONE, NULL});
        if (!signals_caught())
            connection_ask(agent, REQUEST(DO_EXEC, .argv = argv, .umask = (int)file_umask()),
                           START_SECONDS);
    }
    agents->listener = (Listener){.on_event = take_event, .context = &collector};
    for (double slow_at = clock_now() + SLOW_SECONDS;
         !all_are_over(&collector) && !signals_caught();) {
        if (clock_now() > slow_at) {
            on_slow(collector.outcomes);
            slow_at = INFINITY;
        }
        agents_pump(agents);
    }
    agents->listener = (Listener){0};
    Error signal;
    FOR_EACH (outcome, collector.outcomes)
        if (!outcome_is_over(outcome) && !signals_none_caught(&signal))
            text_set(&outcome->error, signal.text);
    return collector.outcomes;
}
