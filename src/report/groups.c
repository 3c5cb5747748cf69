#include "report/groups.h"

#include "base/memory.h"

#include <stdlib.h>

Groups groups_by(Runs runs, int (*number_of)(const Run *run)) {
    Groups groups = {0};
    AUTO_FREE int *places = memory_zeroed(runs.count + 1, sizeof *places); /* from 1 */
    FOR_EACH (run, runs) {
        int number = number_of(run);
        if (number < 1 || number > runs.count)
            continue;
        if (!places[number]) {
            LIST_ADD(groups, (Group){0});
            places[number] = groups.count;
        }
        LIST_ADD(groups.items[places[number] - 1], run);
    }
    return groups;
}

void groups_free(Groups groups) {
    FOR_EACH (group, groups)
        free(group->items);
    free(groups.items);
}
