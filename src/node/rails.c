#include "node/rails.h"

#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/sysroot.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define JETPACK4_LABELS "/sys/bus/i2c/drivers/ina3221x/*/iio*/rail_name_[0-2]"
#define HWMON_LABELS "/sys/bus/i2c/drivers/ina3221/*/hwmon/hwmon*/in[1-3]_label"

enum { MOST_RAILS = 6 };

/* The first row whose rails all exist is the board's total. Other rails lie inside these. */
static const char *const totals[][MOST_RAILS] = {
    {"VIN"},                                       /* Thor's developer kit */
    {"VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0"}, /* Thor on another carrier */
    {"VDD_IN"},                                    /* TX1, TX2, Xavier NX, Orin Nano and NX */
    {"POM_5V_IN"},                                 /* Nano */
    {"VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"},  /* AGX Orin */
    {"GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"}, /* AGX Xavier */
};

/* Its watts are the product of the files' numbers and the scale. */
typedef struct {
    char *label;
    char *files[2]; /* power alone, or voltage and current */
    double scale;
} Rail;

struct Rails {
    LIST(Rail) found;
    const Rail *chosen[MOST_RAILS + 1]; /* ends with NULL */
    char *source;
    const char *forbidden; /* a file that we may not read */
};

static void note_if_forbidden(Rails *rails, const char *path) {
    AUTO_FREE char *real = sysroot_path(path);
    if (!rails->forbidden && access(real, R_OK) != 0 && errno == EACCES)
        text_set(&rails->forbidden, path);
}

static Rail jetpack4_rail(char *label, const char *label_path) {
    AUTO_FREE char *folder = path_folder(label_path);
    char channel = path_name(label_path)[strlen("rail_name_")];
    return (Rail){label, {text_format("%s/in_power%c_input", folder, channel)}, 1e-3};
}

static Rail hwmon_rail(char *label, const char *label_path) {
    AUTO_FREE char *folder = path_folder(label_path);
    char channel = path_name(label_path)[strlen("in")];
    return (Rail){label,
                  {text_format("%s/in%c_input", folder, channel),
                   text_format("%s/curr%c_input", folder, channel)},
                  1e-6};
}

static void find_labelled(Rails *rails, const char *pattern, Rail (*rail)(char *, const char *)) {
    glob_t found = sysroot_glob(pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *label = sysroot_read(found.gl_pathv[i]);
        if (label)
            LIST_ADD(rails->found, rail(label, found.gl_pathv[i]));
        else
            note_if_forbidden(rails, found.gl_pathv[i]);
    }
    globfree(&found);
}

static void find_thors_input(Rails *rails, const char *pattern) {
    glob_t found = sysroot_glob(pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_FREE char *name = sysroot_read(found.gl_pathv[i]);
        AUTO_FREE char *folder = path_folder(found.gl_pathv[i]);
        if (text_equal(name, "ina238"))
            LIST_ADD(rails->found,
                     (Rail){text_copy("VIN"), {text_format("%s/power1_input", folder)}, 1e-6});
    }
    globfree(&found);
}

/* False if one of these rails is missing. */
static bool choose(Rails *rails, const char *const *labels) {
    memset(rails->chosen, 0, sizeof rails->chosen);
    free(rails->source);
    rails->source = text_format("Jetson rail%s ", labels[1] ? "s" : "");
    for (int i = 0; i < MOST_RAILS && labels[i]; i++) {
        text_append(&rails->source, "%s%s", i ? " + " : "", labels[i]);
        FOR_EACH (rail, rails->found)
            if (text_equal(rail->label, labels[i]))
                rails->chosen[i] = rail;
        if (!rails->chosen[i])
            return false;
    }
    return true;
}

/* Once the rails are chosen, only their files matter. */
static void check_access(Rails *rails) {
    text_set(&rails->forbidden, NULL);
    for (const Rail **rail = rails->chosen; *rail; rail++)
        for (int i = 0; i < 2 && (*rail)->files[i]; i++)
            note_if_forbidden(rails, (*rail)->files[i]);
}

Rails *rails_open(Error *why_not) {
    Rails *rails = memory_zeroed(1, sizeof *rails);
    find_labelled(rails, JETPACK4_LABELS, jetpack4_rail);
    find_labelled(rails, HWMON_LABELS, hwmon_rail);
    find_thors_input(rails, "/sys/class/hwmon/hwmon*/name");
    find_thors_input(rails, "/sys/bus/i2c/drivers/ina238/*/hwmon/hwmon*/name");
    bool has_total = false;
    for (size_t i = 0; !has_total && i < LENGTH(totals); i++)
        has_total = choose(rails, totals[i]);
    if (has_total)
        check_access(rails);
    if (has_total && !rails->forbidden)
        return rails;
    AUTO_FREE char *folder = rails->forbidden ? path_folder(rails->forbidden) : NULL;
    if (folder)
        error_set(why_not,
                  "only root may read its power sensor; 'sudo chmod a+r %s/*' there, and the same "
                  "for any second sensor, allows it until the next boot",
                  folder);
    else
        error_set(why_not, rails->found.count > 0
                               ? "its power rails do not add up to a total that clusterrun knows"
                               : "it has no power sensor");
    rails_close(rails);
    return NULL;
}

void rails_close(Rails *rails) {
    if (!rails)
        return;
    FOR_EACH (rail, rails->found) {
        free(rail->label);
        free(rail->files[0]);
        free(rail->files[1]);
    }
    free(rails->found.items);
    free(rails->source);
    text_set(&rails->forbidden, NULL);
    free(rails);
}

const char *rails_source(const Rails *rails) {
    return rails->source;
}

double rails_watts(const Rails *rails) {
    double total = 0;
    for (const Rail *const *rail = rails->chosen; *rail; rail++) {
        char *const *files = (*rail)->files;
        total +=
            (*rail)->scale * sysroot_number(files[0]) * (files[1] ? sysroot_number(files[1]) : 1);
    }
    return total;
}
