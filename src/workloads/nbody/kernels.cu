// Forces and potentials by tiles (see tiles.h), and the move between two evaluations.
#include "workloads/nbody/kernels.cuh"

namespace {

constexpr int MOST_WARPS = 4, THREADS = MOST_WARPS * WARP;

// Row bodies in a thread's registers. A warp's are a section, and a tile has one for each warp.
// On an H200, 4 or 16 floats were up to 5% slower. 8 doubles were up to 6% faster, but take 240
// registers instead of 128.
template <typename Real> constexpr int HELD = sizeof(Real) == 4 ? 8 : 4;

// UNIT_MASSES leaves out multiplications by 1, so it changes no bit.
enum PairKind { ANY_MASSES, UNIT_MASSES, DIAGONAL };

template <typename Real>
__device__ Point<Real> load_point(const Real *points, int group, int lane) {
    points += group * WARP * POINT_PARTS + lane;
    return {points[0], points[WARP], points[2 * WARP], points[3 * WARP]};
}

template <typename Real> __device__ Sum<Real> load_sum(const Real *sums) {
    return {sums[0], sums[WARP], sums[2 * WARP]};
}

template <typename Real>
__device__ void store_sum(Real *sums, Sum<Real> before, Real factor, Sum<Real> sum) {
    sums[0] = fma(factor, sum.x, before.x);
    sums[WARP] = fma(factor, sum.y, before.y);
    sums[2 * WARP] = fma(factor, sum.z, before.z);
}

// All pairs between a warp's section and a group of 32 column bodies, which `ring` holds twice
// over. In turn t a lane takes column (lane + t) % 32. Each column's sum is shuffled on to the lane
// that takes it next, and ends in the lane of that column's number. On the diagonal, `start` is the
// group's place in the section, and a row is paired only with later columns.
template <NbodyLaw law, typename Math, PairKind kind, typename Real>
__device__ __forceinline__ Sum<Real> add_group(const Point<Real> *rows, Sum<Real> *sums,
                                               const Point<Real> *ring, Real softening, int lane,
                                               int start) {
    Sum<Real> theirs = {0, 0, 0};
    // The unroll counts that measured fastest on Hopper.
    constexpr int UNROLL = sizeof(Real) == 8 ? 4 : kind == UNIT_MASSES ? 2 : 1;
#pragma unroll(kind == DIAGONAL || law == LAW_POTENTIAL || Math::IS_LONG ? 1 : UNROLL)
    for (int turn = 0; turn < WARP; turn++) {
        const Point<Real> column = ring[lane + turn];
        const int lead = start + (lane + turn) % WARP - lane;
#pragma unroll
        for (int i = 0; i < HELD<Real>; i++) {
            const Real dx = column.x - rows[i].x, dy = column.y - rows[i].y,
                       dz = column.z - rows[i].z;
            const Real square = squared(dx, dy, dz, softening);
            Real strength =
                law == LAW_FORCE ? Math::inverse_cube(square) : Math::inverse_root(square);
            if (kind == DIAGONAL && lead <= i * WARP)
                strength = 0;
            if (law == LAW_POTENTIAL) {
                sums[i].x = fma(strength, column.mass, sums[i].x);
                theirs.x = fma(strength, rows[i].mass, theirs.x);
                continue;
            }
            const Real on_row = kind == UNIT_MASSES ? strength : strength * column.mass;
            const Real on_column = kind == UNIT_MASSES ? -strength : strength * -rows[i].mass;
            sums[i] = {fma(on_row, dx, sums[i].x), fma(on_row, dy, sums[i].y),
                       fma(on_row, dz, sums[i].z)};
            // Backwards, so that dz is reused from the operand cache: register reads limit this
            // loop.
            theirs.z = fma(on_column, dz, theirs.z);
            theirs.y = fma(on_column, dy, theirs.y);
            theirs.x = fma(on_column, dx, theirs.x);
        }
        theirs.x = __shfl_sync(~0u, theirs.x, lane + 1);
        if (law == LAW_FORCE) {
            theirs.y = __shfl_sync(~0u, theirs.y, lane + 1);
            theirs.z = __shfl_sync(~0u, theirs.z, lane + 1);
        }
    }
    return theirs;
}

// A thread block does one block of pairs. Warp w holds row section w, and in phase p takes column
// section (w + p) % warps: no two warps add to one sum at a time, and the order is fixed.
template <NbodyLaw law, typename Math, typename Real = typename Math::Real>
__global__ void __launch_bounds__(THREADS, 4)
    block_kernel(Tiling tiling, Batch batch, const Real *__restrict__ points, Real softening,
                 Real *slots) {
    constexpr int held = HELD<Real>, group_values = WARP * SUM_PARTS;
    constexpr Real factor = law == LAW_FORCE ? Math::CUBE_FACTOR : 1;
    __shared__ Point<Real> rings[MOST_WARPS][2 * WARP];
    const int lane = threadIdx.x % WARP, warps = blockDim.x / WARP;
    // The shuffle tells the compiler that all lanes agree, which frees registers.
    const int warp = __shfl_sync(~0u, threadIdx.x / WARP, 0);
    const TilePair pair = batch_block(batch, blockIdx.x);
    Real *row_sums = slots + size_t(blockIdx.x) * tiling_slot_values(tiling) + lane;
    Real *column_sums = row_sums + tiling.tile * SUM_PARTS;
    row_sums += warp * held * group_values;

    Point<Real> rows[held];
    bool unit_rows = law == LAW_FORCE;
#pragma unroll
    for (int i = 0; i < held; i++) {
        rows[i] = load_point(points, (pair.row * warps + warp) * held + i, lane);
        unit_rows = unit_rows && rows[i].mass == 1;
    }

    for (int phase = 0; phase < warps; phase++) {
        const int section = (warp + phase) % warps;
        const int first_group = (pair.column * warps + section) * held;
        const bool mirrored = pair.row == pair.column && section < warp;
        Sum<Real> sums[held] = {};
#pragma unroll 1
        for (int i = 0; i < held && !mirrored && (first_group + i) * WARP < tiling.bodies; i++) {
            Real *place = column_sums + (section * held + i) * group_values;
            const Sum<Real> before = phase ? load_sum(place) : Sum<Real>{0, 0, 0};
            const Point<Real> column = load_point(points, first_group + i, lane);
            Point<Real> *ring = rings[warp];
            ring[lane] = ring[lane + WARP] = column;
            __syncwarp();
            store_sum(
                place, before, factor,
                pair.row == pair.column && phase == 0
                    ? add_group<law, Math, DIAGONAL>(rows, sums, ring, softening, lane, i * WARP)
                : law == LAW_FORCE && __all_sync(~0u, unit_rows && column.mass == 1)
                    ? add_group<law, Math, UNIT_MASSES>(rows, sums, ring, softening, lane, 0)
                    : add_group<law, Math, ANY_MASSES>(rows, sums, ring, softening, lane, 0));
            __syncwarp();
        }
#pragma unroll
        for (int i = 0; i < held; i++) {
            Real *place = row_sums + i * group_values;
            store_sum(place, phase ? load_sum(place) : Sum<Real>{0, 0, 0}, factor, sums[i]);
        }
        __syncthreads();
    }
}

// Adds `count` values in order, which lie `step` apart, less `shortening` each time. Memory latency
// limits this, and the compiler would not start the loads together by itself.
template <typename Real>
__device__ double add_in_order(double sum, const Real *__restrict__ values, int place, int step,
                               int shortening, int count) {
    constexpr int AT_ONCE = 16;
    for (; count > 0; count -= AT_ONCE) {
        Real loaded[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++, place += step, step -= shortening)
            loaded[i] = i < count ? values[place] : 0;
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            sum += loaded[i];
    }
    return sum;
}

// A thread owns one running sum of one of the batch's tiles.
template <typename Real>
__global__ void __launch_bounds__(THREADS, 8)
    gather_kernel(Tiling tiling, Batch batch, const Real *__restrict__ slots, double *running) {
    const int tile = batch_tile(batch, blockIdx.x);
    const int value = blockIdx.y * THREADS + threadIdx.x, stride = tiling_slot_values(tiling);
    const Addends addends = batch_addends(batch, tile);
    running += tile * (stride / 2) + value;
    // A column's slots lie a row apart, and in a triangle each row is one slot shorter.
    const int first = batch_slot(batch, addends.row_begin, tile);
    const int step = batch_slot(batch, addends.row_begin + 1, tile) - first;
    const double sum =
        add_in_order(*running, slots + stride / 2 + value, first * stride, step * stride,
                     patch_is_triangle(batch.patch) * stride, addends.row_end - addends.row_begin);
    *running = add_in_order(sum, slots + value, addends.slot_begin * stride, stride, 0,
                            addends.slot_end - addends.slot_begin);
}

template <typename Real>
__global__ void __launch_bounds__(THREADS) deliver_kernel(DeliveryArrays delivery) {
    const int value = blockIdx.x * THREADS + threadIdx.x;
    const Real *addend = static_cast<const Real *>(delivery.addend);
    double *running = delivery.running + value;
    static_cast<Real *>(delivery.into)[value] = Real(addend ? *running + addend[value] : *running);
    *running = 0;
}

// A thread owns one body.
template <typename Real>
__global__ void __launch_bounds__(THREADS)
    load_kernel(const Real *__restrict__ shared, Real *__restrict__ points, int first, int end,
                bool masses) {
    const int i = first + blockIdx.x * THREADS + threadIdx.x;
    if (i >= end)
        return;
#pragma unroll
    for (int part = 0; part < SUM_PARTS; part++)
        points[nbody_at(i, POINT_PARTS, part + masses)] = shared[nbody_at(i, SUM_PARTS, part)];
}

// A thread owns one body.
template <typename Real>
__global__ void __launch_bounds__(THREADS) move_kernel(NbodyArrays arrays, NbodyMove move) {
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i >= arrays.shape.own_count)
        return;
    Body body = arrays.bodies[i];
    if (move.saves)
        arrays.saved[i] = body;
    if (move.closes || move.opens) {
        const Real *forces = static_cast<const Real *>(arrays.forces) + nbody_at(i, SUM_PARTS, 0);
        move_body(&body, i, load_sum(forces), move, arrays.fault);
        arrays.bodies[i] = body;
    }
    const int held = arrays.shape.own_first + i;
    Real *shared = static_cast<Real *>(arrays.shared_points);
#pragma unroll
    for (int part = 0; part < POINT_PARTS; part++) {
        const Real value = Real(nbody_point_part(&body, &move.view, part));
        const int shared_part = part - move.shares_masses;
        static_cast<Real *>(arrays.points)[nbody_at(held, POINT_PARTS, part)] = value;
        if (shared && shared_part >= 0 && shared_part < SUM_PARTS)
            shared[nbody_at(held, SUM_PARTS, shared_part)] = value;
    }
}

// At least one, so that a launch for no bodies is no error.
int thread_blocks(int threads) {
    return threads > 0 ? (threads + THREADS - 1) / THREADS : 1;
}

template <typename Real>
void launch_load(const NbodyArrays *arrays, int first, int end, bool masses, CudaStream stream) {
    load_kernel<<<thread_blocks(end - first), THREADS, 0, stream>>>(
        static_cast<const Real *>(arrays->shared_points), static_cast<Real *>(arrays->points),
        first, end, masses);
}

template <NbodyLaw law, typename Math>
void launch_blocks(const NbodyArrays *arrays, Batch batch, void *slots, CudaStream stream) {
    using Real = typename Math::Real;
    block_kernel<law, Math><<<batch.blocks, arrays->shape.tiling.tile / HELD<Real>, 0, stream>>>(
        arrays->shape.tiling, batch, static_cast<const Real *>(arrays->points),
        Real(arrays->shape.softening_squared), static_cast<Real *>(slots));
}

} // namespace

void nbody_launch_blocks(const NbodyArrays *arrays, NbodyLaw law, bool slow_fp64, Batch batch,
                         void *slots, CudaStream stream) {
    const auto forces = arrays->shape.single ? launch_blocks<LAW_FORCE, Single>
                        : slow_fp64          ? launch_blocks<LAW_FORCE, SparingDouble>
                                             : launch_blocks<LAW_FORCE, Double>;
    const auto potentials = arrays->shape.single ? launch_blocks<LAW_POTENTIAL, Single>
                                                 : launch_blocks<LAW_POTENTIAL, Double>;
    (law == LAW_FORCE ? forces : potentials)(arrays, batch, slots, stream);
}

void nbody_launch_gather(const NbodyArrays *arrays, Batch batch, const void *slots,
                         CudaStream stream) {
    const Tiling tiling = arrays->shape.tiling;
    const dim3 grid(batch_tile_count(batch), tiling.tile * SUM_PARTS / THREADS);
    if (arrays->shape.single)
        gather_kernel<<<grid, THREADS, 0, stream>>>(
            tiling, batch, static_cast<const float *>(slots), arrays->running);
    else
        gather_kernel<<<grid, THREADS, 0, stream>>>(
            tiling, batch, static_cast<const double *>(slots), arrays->running);
}

void nbody_launch_deliver(DeliveryArrays delivery, bool single, CudaStream stream) {
    const auto kernel = single ? deliver_kernel<float> : deliver_kernel<double>;
    if (delivery.values > 0)
        kernel<<<delivery.values / THREADS, THREADS, 0, stream>>>(delivery);
}

void nbody_launch_load(const NbodyArrays *arrays, int first, int end, bool masses,
                       CudaStream stream) {
    (arrays->shape.single ? launch_load<float> : launch_load<double>)(arrays, first, end, masses,
                                                                      stream);
}

void nbody_launch_move(const NbodyArrays *arrays, const NbodyMove *move, CudaStream stream) {
    const auto kernel = arrays->shape.single ? move_kernel<float> : move_kernel<double>;
    kernel<<<thread_blocks(arrays->shape.own_count), THREADS, 0, stream>>>(*arrays, *move);
}
