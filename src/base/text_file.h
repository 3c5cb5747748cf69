/* Text files that people write: UTF-8, or the encoding that a byte order mark states. */
#pragma once

#include "base/error.h"

#include <stddef.h>

#define TEXT_FILE_HAS_NUL                                                                          \
    "this is not plain text, or is UTF-16 with no byte order mark to say so; save it as UTF-8"

/* The encoding that a file's first four bytes state, unless it is UTF-8; otherwise NULL. */
const char *text_file_encoding(const char *start, size_t size);

/* As UTF-8 with no byte order mark, whose lines end in LF whether they had LF, CRLF or CR. A NUL is
 * refused, as is a file of more than `limit` bytes. The caller frees it. */
char *text_file_read(const char *path, size_t limit, Error *error);

/* The end of a message that refuses a word which may look right on the screen, or "". */
const char *text_file_ascii_hint(const char *word);
