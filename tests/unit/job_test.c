/* Jobs read against key tables that the built-in workloads do not have. */
#include "unit.h"

#include "base/file.h"
#include "base/text.h"
#include "spec/job.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const Key apart[] = {
    {.name = "size", .type = KEY_COUNT, .most = 9}, {.name = "shape", .type = KEY_TEXT}, {0}};
static const Key rivals[] = {
    {.name = "size", .type = KEY_COUNT, .most = 9, .exclusive_group = "extent"},
    {.name = "shape", .type = KEY_TEXT, .never_swept = true, .exclusive_group = "extent"},
    {0}};
static const WorkloadKeys orders[][3] = {{{"apart", apart}, {"rivals", rivals}},
                                         {{"rivals", rivals}, {"apart", apart}}};

/* Its runs' sizes and shapes, or the message. */
static void expect(const char *text, char *override, const char *right) {
    for (int order = 0; order < 2; order++) {
        Job job;
        Error said = {""};
        assert_true(file_write("job.yaml", text, strlen(text), &said));
        bool ok = job_read(&job, "job.yaml", &override, override != NULL, orders[order], &said);
        for (int i = 0; ok && i < job.runs.count; i++) {
            const json_t *settings = job.runs.items[i].settings;
            const char *shape = json_get_text(settings, "shape");
            error_set(&said, "%s(%d %s)", said.text, (int)json_get_count(settings, "size"),
                      shape ? shape : "-");
        }
        job_free(&job);
        if (!(ok ? text_equal(said.text, right) : strstr(said.text, right) != NULL))
            fail_msg("%s: %s", text, said.text);
    }
}

TEST(the_jobs_own_workload_says_what_a_shared_name_means) {
    expect("{workload: apart, size: 1, shape: a}", NULL, "(1 a)");
    expect("{workload: rivals, size: 1, shape: a}", NULL, "both set the extent");
    expect("{size: 1, shape: a, cases: [{workload: rivals}]}", NULL, "both set the extent");
    expect("{workload: apart, size: 1, shape: a}", "workload=rivals", "both set the extent");
    expect("{workload: apart, size: 1}", "shape=a,b", "(1 a)(1 b)");
    expect("{workload: rivals, size: 1}", "shape=a,b", "(0 a,b)");
}

int main(void) {
    char folder[] = "/tmp/job_test.XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_jobs_own_workload_says_what_a_shared_name_means),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    folder_remove(folder);
    return failures;
}
