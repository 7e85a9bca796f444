! The orbits are advanced by all threads, but their escape times are then found by one alone.
!
! slow build: gfortran -O2 -g -fopenmp -cpp serial_section.f90 -o serial_section
! slow run: env OMP_NUM_THREADS=2 ./serial_section
! cured build: gfortran -O2 -g -fopenmp -cpp -DCURED serial_section.f90 -o serial_section
! cured run: env OMP_NUM_THREADS=2 ./serial_section
program orbits
    use iso_fortran_env, only: int64
    implicit none
    integer, parameter :: count = 4000
    integer(int64) :: state(count), total
    integer :: i

    !$omp parallel do schedule(dynamic, 20)
    do i = 1, count
        state(i) = advanced(int(i, int64), 10000)
    end do

    total = 0
#ifdef CURED
    !$omp parallel do schedule(dynamic, 20) reduction(+:total)
#endif
    do i = 1, count
        total = total + escape_time(state(i))
    end do
    print '(a, i0)', 'mean escape time ', total / count

contains

    pure integer(int64) function advanced(start, steps) result(x)
        integer(int64), intent(in) :: start
        integer, intent(in) :: steps
        integer :: step
        x = start
        do step = 1, steps
            x = mod(48271 * x, 2147483647_int64)
        end do
    end function

    pure integer(int64) function escape_time(start) result(steps)
        integer(int64), intent(in) :: start
        integer(int64) :: x
        x = start
        steps = 0
        do while (x > 70000)
            x = mod(16807 * x, 2147483647_int64) ! Here.
            steps = steps + 1
        end do
    end function
end program
