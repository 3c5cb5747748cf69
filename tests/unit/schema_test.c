#include "unit.h"

#include "base/schema.h"
#include "base/text.h"
#include "result/run.h"

#include <string.h>

typedef enum { RED = 1, GREEN } Colour;

typedef struct {
    double x;
    Stored stored;
} Part;

typedef struct {
    const char *name;
    int count;
    int64_t large;
    double real;
    bool flag;
    Maybe maybe;
    Colour colour;
    Reals reals;
    json_t *texts;
    Part part;
    LIST(Part) parts;
    Stored stored;
} Whole;

static const Field part_fields[] = {
    {FIELD(Part, x), .not_negative = true}, {FIELD(Part, stored)}, {0}};
static const Schema part_schema = {sizeof(Part), .fields = part_fields};

static const Field fields[] = {
    {FIELD(Whole, name), .required = true},
    {FIELD(Whole, count), .words = "auto all"},
    {FIELD(Whole, large), .if_unset = LEFT_OUT},
    {FIELD(Whole, real)},
    {FIELD(Whole, flag)},
    {MAYBE(Whole, maybe)},
    {FIELD(Whole, colour), .words = "red green"},
    {FIELD(Whole, reals)},
    {TEXTS(Whole, texts), .if_unset = AS_EMPTY},
    {NESTED(Whole, part, part_schema)},
    {LIST_OF(Whole, parts, part_schema)},
    {FIELD(Whole, stored)},
    {0},
};
static const Schema schema = {sizeof(Whole), .fields = fields};

/* Whichever fields are absent, null, known or from a newer release. */
TEST(saves_what_it_loaded) {
    static const char *const choices[][5] = {
        {"count", "0", "7", "\"all\"", "\"most\""},
        {"large", "null", "1000000000000001", "0", "5"},
        {"real", "null", "0.0", "-0.1", "1e300"},
        {"flag", "true", "false", "true", "false"},
        {"maybe", "null", "true", "false", "null"},
        {"colour", "null", "\"red\"", "\"green\"", "\"blue\""},
        {"reals", "null", "[]", "[0.5]", "[1.0, 2.0]"},
        {"texts", "null", "[]", "[\"a\"]", "[\"a\", \"é\"]"},
        {"part", "null", "{\"x\": 1.0}", "{\"y\": [1]}", "{\"x\": null, \"y\": 2}"},
        {"parts", "null", "[]", "[{}, {\"x\": null}]", "[{\"x\": 2.0, \"z\": {}}]"},
        {"newer", "null", "1", "{\"a\": []}", "\"b\""},
        {"stored", "null", "1", "[]", "\"b\""},
    };
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        json_auto_t *json = json_pack("{ss}", "name", "a");
        for (size_t i = 0; i < LENGTH(choices); i++) {
            int64_t pick = random_between(&seed, 0, 4);
            if (pick)
                json_object_set_new(json, choices[i][0],
                                    json_loads(choices[i][pick], JSON_DECODE_ANY, NULL));
        }
        Whole loaded, copy;
        Error error;
        assert_true(schema_load(&schema, &loaded, json, &error));
        schema_copy(&schema, &copy, &loaded);
        schema_free(&schema, &loaded);
        json_auto_t *saved = schema_save(&schema, &copy);
        schema_free(&schema, &copy);
        if (!json_equal(json, saved))
            fail_msg("%s became %s", json_dumps(json, 0), json_dumps(saved, 0));
    }
}

TEST(tells_unset_from_zero) {
    json_auto_t *json = json_loads("{\"name\": \"a\", \"count\": \"all\", \"large\": 1e15, "
                                   "\"colour\": \"green\", \"maybe\": false}",
                                   0, NULL);
    Whole whole;
    Error error;
    assert_true(schema_load(&schema, &whole, json, &error));
    assert_true(whole.count == -3 && whole.large == 1000000000000000 && whole.colour == GREEN);
    assert_true(whole.maybe == NO && isnan(whole.real) && isnan(whole.part.x));
    schema_free(&schema, &whole);
    schema_init(&schema, &whole);
    json_auto_t *saved = schema_save(&schema, &whole);
    assert_true(json_is_null(json_object_get(saved, "count")) && !json_object_get(saved, "large"));
    assert_true(json_is_null(json_object_get(saved, "part")));
    assert_true(json_is_array(json_object_get(saved, "texts")));
    schema_free(&schema, &whole);
}

TEST(names_the_damaged_field) {
    static const char *const cases[][2] = {
        {"\"name\": null", "name is missing"},
        {"\"name\": 1", "name is not text"},
        {"\"count\": -1", "count is not a count"},
        {"\"count\": 1.5", "count is not a count"},
        {"\"count\": 3000000000", "count is not a count"},
        {"\"flag\": 1", "flag is not true or false"},
        {"\"reals\": [1, \"a\"]", "reals is not a list of numbers"},
        {"\"texts\": [1]", "texts is not a list of texts"},
        {"\"part\": {\"x\": -1}", "part.x is not a number of 0 or more"},
        {"\"parts\": [{}, {\"x\": \"a\"}]", "parts[1]: x is not a number"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        Error text, error;
        error_set(&text, "{\"name\": \"a\", %s}", cases[i][0]);
        json_auto_t *json = json_loads(text.text, 0, NULL);
        Whole whole;
        assert_false(schema_load(&schema, &whole, json, &error));
        assert_string_equal(error.text, cases[i][1]);
    }
}

TEST(every_key_suits_its_member) {
    static const FieldType types[] = {
        [KEY_COUNT] = FIELD_WHOLE, [KEY_REAL] = FIELD_REAL,    [KEY_DURATION] = FIELD_REAL,
        [KEY_FLAG] = FIELD_FLAG,   [KEY_CHOICE] = FIELD_ENUM,  [KEY_TEXT] = FIELD_TEXT,
        [KEY_INPUT] = FIELD_TEXT,  [KEY_OUTPUT] = FIELD_TEXT,  [KEY_LIST] = FIELD_JSON,
        [KEY_INPUTS] = FIELD_JSON, [KEY_COMMAND] = FIELD_JSON, [KEY_SECTION] = FIELD_JSON,
        [KEY_MAP] = FIELD_JSON};
    for (const Workload *const *workload = workloads; *workload; workload++) {
        for (const Key *key = (*workload)->keys; key->name; key++) {
            assert_int_equal(key->field.type, types[key->type]);
            assert_true(key->field.size > 0 &&
                        key->field.offset + key->field.size <= (*workload)->settings_size);
            assert_true(key->type != KEY_COUNT || key->field.size == sizeof(int64_t) ||
                        key->most <= 1 << 20);
        }
    }
}

TEST(a_workloads_field_is_not_dropped_in_silence) {
    json_auto_t *json = json_pack("{ss si}", "workload", "pi", "terms", 10);
    json_auto_t *extra = json_pack("{si si}", "memory", 1, "steps", 2);
    Settings settings;
    Error error;
    assert_true(schema_load(&settings_schema, &settings, json, &error));
    Run run = run_create(settings);
    LIST_ADD(run.ranks, (Seat){.host = text_copy("n1")});
    RankReport report = {.samples = {(double[]){1}, 1, 1}, .extra = extra};
    run_complete(&run, (RankReports){&report, 1, 1});
    json_auto_t *saved = schema_save(&run_schema, &run);
    assert_int_equal(json_get_count(saved, "steps"), 2);
    assert_true(json_is_object(json_object_get(saved, "memory")));
    assert_non_null(strstr(json_string_value(json_array_get(run.warnings, 0)), "'memory'"));
    run_free(&run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saves_what_it_loaded),
        cmocka_unit_test(tells_unset_from_zero),
        cmocka_unit_test(names_the_damaged_field),
        cmocka_unit_test(every_key_suits_its_member),
        cmocka_unit_test(a_workloads_field_is_not_dropped_in_silence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
