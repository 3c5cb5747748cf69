/* Other work on this machine. */
#pragma once

#include "base/json.h"

/* The names of other programs that keep a core busy right now. The load average would not do: it
 * still remembers our own last run. */
json_t *load_other_work(void);
