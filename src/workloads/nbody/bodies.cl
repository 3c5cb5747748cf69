// All that is done once for each body: adding up its slots, passing sums and points on, and the
// move between two evaluations. Compiled with SINGLE, TILE and THREADS.
#include "gpu/opencl/wide.cl"
#include "workloads/nbody/opencl_move.h"
#include "workloads/nbody/tiles.h"

#if HAS_FP64

typedef double Running;
#define running_add(sum, value) ((sum) + (value))
#define running_round(sum) ((Real)(sum))

#else

// A pair of floats, whose second keeps the rounding errors of the first (Knuth's two-sum).
typedef float2 Running;
#define running_round(sum) ((sum).x + (sum).y)

INLINE Running running_add(Running sum, float value) {
    const float high = sum.x + value, taken = high - sum.x;
    return (Running)(high, sum.y + ((sum.x - (high - taken)) + (value - taken)));
}

#endif

// Adds `count` values in order, which lie `step` apart, less `shortening` each time. Memory latency
// limits this, so the loads start together.
INLINE Running add_in_order(Running sum, const global Real *values, int place, int step,
                            int shortening, int count) {
    enum { AT_ONCE = 8 };
    for (; count > 0; count -= AT_ONCE) {
        Real loaded[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++, place += step, step -= shortening)
            loaded[i] = i < count ? values[place] : 0;
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            sum = running_add(sum, loaded[i]);
    }
    return sum;
}

// A thread owns one running sum of one of the batch's tiles.
KERNEL(THREADS) gather(Batch batch, POINTER(const Real, slots), POINTER(Running, running)) {
    enum { VALUES = SUM_PARTS * TILE, STRIDE = 2 * VALUES };
    const int id = get_global_id(0), tile = batch_tile(batch, id / VALUES), value = id % VALUES;
    const Addends addends = batch_addends(batch, tile);
    global Running *own = ADDRESS(running) + tile * VALUES + value;
    // A column's slots lie a row apart, and in a triangle each row is one slot shorter.
    const int first = batch_slot(batch, addends.row_begin, tile);
    const int step = batch_slot(batch, addends.row_begin + 1, tile) - first;
    const Running sum =
        add_in_order(*own, ADDRESS(slots) + VALUES + value, first * STRIDE, step * STRIDE,
                     patch_is_triangle(batch.patch) * STRIDE, addends.row_end - addends.row_begin);
    *own = add_in_order(sum, ADDRESS(slots) + value, addends.slot_begin * STRIDE, STRIDE, 0,
                        addends.slot_end - addends.slot_begin);
}

KERNEL(THREADS)
deliver(POINTER(Running, running), int adds, POINTER(const Real, addend), POINTER(Real, into)) {
    const int value = get_global_id(0);
    const Running sum = ADDRESS(running)[value];
    ADDRESS(into)[value] = running_round(running_add(sum, adds ? ADDRESS(addend)[value] : 0));
    ADDRESS(running)[value] = 0;
}

KERNEL(THREADS)
load(POINTER(const Real, shared), POINTER(Real, points), int first, int end, int masses) {
    const int i = first + get_global_id(0);
    for (int part = 0; part < SUM_PARTS && i < end; part++)
        ADDRESS(points)
    [nbody_at(i, POINT_PARTS, part + masses)] = ADDRESS(shared)[nbody_at(i, SUM_PARTS, part)];
}

// Keeps the least fault with 32-bit atomics, which are all that OpenCL 1.2 promises. One step's
// faults have the same high word, and a half-written one never looks like an earlier step's.
INLINE void note_fault(global uint *words, long step, int body) {
    const ulong fault = nbody_fault(step, body);
    if (upsample(atomic_or(words + 1, 0), atomic_or(words, 0)) < nbody_fault(step, 0))
        return;
    atomic_min(words, (uint)fault);
    atomic_min(words + 1, (uint)(fault >> 32));
}

// body.h's Body, and what its functions do to it, to the bit.
typedef struct {
    Wide mass, position[3], velocity[3];
} Body;

KERNEL(THREADS)
move(OpenclMove how, POINTER(Body, bodies), POINTER(Body, saved), POINTER(const Real, forces),
     POINTER(uint, fault), POINTER(Real, points), POINTER(Real, shared)) {
    const int i = get_global_id(0), held = how.own_first + i;
    if (i >= how.own_count)
        return;
    Body body = ADDRESS(bodies)[i];
    if (how.saves)
        ADDRESS(saved)[i] = body;
    Real point[POINT_PARTS];
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        const Wide origin = axis == 0 ? how.origin_x : axis == 1 ? how.origin_y : how.origin_z;
        const Real sum = ADDRESS(forces)[nbody_at(i, SUM_PARTS, axis)];
        if (how.kicks > 0 && !isfinite(sum))
            note_fault(ADDRESS(fault), how.step, i);
        for (int kick = 0; kick < how.kicks; kick++)
            body.velocity[axis] = wide_fma(wide_from(sum), how.kick, body.velocity[axis]);
        if (how.drifts)
            body.position[axis] = wide_fma(body.velocity[axis], how.dt, body.position[axis]);
        point[axis] =
            wide_to_real(wide_multiply(wide_subtract(body.position[axis], origin), how.per_length));
    }
    const Wide mass = wide_multiply(body.mass, how.per_mass);
    point[3] = as_ulong(mass) + 1 == as_ulong(WIDE_ONE) ? 1 : wide_to_real(mass);
    if (how.kicks > 0)
        ADDRESS(bodies)[i] = body;
#pragma unroll
    for (int part = 0; part < POINT_PARTS; part++) {
        const int shared_part = part - how.shares_masses;
        ADDRESS(points)[nbody_at(held, POINT_PARTS, part)] = point[part];
        if (how.shares && shared_part >= 0 && shared_part < SUM_PARTS)
            ADDRESS(shared)[nbody_at(held, SUM_PARTS, shared_part)] = point[part];
    }
}
