#include "launch/launch.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/mca.h"
#include "launch/mpi_launch.h"
#include "launch/stage.h"
#include "result/energy.h"

PowerCommand launch_power_command(const Cluster *cluster) {
    const json_t *words = json_object_get(cluster->settings, CLUSTER_POWER_COMMAND);
    return (PowerCommand){json_is_array(words) ? words : NULL, cluster->folder};
}

/* The timed work of the rank that had most of it, moved from its node's clock to ours. */
static void add_timed_stretches(const MpiLaunch *mpi, WallMeter *meter) {
    int longest = 0;
    double most = 0;
    for (int rank = 0; rank < mpi->ranks; rank++) {
        double seconds = 0;
        FOR_EACH (stretch, mpi->reports.items[rank].stretches)
            seconds += stretch->to - stretch->from;
        if (seconds > most)
            longest = rank, most = seconds;
    }
    for (int i = 0; i < mpi->nodes; i++) {
        const double gap = mpi->clock_gaps[i];
        if (text_equal(mpi->agents->connections[i].host, mpi->run->ranks.items[longest].host))
            FOR_EACH (stretch, mpi->reports.items[longest].stretches)
                wall_meter_add_stretch(meter, (Stretch){stretch->from + gap, stretch->to + gap});
    }
}

static void record_energy(const MpiLaunch *mpi, WallMeter **meter) {
    for (int i = 0; i < mpi->nodes; i++) {
        Sensors sensors;
        schema_copy(&sensors_schema, &sensors, &mpi->agents->connections[i].reply.sensors);
        text_set(&sensors.host, mpi->agents->connections[i].host);
        LIST_ADD(mpi->run->sensors, sensors);
    }
    const WallPower wall = *meter ? wall_meter_finish(*meter) : (WallPower){0};
    energy_record(mpi->run, *meter ? &wall : NULL);
    *meter = NULL;
    if (energy_is_at_wall(&mpi->run->energy) && mpi->nodes < mpi->agents->count)
        run_note(mpi->run, "the wall power includes any idle nodes that are on the same meter");
}

static void end_interrupted(MpiLaunch *mpi) {
    Error signal;
    signals_none_caught(&signal);
    AUTO_FREE char *reason = text_copy(signal.text);
    mpi->failed = false;
    mpi_launch_blame_lost_nodes(mpi);
    if (mpi->failed && !mpi->agents->cluster->in_allocation)
        text_append(&reason, "\n%s", mpi->fault.text);
    run_end(mpi->run, STATUS_INTERRUPTED, reason);
}

/* For a start that failed though every check had passed. */
static void add_likely_cause(const MpiLaunch *mpi, char **reason) {
    Error unused;
    if (!mpi->began || mpi->started == mpi->ranks || !agents_are_healthy(mpi->agents, &unused))
        return;
    if (mpi->tight_limit) {
        text_append(reason, "; %s", mpi->tight_limit);
        return;
    }
    for (int i = 0; i < mpi->nodes; i++) {
        AUTO_FREE char *settings = mca_list_owners(mpi->agents, i, false);
        if (!settings)
            continue;
        text_append(reason, "; try without your own settings for Open MPI (on %s: %s)",
                    mpi->agents->connections[i].host, settings);
        return;
    }
}

static void end_failed(const MpiLaunch *mpi) {
    bool aborted = mpi->kind->ranks_may_abort && mpi->started == mpi->ranks &&
                   mpi->rank_was_ended && mpi->ended_early == mpi->agents->connections &&
                   mpi->mpirun_status < 128;
    AUTO_FREE char *reason =
        aborted ? text_format("mpirun ended the ranks with status %d, as it does when one calls "
                              "MPI_Abort or exits without MPI_Finalize",
                              mpi->mpirun_status)
                : text_copy(mpi->fault.text);
    if (mpi->active->attachment)
        mpi->active->attachment->exit_code = aborted ? mpi->mpirun_status : mpi->exit_code;
    add_likely_cause(mpi, &reason);
    bool mpi_knows_more =
        mpi->started < mpi->ranks || mpi->rank_was_ended || mpi->mpirun_ended_first;
    if (mpi->kind->quote_output)
        mpi->kind->quote_output(mpi->state,
                                mpi->timed_out   ? EACH_RANK
                                : mpi_knows_more ? NONE
                                                 : mpi->faulty_rank,
                                &reason);
    for (size_t i = 0; mpi_knows_more && i < json_array_size(mpi->last_lines); i++)
        text_append(&reason, "\n  | %s", json_string_value(json_array_get(mpi->last_lines, i)));
    run_end(mpi->run, STATUS_FAILED, reason);
}

/* True if the run needs another launch. */
static bool conclude(MpiLaunch *mpi, WallMeter **meter) {
    if (mpi->done == mpi->ranks && !mpi->failed) {
        if (*meter && mpi->index >= mpi->count - mpi->run->settings.repeat) /* not a warm-up */
            add_timed_stretches(mpi, *meter);
        bool again = mpi->kind->take_reports(mpi->state, mpi->reports);
        if (mpi->run->seconds.samples.count > 0)
            record_energy(mpi, meter);
        return again;
    }
    /* Slurm may signal the ranks a moment before us. */
    for (int i = 0; mpi->agents->cluster->in_allocation && !signals_caught() && i < 10; i++)
        agents_pump(mpi->agents);
    if (signals_caught())
        end_interrupted(mpi);
    else
        end_failed(mpi);
    return false;
}

bool launch_run(Agents *agents, const ActiveRun *active) {
    const RunKind *kind = run_is_external(active->run) ? &external_run_kind : &builtin_run_kind;
    MpiLaunch next = {.agents = agents, .active = active, .kind = kind};
    next.state = kind->begin(active, &next.count);
    WallMeter *meter =
        active->is_metered ? wall_meter_start(launch_power_command(agents->cluster)) : NULL;
    bool has_inputs = true;
    for (bool again = true; again; next.index++) {
        MpiLaunch mpi = next;
        mpi_launch_run(&mpi);
        has_inputs = stage_note_changes(agents, active->run, mpi.began);
        again = conclude(&mpi, &meter);
        next.earlier_age += mpi.age;
        mpi_launch_free(&mpi);
    }
    if (meter) /* of a run that failed */
        wall_meter_finish(meter);
    stage_end_run(agents);
    kind->end(next.state, agents);
    Error error;
    return has_inputs && !signals_caught() && agents_are_healthy(agents, &error);
}
