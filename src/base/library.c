#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_open(const Library *library, void *table, Error *error) {
    void *handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return fail(error, LIBRARY_IS_MISSING "%s (%s); %s", library->title, dlerror(),
                    library->remedy);
    for (const LibrarySymbol *symbol = library->symbols; symbol->name; symbol++) {
        void *function = dlsym(handle, symbol->name);
        if (!function)
            return fail(error, "cannot use %s (%s has no %s); %s", library->title, library->file,
                        symbol->name, library->remedy);
        memcpy((char *)table + symbol->offset, &function, sizeof function);
    }
    return true;
}
