/* Host names, and ranges of them as Slurm writes them: "jetson-[01-04,7],head". */
#pragma once

#include "base/error.h"
#include "base/json.h"

enum { MOST_HOSTS = 4096, MOST_SLOTS = 1000000 };

/* Adds each name in `text` to the object `hosts`, as hosts_add() does. A name may begin with USER@,
 * and end with :SLOTS. One that ssh could take for anything but a host is refused. */
bool hosts_expand(const char *text, json_t *hosts, Error *error);

/* Names are kept in order and once. A name's value is the sum of its slots, as in Open MPI, or null
 * while that is 0. */
bool hosts_add(json_t *hosts, const char *name, int64_t slots, Error *error);

/* The test of a host's name, for an account's name. */
bool hosts_check_user(const char *user, Error *error);

/* The HOST of USER@HOST, or else the whole name. */
const char *hosts_without_user(const char *name);
