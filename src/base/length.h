/* The number of items in a C array. */
#pragma once

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
