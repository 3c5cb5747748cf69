#pragma once

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
