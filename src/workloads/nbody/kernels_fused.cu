// Fused steps: many steps in one launch, for systems too small to fill the GPU with tiles, where
// launches would cost more than the pairs. A warp sums all forces on one body, moves it, and writes
// it to the next step's part of the step buffer. The buffer starts with all bits set, so a reader
// can tell from a value itself whether it has been written, and polls until it has.
//
// Thread blocks take work items from a counter, each a few bodies at one step, and wait only for
// earlier items. Those belong to blocks that are already running, so there is no deadlock however
// few blocks fit on the GPU at once.
#include "workloads/nbody/kernels.cuh"

#include <algorithm>

namespace {

constexpr int WARPS = 8, THREADS = WARPS * WARP, LOADS = 4, STAGED = LOADS * THREADS;

__device__ bool is_missing(float value) {
    return __float_as_int(value) == -1;
}

__device__ bool is_missing(double value) {
    return __double_as_longlong(value) == -1;
}

// A NaN could have all bits set, and its reader would then wait for ever.
template <typename Real> __device__ void publish(volatile Real *place, Real value) {
    *place = is_missing(value) ? Real(INFINITY) : value;
}

// The bodies at one step.
template <typename Real> struct StepState {
    volatile Real *points;
    volatile Body *bodies;
    bool is_complete;

    __device__ StepState(const NbodyArrays &arrays, int step) : is_complete(step == 0) {
        const int count = arrays.shape.tiling.bodies;
        char *start =
            arrays.step_buffer + nbody_step_buffer_size(count, sizeof(Real), max(step - 1, 0));
        Real *own_points = reinterpret_cast<Real *>(start);
        const int values = (count + WARP - 1) / WARP * WARP * POINT_PARTS;
        points = step ? own_points : static_cast<Real *>(arrays.points);
        bodies = step ? reinterpret_cast<Body *>(own_points + values) : arrays.bodies;
    }

    // These return whether every value had been written.
    __device__ bool load(int index, Point<Real> *point) const {
        const volatile Real *place = points + nbody_at(index, POINT_PARTS, 0);
        point->x = place[0], point->y = place[WARP], point->z = place[2 * WARP];
        return is_complete | !(is_missing(point->x) | is_missing(point->y) | is_missing(point->z));
    }

    __device__ bool load(int index, Body *body) const {
        bool missing = false;
#pragma unroll
        for (int axis = 0; axis < 3; axis++)
            missing |= is_missing(body->position[axis] = bodies[index].position[axis]) |
                       is_missing(body->velocity[axis] = bodies[index].velocity[axis]);
        return is_complete | !missing;
    }

    __device__ void store(int index, const Body &body, const NbodyView &view) const {
#pragma unroll
        for (int axis = 0; axis < 3; axis++)
            publish(points + nbody_at(index, POINT_PARTS, axis),
                    Real(nbody_point_part(&body, &view, axis)));
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            publish(&bodies[index].position[axis], body.position[axis]);
            publish(&bodies[index].velocity[axis], body.velocity[axis]);
        }
    }
};

// Puts the points from `first` on in shared memory, and returns that of the body `index`.
template <typename Real>
__device__ Point<Real> stage(const NbodyArrays &arrays, const StepState<Real> &state, int first,
                             int index, Point<Real> *staged) {
    Point<Real> own, points[LOADS];
    int others[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        others[i] = min(first + i * THREADS + int(threadIdx.x), arrays.shape.tiling.bodies - 1);
        points[i].mass =
            static_cast<const Real *>(arrays.points)[nbody_at(others[i], POINT_PARTS, 3)];
    }
    // All loads are issued together, since memory latency is about as long as the step's
    // arithmetic.
    for (bool arrived = false; !arrived;) {
        arrived = state.load(index, &own);
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            arrived &= state.load(others[i], &points[i]);
    }
#pragma unroll
    for (int i = 0; i < LOADS; i++)
        staged[i * THREADS + threadIdx.x] = points[i];
    __syncthreads();
    return own;
}

template <typename Math, typename Real>
__device__ void add_pulls(Sum<Real> *sum, Point<Real> own, int own_place, const Point<Real> *staged,
                          int count, Real softening) {
#pragma unroll(Math::IS_LONG ? 2 : 8)
    for (int place = threadIdx.x % WARP; place < count; place += WARP) {
        const Point<Real> other = staged[place];
        const Real dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
        const Real strength = Math::inverse_cube(squared(dx, dy, dz, softening));
        const Real pull = place == own_place ? 0 : strength * other.mass;
        *sum = {fma(pull, dx, sum->x), fma(pull, dy, sum->y), fma(pull, dz, sum->z)};
    }
}

template <typename Real> __device__ Real sum_over_warp(Real value) {
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

template <typename Math>
__global__ void __launch_bounds__(THREADS, 2)
    fused_kernel(NbodyArrays arrays, NbodyFusedSteps fused) {
    using Real = typename Math::Real;
    __shared__ Point<Real> staged[STAGED];
    __shared__ int item;
    int *last_item = reinterpret_cast<int *>(arrays.step_buffer);
    const int count = arrays.shape.tiling.bodies, items_a_step = (count + WARPS - 1) / WARPS;
    int next = threadIdx.x == 0 ? atomicAdd(last_item, 1) : 0;
    for (;;) {
        if (threadIdx.x == 0)
            item = next + 1;
        __syncthreads();
        const int step = item / items_a_step;
        if (step >= fused.evaluations)
            return;
        const int wanted = (item - step * items_a_step) * WARPS + threadIdx.x / WARP;
        const int index = min(wanted, count - 1);
        const bool moves = wanted < count && threadIdx.x % WARP == 0;
        const StepState<Real> state(arrays, step);

        Sum<Real> sum = {0, 0, 0};
        Body body;
        bool has_body = false;
        for (int first = 0; first < count; first += STAGED) {
            if (first > 0)
                __syncthreads();
            const Point<Real> own = stage(arrays, state, first, index, staged);
            // These two memory accesses overlap the arithmetic.
            if (first == 0 && threadIdx.x == 0)
                next = atomicAdd(last_item, 1);
            if (moves)
                has_body = state.load(index, &body);
            add_pulls<Math>(&sum, own, index - first, staged, min(count - first, STAGED),
                            Real(arrays.shape.softening_squared));
        }
        sum = {Math::CUBE_FACTOR * sum_over_warp(sum.x), Math::CUBE_FACTOR * sum_over_warp(sum.y),
               Math::CUBE_FACTOR * sum_over_warp(sum.z)};

        while (moves && !has_body)
            has_body = state.load(index, &body);
        if (moves && step + 1 < fused.evaluations) {
            NbodyMove move = fused.move;
            move.step += step;
            move_body(&body, index, sum, move, arrays.fault);
            StepState<Real>(arrays, step + 1)
                .store(index, body, nbody_view(&fused.frame, move.step + 1, move.dt));
        } else if (moves) {
            Real *forces = static_cast<Real *>(arrays.forces) + nbody_at(index, SUM_PARTS, 0);
            forces[0] = sum.x, forces[WARP] = sum.y, forces[2 * WARP] = sum.z;
            body.mass = arrays.bodies[index].mass;
            arrays.bodies[index] = body;
        }
    }
}

} // namespace

void nbody_launch_fused(const NbodyArrays *arrays, const NbodyFusedSteps *fused, const GpuInfo *gpu,
                        CudaStream stream) {
    const auto kernel = arrays->shape.single     ? fused_kernel<Single>
                        : gpu_has_slow_fp64(gpu) ? fused_kernel<SparingDouble>
                                                 : fused_kernel<Double>;
    const int grid =
        std::min((arrays->shape.tiling.bodies + WARPS - 1) / WARPS, 4 * gpu->multiprocessors);
    kernel<<<grid, THREADS, 0, stream>>>(*arrays, *fused);
}
