#include "base/machine.h"

#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

static struct utsname names;

static void ask(void) {
    uname(&names);
}

static const struct utsname *known_names(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask);
    return &names;
}

const char *machine_name(void) {
    return known_names()->nodename;
}

const char *machine_architecture(void) {
    return known_names()->machine;
}

const char *machine_kernel(void) {
    return known_names()->release;
}

const char *machine_user(void) {
    static char name[256];
    const struct passwd *user = getpwuid(geteuid());
    if (user)
        snprintf(name, sizeof name, "%s", user->pw_name);
    else
        snprintf(name, sizeof name, "%u", geteuid());
    return name;
}
