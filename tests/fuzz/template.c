/* A file under `templates`. */
#include "fuzz.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/template_file.h"

#include <string.h>

static char *fill(const char *a, const char *three, Error *error) {
    json_auto_t *values = json_pack("{ss ss}", "a", a, "3", three);
    return template_file_fill("template", values, error);
}

bool fuzz_template(const char *bytes, size_t size) {
    Error error = {""};
    fuzz_write("template", bytes, size);
    AUTO_FREE char *filled = fill("", "{unknown}", &error), *same = fill("{a}", "{3}", &error);
    REQUIRE(!filled == !same);
    if (!filled) {
        REQUIRE(text_starts_with(error.text, "template"));
        return false;
    }
    /* With each name standing for itself, only doubled braces change. */
    REQUIRE(strstr(bytes, "{{") ? strlen(same) <= size : text_equal(same, bytes));
    return true;
}
