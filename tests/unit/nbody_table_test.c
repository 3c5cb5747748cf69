/* Tables of bodies and snapshots, as files. */
#include "unit.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/signals.h"
#include "workloads/nbody/body_table.h"
#include "workloads/nbody/snapshot.h"
#include "workloads/random.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool read_text(const char *text, BodyTable *table, Error *error) {
    FILE *file = fopen("t", "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    return body_table_read("t", table, error);
}

TEST(every_spelling_of_a_table_gives_the_same_bodies) {
    static const Body right[] = {{1.5, {2, 3, 4}, {5, 6, -700}}, {0, {-1, 0, 0}, {0, 0, 0.25}}};
    static const char *const texts[] = {
        "1.5 2 3 4 5 6 -700\n0 -1 0 0 0 0 0.25\n",
        "  1.5\t2  3 \t4 5 6 -7e2 \n\n\n0 -1 0 0 0 0 +.25",
        "1.5\t2\t3\t4\t5\t6\t-700\t\n\t\t\t\t\t\t\n0\t-1\t0\t0\t0\t0\t0.25\n",
        "1.5,2,3,4,5,6,-700,\r\n,,,,,,\r\n0, -1, 0, 0, 0, 0, 0.25\r\n",
        "1.5;2;3;4;5;6;-700\r; ;;\r0;-1;0;0;0;0;0.25\r",
        "sep=;\n1,5;2;3;4;5;6;-700\n0;-1;0;0;0;0;0,25\n",
        "1,5\t2\t3\t4\t5\t6\t-700\n0 -1 0 0 0 0 0,25\n",
        "\357\273\2770.15D+01 2d0 3 4 5 6 -7.0D2\n0 -1 0 0 0 0 25D-2\n",
        "# one\n% two\n! three\n// four\n1.5 2 3 4 5 6 -700 # a, b; c\n0 -1 0 0 0 0 0.25\n# end",
        "\"# a, b\",,,\n1.5,2,3,4,5,6,-700\n0,-1,0,0,0,0,0.25\n",
        "-1 1.5 2 3 4 5 6 -700\n2.000e+00 0 -1 0 0 0 0 0.25\n",
        "Alpha Cen,1.5,2,3,4,5,6,-700\n\"Sun, #1\",0,-1,0,0,0,0,0.25\n",
        "A;B,1.5,2,3,4,5,6,\342\210\222700\nC,0,\342\210\2221,0,0,0,0,0.25\n",
        "Alpha Cen\t1.5\t2\t3\t4\t5\t6\t-700\nSun\t0\t-1\t0\t0\t0\t0\t0.25\n",
        "\xef\xbb\xbfX,Y,Z,Vx,Vy,Vz,MASS\n2,3,4,5,6,-700,1.5\n-1,0,0,0,0,0.25,0\n",
        ",m,x,y,z,vx,vy,vz\n0,1.5,2,3,4,5,6,-700\n1,0,-1,0,0,0,0,0.25\n",
        "\"m\",\"x\",y,z,vx,vy,vz,note\n\"1.5\",2,3,4,5,6,-700,a b\n0,-1,0,0,0,0,0.25,\n",
        "m [kg] x [m] y z vx(m/s) vy vz\n1.5 2 3 4 5 6 -700\n0 -1 0 0 0 0 0.25\n",
        "m,x,y,z,vx (m s^(-1)),vy,vz\n1.5,2,3,4,5,6,-700\n0,-1,0,0,0,0,0.25\n",
        "# x y z vx vy vz m\n2 3 4 5 6 -700 1.5\n-1 0 0 0 0 0.25 0\n",
        "# x y z vx vy vz m (SI units)\n2 3 4 5 6 -700 1.5\n-1 0 0 0 0 0.25 0\n",
        "# x y z vx vy vz m (units: kg, m; s)\n2 3 4 5 6 -700 1.5\n-1 0 0 0 0 0.25 0\n",
        "# m x y z vx vy vz (SI units)\n1 1.5 2 3 4 5 6 -700\n2 0 -1 0 0 0 0 0.25\n",
        "m [1e10 Suns] x y z vx (km / s) vy vz r [m]\n1.5 2 3 4 5 6 -700 9\n0 -1 0 0 0 0 .25 9\n",
        "# columns: m x y z vx vy vz r\n1.5 2 3 4 5 6 -700 9\n0 -1 0 0 0 0 0.25 9\n",
        "# m x y z vx vy vz\n1 1.5 2 3 4 5 6 -700\n2 0 -1 0 0 0 0 0.25\n",
        "# x, y, z in AU; m in Suns\n1.5 2 3 4 5 6 -700\n0 -1 0 0 0 0 0.25\n",
        "# m [kg], x [m], y, z, v_x, v_y, v_z\n1.5 2 3 4 5 6 -700\n0 -1 0 0 0 0 0.25\n",
        "Stars 2024\n\nEpoch 2451545.0\nx y z vx vy vz m\n2 3 4 5 6 -700 1.5\n-1 0 0 0 0 0.25 0\n",
        "3 stars, less one\nm x y z vx vy vz\n1.5 2 3 4 5 6 -700\n0 -1 0 0 0 0 0.25\n",
        "N = 1,000 at first\nm x y z vx vy vz\n1.5 2 3 4 5 6 -700\n0 -1 0 0 0 0 0.25\n",
        "Run 3,,,,,,\n2,,,,,,\nm,x,y,z,vx,vy,vz\n1.5,2,3,4,5,6,-700\n0,-1,0,0,0,0,0.25\n",
        "Stars\nN = 2\n# x y z vx vy vz m\n2 3 4 5 6 -700 1.5\n-1 0 0 0 0 0.25 0\n",
        "With m x y z vx vy vz\nx y z vx vy vz m\n2 3 4 5 6 -700 1.5\n-1 0 0 0 0 0.25 0\n",
        "2\n1.5 2 3 4 5 6 -700\n0 -1 0 0 0 0 0.25\n",
    };
    for (size_t i = 0; i < LENGTH(texts); i++) {
        AUTO_BODY_TABLE BodyTable table = {0};
        Error error;
        if (!read_text(texts[i], &table, &error))
            fail_msg("text %zu: %s", i, error.text);
        assert_int_equal(table.count, 2);
        assert_memory_equal(table.bodies, right, sizeof right);
    }
}

TEST(what_is_broken_or_ambiguous_names_its_line) {
    static const char *const cases[][2] = {
        {"", "t has no bodies"},
        {"m x y z vx vy vz\n# none\n", "t has no bodies"},
        {"\n1 2 3 4 5 6\n", "t:2: there are 6 columns"},
        {"1 2 3 4 5 6 7 8 9\n", "t:1: there are 9 columns"},
        {"1 2 3 4 5 6 7\r\n\r\n1 1 2 3 4 5 6 7\r\n", "t:3: there are 8 columns, but line 1 has 7"},
        {"1 1 2 3 4 5 6 7\n1 2 3 4 5 6 7\n", "t:2: there are 7 columns, but line 1 has 8"},
        {"m x y z vx vy vz r\n1 2 3 4 5 6 7\n", "t:2: there are 7 columns, but line 1 has 8"},
        {"m\tx\ty\tz\tvx\tvy\tvz\tr\n1\t2\t\t4\t5\t6\t7\t8\n", "t:2: there are 7 columns"},
        {"0.5 2 3 4 5 6 7 8\n", "t:1: the first of 8 columns should be an id"},
        {"1 2 3 4 5 6 7 8\n1 3 3 4 5 6 7 8\n", "t:2: the first of 8 columns should be an id"},
        {"# x, y, z, v_x, v_y, v_z, mass\n1 2 3 4 5 6 7\n", "t:2: the comment on line 1 seems"},
        {"# columns are x y z vx vy vz m\n1 2 3 4 5 6 7\n", "t:2: the comment on line 1 seems"},
        {"# x y z u v w m ; time: 0\n1 2 3 4 5 6 7\n", "t:2: the comment on line 1 seems"},
        {"id,m,x,y,z,vx,vy,vz\nTotal,1,2,3,4,5,6,7\n", "t:2: this looks like a spreadsheet's"},
        {"1,2,,4,5,6,7\n", "t:1: y is empty"},
        {"1,2,3,4,5,6,\n", "t:1: vz is empty"},
        {"1;2;3;4;5;6;7\n1;2;3;4;5;;\n", "t:2: vy is empty"},
        {"x,y,z,vx,vy,vz,m,note\n1,2,3,4,5,6,,\n", "t:2: m is empty"},
        {"m\tx\ty\tz\tvx\tvy\tvz\n1\t2\t3\t4\t5\t6\t\n", "t:2: vz is empty"},
        {"# columns (x, y, z, vx, vy, vz, m)\n1 2 3 4 5 6 7\n", "t:2: the comment on line 1 seems"},
        {"# x y z vx vy vz m SI\n1 2 3 4 5 6 7\n",
         "t:2: the comment on line 1 reads as a list of 8"},
        {"1 2 3 4 nan 6 7\n", "t:1: vx is 'nan'"},
        {"1 2 3 1e999 5 6 7\n", "t:1: z is '1e999'"},
        {"1,2,3,4,5,6,7\n#DIV/0!,2,3,4,5,6,7\n", "t:2: m is '#DIV/0!'"},
        {"1 0x2 3 4 5 6 7\n", "t:1: x is '0x2'"},
        {"1 2 3 4 5 6 7-8\n", "t:1: vz is '7-8'"},
        {"# a\n-1 2 3 4 5 6 7\n", "t:2: the mass is -1"},
        {"My stars\n1 2 3 4 5 6 7\n", "t:1: this is neither"},
        {"px py pz u v w weight\n1 2 3 4 5 6 7\n", "t:1: this is neither"},
        {"# m x y z vx vy vz\npx py pz u v w weight\n1 2 3 4 5 6 7\n", "t:2: this is neither"},
        {"Stars 2024\nm x y z vx vy\n1 2 3 4 5 6\n", "t:2: this is neither"},
        {"1 2 3 4 5 6\n1 2 3 4 5 6 7\n", "t:1: there are 6 columns"},
        {"2\n1 2 3 4 5 6 7\n", "t:1: this line counts 2 bodies, but the table has 1"},
        {"Stars\nN=2\nm x y z vx vy vz\n1 2 3 4 5 6 7\n", "t:2: this line counts 2"},
        {"Number of bodies:,3\nm,x,y,z,vx,vy,vz\n1,2,3,4,5,6,7\n", "t:1: this line counts 3"},
        {"N = 2, t = 0\nm x y z vx vy vz\n1 2 3 4 5 6 7\n", "t:1: this line counts 2"},
        {"2 stars\nm x y z vx vy vz\n1 2 3 4 5 6 7\n", "t:1: this line counts 2"},
        {"1\n1 2 3 4 5 6 7\n1\n1 3 3 4 5 6 7\n", "t:3: a second table starts here"},
        {"m x y z vx vy vz\n1 2 3 4 5 6 7\nm x y z vx vy vz\n", "t:3: a second table"},
        {"1,2\u200b,3,4,5,6,7\n", "it holds a character that is not ASCII"},
        {"N = 1: px py pz u v w weight\n1 2 3 4 5 6 7\n", "t:1: this is neither"},
        {"m x y z vx vy vz\nkg au au au - - -\n", "t:2: this row below the header has no numbers"},
        {"```\nm x y z vx vy vz\n1 2 3 4 5 6 7\n```\n", "t:1: ``` is Markdown"},
        {"id,m,x,y,z,vx,vy,vz\n\"A\nB\",1,2,3,4,5,6,7\n", "t:2: a quote is not closed"},
        {"1 2 3 4 5 6 7\n1\n", "t:2: there is 1 column"},
        {"m x y z vx vy speed\n", "lacks vz"},
        {"m mass x y z vx vy vz\n", "t:1: the header names m twice"},
        {"1 2 3 4 5 6 7\nm x y z vx vy vz\n", "t:2: m is 'm'"},
        {"# x y z vx vy vz m\n1 1 2 3 4 5 6 7\n", "t:2: the comment on line 1 reads as"},
        {"1;2;3;4;5;6;7\n1,234;2;3;4;5;6;7\n", "t:2: a comma could be"},
        {"1.5;2;3;4;5;6;7\n1,5;2;3;4;5;6;7\n", "t:2: a number has a comma, but line 1"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        AUTO_BODY_TABLE BodyTable table = {0};
        Error error = {"it was accepted"};
        if (read_text(cases[i][0], &table, &error) || !strstr(error.text, cases[i][1]))
            fail_msg("case %zu: %s", i, error.text);
    }
}

TEST(mangled_tables_are_read_or_refused_by_name) {
    static const char alphabet[] = " \t,;\"#\r\n-.eD09mx[(:";
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        char text[] =
            "# m x y z vx vy vz\nid,m,x,y,z,vx,vy,vz\n1,1.5,2,3,4,5,6,7\n2 1 1 1 1 1 1 1\n";
        for (int i = 0; i <= round % 6; i++)
            text[random_between(&seed, 0, sizeof text - 2)] =
                alphabet[random_between(&seed, 0, sizeof alphabet - 2)];
        AUTO_BODY_TABLE BodyTable table = {0};
        Error error = {""};
        if (read_text(text, &table, &error))
            assert_in_range(table.count, 1, 2);
        else
            assert_true(strncmp(error.text, "t:", 2) == 0 || strncmp(error.text, "t has", 5) == 0);
    }
}

/* Any finite bits, subnormal ones included. */
static double any_double(uint64_t index) {
    uint64_t bits = random_bits(1, index) >> (index % 11 == 0 ? 13 : 0);
    double value;
    memcpy(&value, &bits, sizeof value);
    return isfinite(value) ? value : -0.0;
}

static void fill(Body *bodies, int count) {
    uint64_t next = 0;
    for (int i = 0; i < count; i++) {
        bodies[i].mass = fabs(any_double(next++));
        for (int axis = 0; axis < 3; axis++) {
            bodies[i].position[axis] = any_double(next++);
            bodies[i].velocity[axis] = any_double(next++);
        }
    }
}

TEST(what_is_written_reads_back_to_the_bit) {
    static const char *const paths[] = {"a.txt", "a.csv", "a.CSV", "a.npy", "a"};
    static Body bodies[500];
    fill(bodies, LENGTH(bodies));
    for (size_t i = 0; i < LENGTH(paths); i++) {
        AUTO_BODY_TABLE BodyTable table = {0};
        Error error;
        assert_true(body_table_write(paths[i], bodies, LENGTH(bodies), NULL, &error));
        assert_true(body_table_read(paths[i], &table, &error));
        assert_int_equal(table.count, LENGTH(bodies));
        assert_memory_equal(table.bodies, bodies, sizeof bodies);
    }
}

TEST(any_part_of_a_table_can_be_read_alone) {
    static const char *const paths[] = {"part.txt", "part.npy"};
    enum { COUNT = 6 };
    Body bodies[COUNT];
    Error error;
    fill(bodies, COUNT);
    for (size_t i = 0; i < LENGTH(paths); i++) {
        assert_true(body_table_write(paths[i], bodies, COUNT, NULL, &error));
        for (int begin = 0; begin <= COUNT; begin++)
            for (int end = begin; end <= COUNT; end++) {
                const Range wanted = {begin, end};
                AUTO_BODY_TABLE BodyTable table = {.wanted = &wanted};
                assert_true(body_table_read(paths[i], &table, &error));
                assert_int_equal(table.count, COUNT);
                assert_memory_equal(table.bodies, bodies + begin,
                                    (size_t)(end - begin) * sizeof(Body));
            }
    }
}

TEST(a_signal_ends_the_reading_of_a_whole_table) {
    static const char *const paths[] = {"long.txt", "long.npy"};
    for (size_t i = 0; i < LENGTH(paths); i++) {
        AUTO_BODY_TABLE BodyTable table = {0};
        Error error;
        assert_true(body_table_write(paths[i], &(Body){.mass = 1}, 1, NULL, &error));
        signals_note(SIGTERM);
        bool read = body_table_read(paths[i], &table, &error);
        assert_true(!read && strstr(error.text, "stopped by signal"));
    }
}

static double resumed_drift;

static bool resumes(NbodySystem settings, const NbodySystem *right, Error *error) {
    NbodyHistory history = {0};
    bool ok = snapshot_read_state("s", &settings, &history, error) &&
              snapshot_read_bodies("s", &settings, error);
    resumed_drift = history.largest_drift;
    if (ok) {
        assert_int_equal(settings.step, right->step);
        assert_memory_equal(&settings.frame, &right->frame, sizeof right->frame);
        assert_memory_equal(settings.bodies, right->bodies, (size_t)right->count * sizeof(Body));
        assert_true(history.start.potential == -1.0 / 3);
    }
    free(settings.bodies);
    json_decref(history.layout);
    json_decref(history.shares);
    return ok;
}

TEST(a_snapshot_gives_back_its_state_unless_it_is_cut_short_or_of_another_job) {
    Body bodies[2];
    fill(bodies, 2);
    NbodySystem settings = {.count = 2, .total = 2, .dt = 0.1, .gravity = 1}, system = settings;
    system.bodies = bodies, system.step = 12;
    system.frame = (NbodyFrame){{0.1, 0.2, 1e300}, {1.0 / 3, 0, -5e-300}, 0x1p-40, 4};
    json_auto_t *layout = json_object(), *shares = json_pack("[f]", 1.0);
    NbodyHistory history = {
        .start = {.potential = -1.0 / 3}, .largest_drift = 0.7, .layout = layout, .shares = shares};
    Error error;
    size_t size;
    assert_true(
        snapshot_write(&(Task){.ranks = 1}, "s", &system, &history.start, &history, &error));
    assert_true(resumes(settings, &system, &error) && resumed_drift == 0.7);
    assert_false(
        resumes((NbodySystem){.count = 2, .total = 2, .dt = 0.2, .gravity = 1}, &system, &error));
    free(file_read("s", 1 << 20, &size, &error));
    while (size-- > 0) {
        assert_int_equal(truncate("s", (off_t)size), 0);
        assert_false(resumes(settings, &system, &error));
    }
}

TEST(a_snapshot_of_format_1_stays_readable_and_a_later_format_is_refused) {
    char text[] = "# step 3 time 1.5 energy -1 drift 0\n"
                  "# clusterrun nbody state {\"format\":1,\"step\":3,\"problem\":{\"bodies\":1,"
                  "\"dt\":0.5,\"softening\":0.0,\"gravity\":1.0,\"precision\":\"double\"},"
                  "\"frame\":{\"origin\":[1.0,2.0,3.0],\"velocity\":[4.0,5.0,6.0],"
                  "\"per_length\":0.25,\"per_mass\":4.0},\"start\":{\"kinetic\":0.0,"
                  "\"potential\":-0.33333333333333331,\"momentum\":[0.0,0.0,0.0],\"motion\":0.0},"
                  "\"layout\":{},\"shares\":[1.0]}\n"
                  "# m x y z vx vy vz\n1 2 3 4 5 6 7\n";
    Body body = {1, {2, 3, 4}, {5, 6, 7}};
    NbodySystem right = {
        .bodies = &body, .count = 1, .step = 3, .frame = {{1, 2, 3}, {4, 5, 6}, 0.25, 4}};
    NbodySystem settings = {.count = 1, .total = 1, .dt = 0.5, .gravity = 1};
    Error error;
    assert_true(file_write("s", text, strlen(text), &error) && resumes(settings, &right, &error));
    assert_true(resumed_drift == 0);
    strstr(text, ":1,")[1] = '2';
    assert_true(file_write("s", text, strlen(text), &error) && !resumes(settings, &right, &error));
    assert_non_null(strstr(error.text, "newer clusterrun"));
}

int main(void) {
    char folder[] = "/tmp/nbody_table_test.XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_table_gives_the_same_bodies),
        cmocka_unit_test(what_is_broken_or_ambiguous_names_its_line),
        cmocka_unit_test(mangled_tables_are_read_or_refused_by_name),
        cmocka_unit_test(what_is_written_reads_back_to_the_bit),
        cmocka_unit_test(any_part_of_a_table_can_be_read_alone),
        cmocka_unit_test(a_snapshot_gives_back_its_state_unless_it_is_cut_short_or_of_another_job),
        cmocka_unit_test(a_snapshot_of_format_1_stays_readable_and_a_later_format_is_refused),
        cmocka_unit_test(a_signal_ends_the_reading_of_a_whole_table), /* last, as it stays caught */
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    folder_remove(folder);
    return failures;
}
