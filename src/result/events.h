/* What ranks, agents and the launcher say to each other, as JSON lines (base/channel.h).
 *
 * Launcher to agent, {"do": ...}. Those marked * get one "reply" event, with "error" on a failure.
 *   probe*    gpus, mpirun            the node's "facts"
 *   listen*   address                 opens a "port" there for others to try
 *   connect*  targets                 which of them are "unreachable"
 *   send*     address, port           measures a link's "latency", and streams over it
 *   receive*                          the other end, which measures "bytes_per_second"
 *   checkup*                          further facts, for `doctor`
 *   offer*    name, original, size    whether the node has it ("have"), and its "path"
 *   sync*                             replies once the files sent before it are stored
 *   job_look*, job_keep*, job_send*, job_drop*    for a submitted job's copy: see slurm/copies.h
 *   prepare*  task, seats, sharing    readies the node for a run
 *   mpirun    argv, environment       starts mpirun, on the run's first node
 *   daemon    command                 starts Open MPI's daemon, on the others
 *   stop*     collect, disposable     ends the run's processes, and sends the files to collect;
 *                                     the reply has the node's "sensors" (result/energy.h)
 *   workspace* folder, inputs          makes the folder that an external program runs in
 *   gather*   left                    removes its unchanged inputs, and sends the rest;
 *                                     with "left", for the folder of an agent that was lost
 *   discard*  left                    removes that folder, once its files are home
 *
 * Agent to launcher, {"event": ...}:
 *   hello     program, folder
 *   progress  fraction                of the node's slowest rank
 *   log       text                    a line that mpirun or a rank printed
 *   rsh       address, command        mpirun wants a daemon on another node
 *   exited    status                  of mpirun, or of its daemon
 *   fault     text, rank, from_outside  a rank, or without one the agent, cannot go on
 *   signal    number                  the agent was told to stop
 *   and, passed on from its ranks: started, shares, published, reports, output, done
 *
 * Rank to agent, {"event": ...}:
 *   hello     rank                    answered with its task and seat
 *   beat      fraction, timed         from a thread, ten times a second
 *   started                           it has exchanged data with the other ranks
 *   shares    shares                  from rank 0, once they are measured
 *   published name, checkpoint        a file in its folder is finished
 *   reports   reports                 from rank 0: see rank/execute.h
 *   output    (raw data)              what an external program printed
 *   fault     text, from_outside      which is true when it was ended by a signal
 *   done      disposable, stretches   a run has succeeded only when every rank has said this;
 *                                     an external program's rank adds its own "report"
 *
 * When all ranks are disposable, they are killed once done: Open MPI's own farewells would take
 * longer than a small job does.
 */
#pragma once

/* In the environment of a run's processes: the socket of their node's agent. */
#define AGENT_VARIABLE "CLUSTERRUN_AGENT"

/* The name under which the program stands in for ssh. Each agent puts it on the PATH. */
#define REMOTE_SHELL_NAME "clusterrun-rsh"

/* In an agent's cache, for submitted jobs. With its dot, it never expires. */
#define JOB_COPIES ".jobs"

/* A rank, agent or launcher that has been silent for this long is given up. */
#define SILENCE_SECONDS 15
