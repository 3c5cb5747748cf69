/* Writing a .npy file. */
#include "workloads/npy/npy.h"

#include "base/memory.h"
#include "base/text.h"
#include "workloads/mpi/team.h"
#include "workloads/precision.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* The data must start at a multiple of 64 bytes, and this has room for any shape. */
enum { PREFIX_BYTES = 10, HEADER_BYTES = 128 };

bool npy_create(NpyWriter *writer, const char *path, NpyShape shape, bool single, Error *error) {
    *writer = (NpyWriter){.single = single, .missing = 1};
    if (!atomic_file_open(&writer->file, path, error))
        return false;
    AUTO_FREE char *header =
        text_format("{'descr': '<f%zu', 'fortran_order': False, 'shape': (", real_size(single));
    for (int axis = 0; axis < shape.axes; axis++) {
        text_append(&header, "%s%" PRId64, axis ? ", " : "", shape.length[axis]);
        writer->missing *= shape.length[axis];
    }
    text_append(&header, "%s), }", shape.axes == 1 ? "," : "");
    fprintf(writer->file.stream, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, HEADER_BYTES - PREFIX_BYTES, 0,
            HEADER_BYTES - PREFIX_BYTES - 1, header);
    return true;
}

bool npy_append(NpyWriter *writer, const void *elements, int64_t count, Error *error) {
    writer->missing -= count;
    return fwrite(elements, real_size(writer->single), (size_t)count, writer->file.stream) ==
               (size_t)count ||
           fail(error, "cannot write %s: %s", writer->file.path, strerror(errno));
}

bool npy_commit(NpyWriter *writer, Error *error) {
    if (writer->missing == 0)
        return atomic_file_commit(&writer->file, error);
    error_set(error, "cannot write %s: the data does not match the shape", writer->file.path);
    npy_discard(writer);
    return false;
}

void npy_discard(NpyWriter *writer) {
    atomic_file_discard(&writer->file);
}

/* Takes the part of rank `owner` a chunk at a time: from `fetch` or that rank, to the file or
 * rank 0. */
static bool pass_on(Task *task, int owner, NpyPart part, bool single, NpyWriter *writer,
                    Error *error) {
    size_t item_bytes = (size_t)part.item_elements * real_size(single);
    int64_t each = item_bytes < NPY_CHUNK_BYTES ? (int64_t)(NPY_CHUNK_BYTES / item_bytes) : 1;
    if (owner != task->rank)
        team_receive(task, owner, &part.items, sizeof part.items);
    else if (owner != 0)
        team_send(task, 0, &part.items, sizeof part.items);
    AUTO_FREE void *chunk = memory_for_data((size_t)each, item_bytes, error);
    if (!chunk)
        return false;
    for (Range left = {0, part.items}; left.begin < left.end; left.begin += each) {
        const Range items = range_start(left, each);
        const int64_t count = range_length(items);
        if (owner != task->rank)
            team_receive(task, owner, chunk, (size_t)count * item_bytes);
        else if (!part.fetch(part.context, items, chunk, error))
            return false;
        if (!writer)
            team_send(task, 0, chunk, (size_t)count * item_bytes);
        else if (!npy_append(writer, chunk, count * part.item_elements, error))
            return false;
    }
    return true;
}

bool npy_write_parts(Task *task, const char *path, NpyShape shape, bool single, NpyPart part,
                     Error *error) {
    if (task->rank != 0)
        return pass_on(task, task->rank, part, single, NULL, error);
    NpyWriter writer;
    bool ok = npy_create(&writer, path, shape, single, error);
    for (int owner = 0; ok && owner < task->ranks; owner++)
        ok = pass_on(task, owner, part, single, &writer, error);
    ok = ok && npy_commit(&writer, error);
    npy_discard(&writer);
    return ok;
}
