#include "unit.h"

#include "base/memory.h"
#include "base/tail.h"
#include "base/text.h"
#include "spec/inputs.h"
#include "spec/template.h"
#include "workloads/command/search.h"
#include "workloads/command/torch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void begin(Search *search, const char *pattern) {
    Error error;
    *search = (Search){.needs_value = true};
    if (!pattern_compile(&search->pattern, pattern, &error))
        fail_msg("%s: %s", pattern, error.text);
}

TEST(patterns_mean_what_they_do_in_python) {
    static const char *const rows[][3] = {
        {"t=(\\d+)", "t=d t=12 t=345x", "345"}, {"([\\d.eE+\\-]+) s", "in 1.5e-3 s", "1.5e-3"},
        {"\\[(\\w+)\\]", "[a_1]", "a_1"},       {"([^\\s\\]]+)]", "x 12]", "12"},
        {"(?:a|b)=(\\S+)", "b=7 c=8", "7"},     {"a=(\\d)|b=(\\d)", "a=1 b=2", "2"},
        {"\\<(\\D+)\\>", "<ab>", "ab"},         {"[[:digit:]]{2}", "1 23 4", "23"},
        {"x\\t([0-9]*)", "x\t5\nx\t", "5"},     {"^(\\d)", "123", "1"},
        {"\\bn (\\d)$", "n 1\r\nmin 2\n", "1"}, {"a\\s+(\\d)", "a\n1", NULL},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        Search search;
        begin(&search, rows[i][0]);
        search_feed(&search, rows[i][1], strlen(rows[i][1]), 0);
        search_finish(&search);
        if (rows[i][2] ? !text_equal(search.value, rows[i][2]) : search.found)
            fail_msg("%s found '%s'", rows[i][0], search.value);
        pattern_free(&search.pattern);
    }
}

TEST(patterns_that_would_mislead_or_explode_are_refused) {
    static const char *const rows[] = {
        "",     "(",      "[a",    "a\\",  "[a\\", "a+?",     "(?i)",
        "a\\n", "(a)\\1", "[\\S]", "a\nb", "\\Z",  "a{9999}", "((a{99}){99}){99}"};
    for (size_t i = 0; i < LENGTH(rows); i++) {
        Pattern pattern;
        Error error;
        if (pattern_compile(&pattern, rows[i], &error))
            fail_msg("%s was accepted", rows[i]);
    }
}

TEST(the_last_match_and_the_tail_do_not_depend_on_how_output_arrives) {
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char stream[5 * SEARCH_WINDOW], wanted[32];
        size_t size = 0;
        for (int part = 0; part < 3; part++) {
            /* Often close to where a long line is cut. */
            size_t near = round % 2 ? SEARCH_WINDOW : SEARCH_WINDOW - SEARCH_OVERLAP;
            size_t filler = round % 3 ? near - (size_t)random_between(&seed, 0, 12)
                                      : (size_t)random_between(&seed, 0, SEARCH_WINDOW);
            memset(stream + size, "x\xff\n"[random_between(&seed, 0, 3)], filler);
            size += filler;
            snprintf(wanted, sizeof wanted, "%lld", (long long)random_between(&seed, 1, 99999999));
            size += (size_t)sprintf(stream + size, "%s s", wanted);
        }
        size_t after = (size_t)random_between(&seed, 0, SEARCH_WINDOW);
        memset(stream + size, 'x', after);
        size += after;
        Search search;
        Tail tail = {.most = 700};
        begin(&search, "(\\d+) s");
        for (size_t at = 0, piece; at < size; at += piece) {
            piece = (size_t)random_between(&seed, 1, (int64_t)(size - at));
            search_feed(&search, stream + at, piece, 0);
            tail_add(&tail, stream + at, piece);
        }
        search_finish(&search);
        assert_string_equal(search.value, wanted);
        size_t kept;
        const char *end = tail_bytes(&tail, &kept);
        assert_int_equal(kept, size < 700 ? size : 700);
        assert_memory_equal(end, stream + size - kept, kept);
        pattern_free(&search.pattern);
        tail_free(&tail);
    }
}

TEST(quoted_text_is_filled_back_to_itself) {
    uint64_t seed = 2;
    for (int round = 0; round < 1000; round++) {
        char text[9] = "";
        for (int i = 0; i < 8; i++)
            text[i] = "{}a"[random_between(&seed, 0, 2)];
        Error error;
        AUTO_FREE char *quoted = template_quote(text), *back = template_fill(quoted, NULL, &error);
        assert_string_equal(back, text);
    }
}

TEST(an_input_keeps_its_name_and_stays_inside_the_runs_folder) {
    static const char *const rows[][3] = {
        {"a", "/job", "a"},          {"./d/a", "/job", "d/a"},   {"d/", "/job", "d"},
        {"../d/a", "/job", "a"},     {"d/../../a", "/job", "a"}, {"/x/d/a", "/job", "a"},
        {"/x/./d/a", "/job", "d/a"}, {"/x/./../a", "/job", "a"}, {"a", "/x/./job", "a"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_FREE char *path = input_path(rows[i][0], rows[i][1]);
        AUTO_FREE char *again = input_path(path, "/elsewhere");
        assert_string_equal(input_name(path), rows[i][2]);
        assert_string_equal(again, path);
    }
}

TEST(a_torch_ranks_local_rank_is_the_place_of_its_own_gpu) {
    static const struct {
        int gpus[3], local_rank;
        const char *shown, *local;
    } rows[] = {{{0, 1, 2}, 2, "7,5,3", "2"}, {{2, 0, 1}, 0, "3,7,5", "0"},
                {{0, 0, 0}, 2, "7", "0"},     {{1, 2, 1}, 2, "5,3", "0"},
                {{1, 1, 2}, 2, "5,3", "1"},   {{0, NONE, NONE}, 2, "", "2"}};
    setenv("CUDA_VISIBLE_DEVICES", "7,5,3", true);
    for (size_t i = 0; i < LENGTH(rows); i++) {
        Settings settings = {.api = GPU_API_AUTO};
        Surroundings around = {
            .local_rank = rows[i].local_rank, .local_ranks = 3, .local_gpus = rows[i].gpus};
        json_auto_t *environment = json_pack("{ss}", "CUDA_VISIBLE_DEVICES", "");
        torch_add_variables(&(Task){.settings = &settings, .surroundings = &around}, environment);
        assert_string_equal(json_get_text(environment, "CUDA_VISIBLE_DEVICES"), rows[i].shown);
        assert_string_equal(json_get_text(environment, "LOCAL_RANK"), rows[i].local);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_mean_what_they_do_in_python),
        cmocka_unit_test(patterns_that_would_mislead_or_explode_are_refused),
        cmocka_unit_test(the_last_match_and_the_tail_do_not_depend_on_how_output_arrives),
        cmocka_unit_test(quoted_text_is_filled_back_to_itself),
        cmocka_unit_test(an_input_keeps_its_name_and_stays_inside_the_runs_folder),
        cmocka_unit_test(a_torch_ranks_local_rank_is_the_place_of_its_own_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
