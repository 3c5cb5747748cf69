#include "launch/launch.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/mca.h"
#include "launch/mpi_launch.h"
#include "launch/stage.h"
#include "result/energy.h"

static void record_energy(const MpiLaunch *mpi) {
    for (int i = 0; i < mpi->nodes; i++) {
        Sensors sensors;
        schema_copy(&sensors_schema, &sensors, &mpi->agents->connections[i].reply.sensors);
        text_set(&sensors.host, mpi->agents->connections[i].host);
        LIST_ADD(mpi->run->sensors, sensors);
    }
    energy_record(mpi->run);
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
static void add_suspects(const MpiLaunch *mpi, char **reason) {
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
    add_suspects(mpi, &reason);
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
static bool conclude(MpiLaunch *mpi) {
    if (mpi->done == mpi->ranks && !mpi->failed) {
        bool again = mpi->kind->take_reports(mpi->state, mpi->reports);
        if (mpi->run->seconds.samples.count > 0)
            record_energy(mpi);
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
    bool has_inputs = true;
    for (bool again = true; again; next.index++) {
        MpiLaunch mpi = next;
        mpi_launch_run(&mpi);
        has_inputs = stage_note_changes(agents, active->run, mpi.began);
        again = conclude(&mpi);
        next.earlier_age += mpi.age;
        mpi_launch_free(&mpi);
    }
    stage_end_run(agents);
    kind->end(next.state, agents);
    Error error;
    return has_inputs && !signals_caught() && agents_are_healthy(agents, &error);
}
