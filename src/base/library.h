/* Shared libraries that are opened at run time, so that only a job that needs one pays for it. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct {
    const char *name;
    size_t offset; /* of its pointer in the caller's table */
} LibrarySymbol;

typedef struct {
    const char *title;            /* "OpenBLAS" */
    const char *file;             /* "libopenblas.so.0" */
    const char *remedy;           /* "install it with ..." */
    const LibrarySymbol *symbols; /* ends with a row that has no name */
} Library;

/* How the message for one that is not installed begins. */
#define LIBRARY_IS_MISSING "cannot load "

/* Fills `table`, a struct of function pointers. The library stays open for good. */
bool library_open(const Library *library, void *table, Error *error);

/* A macro's value as text: "libcublas.so." LIBRARY_VERSION(CUBLAS_VER_MAJOR). */
#define LIBRARY_VERSION(major) LIBRARY_QUOTE(major)
#define LIBRARY_QUOTE(word) #word
