! The potential of a cloud of charges is summed one pair at a time, since the sum's order is fixed.
! slow build: gfortran -O2 -g scalar_loop.f90 -o scalar_loop
! slow run: ./scalar_loop
! cured build: gfortran -O3 -g -march=native -fopenmp-simd scalar_loop.f90 -o scalar_loop
! cured run: ./scalar_loop
program scalar_loop
    implicit none
    integer, parameter :: charges = 2001, probes = 95000
    real(8) :: x(charges), y(charges), q(charges), total
    integer :: i

    do i = 1, charges
        x(i) = sin(1d0 * i)
        y(i) = cos(3d0 * i)
        q(i) = 1 + mod(i, 3)
    end do
    total = 0
    do i = 1, probes
        total = total + potential(4d0 * i / probes - 2)
    end do
    print '(a, f0.4)', 'mean potential ', total / probes

contains

    real(8) function potential(at)
        real(8), intent(in) :: at
        real(8) :: sum
        integer :: j

        sum = 0
        !$omp simd reduction(+:sum)
        do j = 1, charges ! Here.
            sum = sum + q(j) / sqrt((x(j) - at)**2 + y(j)**2 + 1d-2)
        end do
        potential = sum
    end function

end program
