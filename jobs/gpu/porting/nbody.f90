! Fortran's do concurrent, which gfortran offloads inside !$acc kernels.
!
! gfortran runs such a loop on a single GPU thread unless it can prove for itself that the
! iterations are independent. A second array defeats the proof, and so does a scalar argument in
! the arithmetic. So all of a body is in one record, and the kick is a loop of its own.
module nbody
    use, intrinsic :: iso_c_binding, only: c_bool, c_double, c_float, c_int
    use openacc, only: acc_device_host, acc_on_device
    implicit none
    private
    public :: lacks_gpu, simulate

    real(c_float), parameter :: dt = 1e-3, softening = 0.01

    type, bind(c) :: place
        real(c_float) :: x, y, z, mass
    end type

    type, bind(c) :: body
        real(c_float) :: vx, vy, vz, ax, ay, az
        real(c_double) :: energy_start, energy_end
    end type

    type :: particle
        type(place) :: at
        type(body) :: is
    end type

    interface
        real(c_double) function now() bind(c)
            import :: c_double
        end function
    end interface

contains

    subroutine drift(p, n)
        integer, value :: n
        type(particle), intent(inout) :: p(n)
        integer :: i
        !$acc kernels present(p)
        do concurrent (i = 1:n)
            p(i)%is%vx = p(i)%is%vx + dt / 2 * p(i)%is%ax
            p(i)%is%vy = p(i)%is%vy + dt / 2 * p(i)%is%ay
            p(i)%is%vz = p(i)%is%vz + dt / 2 * p(i)%is%az
            p(i)%at%x = p(i)%at%x + dt * p(i)%is%vx
            p(i)%at%y = p(i)%at%y + dt * p(i)%is%vy
            p(i)%at%z = p(i)%at%z + dt * p(i)%is%vz
        end do
        !$acc end kernels
    end subroutine

    subroutine kick(p, n)
        integer, value :: n
        type(particle), intent(inout) :: p(n)
        integer :: i
        !$acc kernels present(p)
        do concurrent (i = 1:n)
            p(i)%is%vx = p(i)%is%vx + dt / 2 * p(i)%is%ax
            p(i)%is%vy = p(i)%is%vy + dt / 2 * p(i)%is%ay
            p(i)%is%vz = p(i)%is%vz + dt / 2 * p(i)%is%az
        end do
        !$acc end kernels
    end subroutine

    subroutine accelerate(p, n)
        integer, value :: n
        type(particle), intent(inout) :: p(n)
        integer :: i
        !$acc kernels present(p)
        do concurrent (i = 1:n)
            block
                real(c_float) :: dx, dy, dz, square, pull, ax, ay, az
                integer :: j
                ax = 0; ay = 0; az = 0
                do j = 1, n
                    dx = p(j)%at%x - p(i)%at%x
                    dy = p(j)%at%y - p(i)%at%y
                    dz = p(j)%at%z - p(i)%at%z
                    square = softening**2 + dx**2 + dy**2 + dz**2
                    pull = p(j)%at%mass / (square * sqrt(square))
                    ax = ax + pull * dx; ay = ay + pull * dy; az = az + pull * dz
                end do
                p(i)%is%ax = ax; p(i)%is%ay = ay; p(i)%is%az = az
            end block
        end do
        !$acc end kernels
    end subroutine

    subroutine weigh(p, n)
        integer, value :: n
        type(particle), intent(inout) :: p(n)
        integer :: i
        !$acc kernels present(p)
        do concurrent (i = 1:n)
            block
                real(c_float) :: dx, dy, dz
                real(c_double) :: depth
                integer :: j
                depth = -p(i)%at%mass / softening ! cancels the body's own term
                do j = 1, n
                    dx = p(j)%at%x - p(i)%at%x
                    dy = p(j)%at%y - p(i)%at%y
                    dz = p(j)%at%z - p(i)%at%z
                    depth = depth + p(j)%at%mass / sqrt(softening**2 + dx**2 + dy**2 + dz**2)
                end do
                p(i)%is%energy_start = p(i)%is%energy_end
                p(i)%is%energy_end = -p(i)%at%mass * depth / 2
            end block
        end do
        !$acc end kernels
    end subroutine

    logical(c_bool) function lacks_gpu() bind(c)
        logical :: on_host
        !$acc parallel num_gangs(1) copyout(on_host)
        on_host = acc_on_device(acc_device_host)
        !$acc end parallel
        lacks_gpu = on_host
    end function

    real(c_double) function simulate(places, bodies, n, steps) bind(c)
        integer(c_int), value :: n, steps
        type(place), intent(in) :: places(n)
        type(body), intent(inout) :: bodies(n)
        type(particle), allocatable :: p(:)
        integer :: step
        allocate (p(n))
        p%at = places
        p%is = bodies
        !$acc data copy(p)
        call weigh(p, n)
        call accelerate(p, n)
        simulate = -now()
        do step = 1, steps
            call drift(p, n)
            call accelerate(p, n)
            call kick(p, n)
        end do
        simulate = simulate + now()
        call weigh(p, n)
        !$acc end data
        bodies = p%is
    end function

end module
