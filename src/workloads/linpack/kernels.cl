// All but the products, which are CLBlast's; backend.h describes them. Compiled with SINGLE,
// THREADS and TILE.
#include "gpu/opencl/prelude.cl"

#define MATRIX(Type, name) POINTER(Type, name), int name##_stride
#define ROW(name, row) (ADDRESS(name) + (long)(row)*name##_stride)

// The two may be one matrix, so neither is `restrict`. A group takes THREADS columns of one row.
KERNEL(THREADS)
copy_rows(global Real *to_buffer, ulong to_offset, int to_stride, global const Real *from_buffer,
          ulong from_offset, int from_stride, POINTER(const int2, moves), int count, int columns) {
    const int i = get_group_id(0) % count,
              column = get_group_id(0) / count * THREADS + get_local_id(0);
    const int2 move = moves_buffer ? ADDRESS(moves)[i] : (int2)(i, i);
    if (column < columns)
        ROW(to, move.x)[column] = ROW(from, move.y)[column];
}

KERNEL(THREADS) transpose(MATRIX(Real, to), MATRIX(const Real, from), int rows, int columns) {
    local Real tile[TILE][TILE + 1];
    const int tiles = (columns + TILE - 1) / TILE, across = get_local_id(0) % TILE;
    const int top = get_group_id(0) / tiles * TILE, left = get_group_id(0) % tiles * TILE;
    for (int down = get_local_id(0) / TILE; down < TILE; down += THREADS / TILE)
        if (top + down < rows && left + across < columns)
            tile[down][across] = ROW(from, top + down)[left + across];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int down = get_local_id(0) / TILE; down < TILE; down += THREADS / TILE)
        if (left + down < columns && top + across < rows)
            ROW(to, left + down)[top + across] = tile[across][down];
}

// A group takes a row.
KERNEL(THREADS)
narrow(MATRIX(float, to), MATRIX(const double, from), int columns, POINTER(const double, scales)) {
    const int row = get_group_id(0);
    for (int column = get_local_id(0); column < columns; column += THREADS) {
        const double scaled = ADDRESS(scales)[row] * ROW(from, row)[column];
        ROW(to, row)[column] = (float)scaled;
    }
}

// A thread's share of a tile: a few rows of one column.
enum { LINES = THREADS / TILE, EACH = TILE / LINES };
#define FOR_SHARE(i, down)                                                                         \
    _Pragma("unroll") for (int i = 0, down = get_local_id(0) / TILE; i < EACH; i++, down += LINES)

// A group takes TILE columns, and solves for TILE of their rows at a time. A thread reads and
// writes only its own elements of b. What it computes past the last row or column is dropped.
KERNEL(THREADS) solve_lower(MATRIX(const Real, factors), MATRIX(Real, b), int rows, int columns) {
    local Real lower[TILE][TILE], known[TILE][TILE];
    const int across = get_local_id(0) % TILE, column = get_group_id(0) * TILE + across;
    const int end = column < columns ? rows : 0;
    for (int top = 0; top < rows; top += TILE) {
        const int row = min(top + across, rows - 1);
        Real x[EACH];
        FOR_SHARE(i, down) x[i] = top + down < end ? ROW(b, top + down)[column] : 0;
        for (int left = 0; left < top; left += TILE) {
            FOR_SHARE(i, down) {
                lower[down][across] = ROW(factors, left + down)[row];
                known[down][across] = left < end ? ROW(b, left + down)[column] : 0;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 4
            for (int k = 0; k < TILE; k++)
                FOR_SHARE(i, down) x[i] -= lower[k][down] * known[k][across];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        FOR_SHARE(i, down) lower[down][across] = ROW(factors, min(top + down, rows - 1))[row];
        for (int k = 0; k < TILE; k++) {
            FOR_SHARE(i, down) {
                if (down == k)
                    known[k][across] = x[i];
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            FOR_SHARE(i, down) {
                if (down > k)
                    x[i] -= lower[k][down] * known[k][across];
            }
        }
        FOR_SHARE(i, down) {
            if (top + down < end)
                ROW(b, top + down)[column] = x[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// One group does it all. U's diagonal is divided out last, so that a step needs only one barrier.
KERNEL(THREADS)
solve_vector(MATRIX(const Real, factors), global Real *x_buffer, ulong x_offset, int size,
             int is_lower) {
    global Real *x = ADDRESS(x);
    for (int step = 0; step < size; step++) {
        const int k = is_lower ? step : size - 1 - step;
        const Real known = is_lower ? x[k] : x[k] / ROW(factors, k)[k];
        for (int i = get_local_id(0); i < size; i += THREADS)
            if (is_lower ? i > k : i < k)
                x[i] -= ROW(factors, k)[i] * known;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
    for (int i = get_local_id(0); i < size && !is_lower; i += THREADS)
        x[i] /= ROW(factors, i)[i];
}

// A group takes a row. The two vectors share a buffer.
KERNEL(THREADS)
multiply_vector(MATRIX(const Real, a), global const Real *x_buffer, ulong x_offset,
                global Real *y_buffer, ulong y_offset, int columns) {
    local Real sums[THREADS];
    const int id = get_local_id(0);
    Real sum = 0;
    for (int column = id; column < columns; column += THREADS)
        sum += ROW(a, get_group_id(0))[column] * ADDRESS(x)[column];
    sums[id] = sum;
    for (int distance = THREADS / 2; distance > 0; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < distance)
            sums[id] += sums[id + distance];
    }
    if (id == 0)
        ADDRESS(y)[get_group_id(0)] = sums[0];
}
