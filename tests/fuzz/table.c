/* A text table of bodies. */
#include "fuzz.h"

#include "base/text.h"
#include "workloads/nbody/body_table.h"

#include <string.h>

bool fuzz_table(const char *bytes, size_t size) {
    AUTO_BODY_TABLE BodyTable table = {0}, again = {0};
    Error error = {""};
    fuzz_write("table", bytes, size);
    if (!body_table_read("table", &table, &error)) {
        REQUIRE(text_starts_with(error.text, "table:") || strstr(error.text, "has no bodies"));
        return false;
    }
    REQUIRE(table.count >= 1);
    for (int i = 0; i < table.count; i++)
        REQUIRE(table.bodies[i].mass >= 0 && table.lines[i] > (i ? table.lines[i - 1] : 0));
    const char *copy = (const char *[]){"copy.txt", "copy.csv", "copy.npy"}[size % 3];
    REQUIRE(body_table_write(copy, table.bodies, table.count, NULL, &error));
    REQUIRE(body_table_read(copy, &again, &error) && again.count == table.count);
    REQUIRE(memcmp((void *)table.bodies, (void *)again.bodies, table.count * sizeof(Body)) == 0);
    return true;
}
