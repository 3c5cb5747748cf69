#include "unit.h"

#include "base/length.h"
#include "node/wall_meter.h"

#include <math.h>

TEST(reads_what_plugs_print) {
    static const struct {
        const char *text;
        double watts;
    } cases[] = {{"12.5\n", 12.5},
                 {" 12.5 W\r\n", 12.5},
                 {"12,5", 12.5},
                 {"7w", 7},
                 {"0,125 kW", 125},
                 {"12500 mW", 12.5},
                 {"1.25e1", 12.5},
                 {"\n\n9 Watts\n", 9},
                 {"12.345", 12.345},
                 {"\xef\xbb\xbf"
                  "8",
                  8}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        double watts = NAN;
        Error error;
        assert_true(wall_meter_parse(cases[i].text, &watts, &error));
        assert_true(fabs(watts - cases[i].watts) < 1e-9);
    }
}

TEST(guesses_at_nothing) {
    static const char *const cases[] = {"",      "\r\n",      "nan",           "inf",     "0",
                                        "-3",    "1e30",      "1,234",         "1,234.5", "3 MW",
                                        "230 V", "12 kWh",    "12\n13",        "12 W 3",  "12.5.1",
                                        "W",     "error 404", "{\"power\": 3}"};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        double watts;
        Error error;
        assert_false(wall_meter_parse(cases[i], &watts, &error));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(reads_what_plugs_print),
                                       cmocka_unit_test(guesses_at_nothing)};
    return cmocka_run_group_tests_name("wall meter", tests, NULL, NULL);
}
