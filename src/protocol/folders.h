/* Where a node keeps the program and other copies: in CACHE = FOLDER/HOST, since nodes may share a
 * home. FOLDER is the first of these that can hold and run the program. */
#pragma once

#define HOME_CACHE ".cache/clusterrun"

/* The spare ones are PARENT/SPARE_CACHE followed by the user id. Others can write in those parents,
 * so such a folder counts only if it is the user's own, and no link. */
#define SPARE_PARENTS "/var/tmp /tmp /dev/shm"
#define SPARE_CACHE "clusterrun-cache-"

/* Starts the name of the folder, in CACHE, of each attempt at a run. */
#define WORKSPACE_PREFIX "clusterrun-"

/* In bytes. With less, a disk counts as full: Open MPI keeps a few MiB on it for each run. */
#define LEAST_DISK_FREE (32 << 20)

/* The exit code of an agent, or of the script that starts it, that finds no folder to use. */
#define EXIT_NO_FOLDER 73
