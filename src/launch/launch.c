#include "launch/launch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/mpi_launch.h"
#include "result/energy.h"
#include "result/run.h"

#include <unistd.h>

static void record_energy(const MpiLaunch *mpi) {
    json_auto_t *readings = json_object();
    for (int i = 0; i < mpi->nodes; i++) {
        const Connection *agent = &mpi->agents->connections[i];
        json_t *reading = json_object_get(agent->reply, "sensors");
        json_object_set_new(readings, agent->host, reading ? json_incref(reading) : json_object());
    }
    energy_record(mpi->launch->run, readings);
}

/* mpirun kills every rank when an external program aborts, so the first seen to die need not be to
 * blame. */
static bool program_aborted(const MpiLaunch *mpi) {
    return mpi->external && mpi->started == mpi->ranks &&
           mpi->ended_early == mpi->agents->connections && mpi->mpirun_status < 128 &&
           mpi->rank_was_ended;
}

static void end_interrupted(MpiLaunch *mpi) {
    Error signal;
    signals_none_caught(&signal);
    AUTO_FREE char *reason = text_copy(signal.text);
    mpi->failed = false;
    mpi_launch_blame_lost_nodes(mpi);
    if (mpi->failed && !mpi->agents->cluster->in_allocation)
        text_append(&reason, "\n%s", mpi->fault.text);
    run_end(mpi->launch->run, "interrupted", reason);
}

static void end_failed(const MpiLaunch *mpi) {
    AUTO_FREE char *reason =
        program_aborted(mpi)
            ? text_format("mpirun ended the ranks with status %d, as it does when one calls "
                          "MPI_Abort or exits without MPI_Finalize",
                          mpi->mpirun_status)
            : text_copy(mpi->fault.text);
    bool mpi_knows_more =
        mpi->started < mpi->ranks || mpi->rank_was_ended || mpi->mpirun_ended_first;
    if (mpi->external)
        external_add_last_lines(mpi->external, mpi_knows_more ? -1 : mpi->faulty_rank, &reason);
    size_t i;
    json_t *line;
    json_array_foreach (mpi_knows_more ? mpi->last_lines : NULL, i, line)
        text_append(&reason, "\n  | %s", json_string_value(line));
    run_end(mpi->launch->run, "failed", reason);
}

/* True if the run needs another launch. */
static bool conclude(MpiLaunch *mpi) {
    json_t *run = mpi->launch->run;
    const json_t *settings = json_object_get(run, "settings");
    const Workload *workload = workload_find(json_get_text(settings, "workload"));
    bool finished = mpi->done == mpi->ranks && !mpi->failed;
    if (finished && mpi->external) {
        bool again = external_judge(mpi->external, mpi->age);
        if (json_has(run, "seconds"))
            record_energy(mpi);
        return again;
    }
    if (finished) {
        run_complete(run, mpi->reports, workload->rate_unit, workload->work(settings));
        record_energy(mpi);
        return false;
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

static bool launch_once(Agents *agents, const Launch *launch, ExternalRun *external) {
    MpiLaunch mpi;
    mpi_launch_run(&mpi, agents, launch, external);
    bool again = conclude(&mpi);
    mpi_launch_free(&mpi);
    return again;
}

bool launch_run(Agents *agents, const Launch *launch) {
    double start = clock_now();
    const ExternalProgram *program =
        workload_find(json_get_text(json_object_get(launch->run, "settings"), "workload"))->program;
    if (program) {
        ExternalRun external = external_begin(program, launch);
        while (launch_once(agents, launch, &external))
            continue;
        external_end(&external, agents);
    } else {
        launch_once(agents, launch, NULL);
    }
    run_set_phase(launch->run, "total", clock_now() - start);
    Error error;
    if (launch->outputs_in_folder)
        rmdir(launch->folder); /* if the run wrote nothing */
    return !signals_caught() && agents_are_healthy(agents, &error);
}
