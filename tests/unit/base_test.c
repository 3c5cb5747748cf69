#include "unit.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/pace.h"
#include "base/process.h"
#include "base/text.h"
#include "base/transfer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

TEST(counts_are_exact) {
    static const struct {
        const char *text;
        int64_t value;
    } good[] = {{"1e6", 1000000},    {"1_000", 1000},     {"2^20", 1048576},
                {"2.5E+3", 2500},    {"010", 10},         {"120e-1", 12},
                {"-3", -3},          {"+4", 4},           {"9007199254740993", 9007199254740993},
                {"1e19", INT64_MAX}, {"10^99", INT64_MAX}};
    static const char *const bad[] = {"",     "1.5", "1e",    "e3",    "1e-1",  "_1",
                                      "1__0", "2^",  "2^-1",  "1 000", "1,000", "0x10",
                                      "inf",  ".",   "1.0.0", "--1"};
    int64_t count;
    for (size_t i = 0; i < LENGTH(good); i++)
        if (!number_parse_count(good[i].text, &count) || count != good[i].value)
            fail_msg("misread %s", good[i].text);
    for (size_t i = 0; i < LENGTH(bad); i++)
        if (number_parse_count(bad[i], &count))
            fail_msg("accepted %s", bad[i]);
}

TEST(durations) {
    static const struct {
        const char *text;
        double seconds; /* 0 for one that is refused */
    } rows[] = {{"90s", 90},    {"1h30m", 5400},   {"1.5 Hours", 5400},
                {"500ms", 0.5}, {"1:30:00", 5400}, {"1-00:00:01", 86401},
                {"1:30", 0},    {"1h30", 0},       {"s", 0},
                {"-1s", 0},     {"1y", 0}};
    for (size_t i = 0; i < LENGTH(rows); i++) {
        double seconds;
        if ((number_parse_duration(rows[i].text, &seconds) ? seconds : 0) != rows[i].seconds)
            fail_msg("misread %s", rows[i].text);
    }
}

TEST(printed_numbers_read_back) {
    uint64_t seed = 4;
    for (int i = 0; i < 2000; i++) {
        double value = (double)random_between(&seed, -1000000000000000, 1000000000000000);
        value = ldexp(value, (int)random_between(&seed, -90, 20));
        assert_true(strtod(label_number(value).text, NULL) == value);
    }
    assert_string_equal(label_number(1e9).text, "1e9");
    assert_string_equal(label_number(1000).text, "1000");
}

TEST(a_shell_gets_quoted_text_unchanged) {
    uint64_t seed = 5;
    static const char alphabet[] = "a '\"\\$`(){}[]*?!~#;&|<>\n\t-=%";
    for (int i = 0; i < 40; i++) {
        char text[13] = "";
        for (int length = (int)random_between(&seed, 0, 12); length > 0; length--)
            text[length - 1] = alphabet[random_between(&seed, 0, sizeof alphabet - 2)];
        AUTO_FREE char *word = text_for_shell(text), *line = text_format("printf %%s %s", word);
        json_auto_t *argv = json_pack("[sss]", "sh", "-c", line);
        Error error;
        AUTO_FREE char *echoed = process_output(argv, NULL, NULL, 30, &error);
        assert_string_equal(echoed, text);
    }
}

TEST(pieces_settle_under_a_tenth_of_a_second_at_any_speed) {
    for (int exponent = 7; exponent <= 14; exponent++) {
        double rate = pow(10, exponent), seconds = 0;
        Pace pace = {.piece = 100000};
        for (int i = 0; i < 10; i++) {
            int64_t amount = pace_next(&pace, INT64_MAX);
            seconds = 1e-5 + (double)amount / rate;
            assert_true(seconds < 0.1);
            pace_learn(&pace, amount, seconds);
        }
        assert_true(seconds > 0.04);
    }
}

TEST(pieces_hold_work_however_long_they_take_to_start) {
    static const double overheads[] = {0.03, 0.049, 0.06, 0.2, 2};
    for (size_t i = 0; i < LENGTH(overheads); i++)
        for (int first = 1; first <= 100000; first *= 10) {
            Pace pace = {.piece = first};
            double work = 0;
            for (int round = 0; round < 200; round++) {
                const int64_t amount = pace_next(&pace, INT64_MAX);
                work = (double)amount / 1e7;
                assert_true(work < 0.3);
                pace_learn(&pace, amount, overheads[i] + work);
            }
            assert_true(work > 0.9 * fmin(overheads[i], 0.25));
        }
}

TEST(files_of_any_size_cross_a_channel_whole) {
    char folder[] = "/tmp/clusterrun-test-XXXXXX";
    int ends[2] = {-1, -1};
    assert_true(mkdtemp(folder) && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    AUTO_FREE char *from = path_absolute(folder, "from"), *to = path_absolute(folder, "to");
    Channel *sender = channel_open(ends[0], ends[0]), *receiver = channel_open(ends[1], ends[1]);
    uint64_t seed = 6;
    Error error;
    static const size_t sizes[] = {0, 1, 1 << 18, (1 << 20) + 3};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        AUTO_FREE char *bytes = memory_zeroed(sizes[i], 1);
        for (size_t at = 0; at < sizes[i]; at++)
            bytes[at] = "\n{}\0x"[random_between(&seed, 0, 4)];
        assert_true(file_write(from, bytes, sizes[i], &error));
        Outbox outbox = {0};
        Inbox inbox = {0};
        outbox_add_file(&outbox, from, "label", false);
        for (bool last = false; !last;) {
            assert_true(outbox_pump(&outbox, sender, &error));
            channel_pump(sender);
            channel_pump(receiver);
            const char *data;
            for (json_t *message; (message = channel_next(receiver, &data)); json_decref(message)) {
                Chunk chunk;
                assert_true(chunk_read(&chunk, message, data));
                assert_string_equal(chunk.file, "label");
                assert_true(inbox_take(&inbox, &chunk, to, &error));
                last = chunk.last;
            }
        }
        outbox_free(&outbox);
        size_t size;
        AUTO_FREE char *copy = file_read(to, 1 << 21, &size, &error);
        assert_int_equal(size, sizes[i]);
        assert_memory_equal(copy, bytes, size);
    }
    channel_close(sender);
    channel_close(receiver);
    folder_remove(folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_exact),
        cmocka_unit_test(durations),
        cmocka_unit_test(printed_numbers_read_back),
        cmocka_unit_test(a_shell_gets_quoted_text_unchanged),
        cmocka_unit_test(pieces_settle_under_a_tenth_of_a_second_at_any_speed),
        cmocka_unit_test(pieces_hold_work_however_long_they_take_to_start),
        cmocka_unit_test(files_of_any_size_cross_a_channel_whole),
    };
    return cmocka_run_group_tests_name("base", tests, NULL, NULL);
}
