#include "workloads/nbody/survey.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "workloads/nbody/system.h"
#include "workloads/random.h"

#include <string.h>

/* What two bodies may have in common. */
typedef struct {
    uint64_t words[4];
} Trait;

typedef struct {
    const BodyTable *table;
    NbodySystem system;
    NbodyView view;
    int *slots; /* a hash table of bodies, counted from 1 */
    size_t slot_count;
} Search;

/* False for a body that does not count. */
typedef bool TraitOf(const Search *search, int body, Trait *trait);

static uint64_t bits_of(double value) {
    uint64_t bits = 0;
    if (value != 0) /* which has two signs */
        memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool point_of(const Search *search, int body, Trait *trait) {
    for (int axis = 0; axis < 3; axis++)
        trait->words[axis] = bits_of(system_point_part(&search->system, &search->view, body, axis));
    return true;
}

static bool place_and_mass_of(const Search *search, int index, Trait *trait) {
    const Body *body = &search->table->bodies[index];
    for (int axis = 0; axis < 3; axis++)
        trait->words[axis] = bits_of(body->position[axis]);
    trait->words[3] = bits_of(body->mass);
    return body->mass > 0;
}

static bool name_of(const Search *search, int body, Trait *trait) {
    return (trait->words[0] = search->table->tags[body].name) != 0;
}

static bool date_of(const Search *search, int body, Trait *trait) {
    return (trait->words[0] = search->table->tags[body].date) != 0;
}

static bool name_and_date_of(const Search *search, int body, Trait *trait) {
    trait->words[1] = search->table->tags[body].date;
    return name_of(search, body, trait);
}

static BodyPair pair_of(const BodyTable *table, int first, int second) {
    return (BodyPair){true, body_table_label_place(table, first),
                      body_table_label_place(table, second)};
}

/* The first body whose trait an earlier one has, in a time proportional to their number. */
static BodyPair find_repeat(const Search *search, TraitOf *trait_of) {
    memset(search->slots, 0, search->slot_count * sizeof *search->slots);
    for (int body = 0; body < search->table->count && !signals_caught(); body++) {
        Trait trait = {{0}}, other = {{0}};
        if (!trait_of(search, body, &trait))
            continue;
        uint64_t hash = 0;
        for (size_t i = 0; i < LENGTH(trait.words); i++)
            hash = random_mix(hash + trait.words[i]);
        size_t slot = hash % search->slot_count;
        for (; search->slots[slot]; slot = (slot + 1) % search->slot_count) {
            trait_of(search, search->slots[slot] - 1, &other);
            if (memcmp(&trait, &other, sizeof trait) == 0)
                return pair_of(search->table, search->slots[slot] - 1, body);
        }
        search->slots[slot] = body + 1;
    }
    return (BodyPair){.found = false};
}

static void survey_tags(const Search *search, Survey *survey) {
    const BodyTable *table = search->table;
    bool names_differ = false; /* some programs give every body the id -1 */
    for (int body = 1; body < table->count; body++) {
        names_differ = names_differ || table->tags[body].name != table->tags[0].name;
        if (!survey->other_date.found && table->tags[body].date != table->tags[0].date)
            survey->other_date = pair_of(table, 0, body);
    }
    if (names_differ)
        survey->same_name = find_repeat(search, name_of);
    survey->is_ephemeris = survey->same_name.found && survey->other_date.found &&
                           find_repeat(search, date_of).found &&
                           !find_repeat(search, name_and_date_of).found;
}

static bool take_survey(const BodyTable *table, Survey *survey, Error *error) {
    const size_t slot_count = 3 * (size_t)table->count;
    AUTO_FREE int *slots = memory_for_data(slot_count, sizeof *slots, error);
    if (!slots)
        return false;
    Search search = {.table = table, .slots = slots, .slot_count = slot_count};
    *survey = (Survey){.count = table->count, .twins = find_repeat(&search, place_and_mass_of)};
    for (int single = 0; single <= 1; single++) {
        search.system =
            (NbodySystem){.bodies = table->bodies, .count = table->count, .single = single};
        system_choose_frame(&search.system, NULL);
        search.view = system_view(&search.system);
        survey->same_point[single] = find_repeat(&search, point_of);
    }
    if (table->tags)
        survey_tags(&search, survey);
    return signals_none_caught(error);
}

bool survey_table(Memo *memo, const char *path, Survey *survey, Error *error) {
    AUTO_FREE char *name = text_format("bodies %s", path);
    if (memo_get(memo, name, survey, sizeof *survey))
        return true;
    AUTO_BODY_TABLE BodyTable table = {0};
    if (!body_table_read(path, &table, error) || !take_survey(&table, survey, error))
        return false;
    memo_put(memo, name, survey, sizeof *survey);
    return true;
}
