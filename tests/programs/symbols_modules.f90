! Spends its time in a module procedure, an external one and an OpenMP region.
module grid
  implicit none
  real(8), volatile :: sink = 1
contains
  subroutine relax()
    integer :: i
    do i = 1, 100000
      sink = sink * 0.999d0 + 1
    end do
  end subroutine
end module

subroutine smooth()
  use grid
  call relax()
  sink = sink + 1
end subroutine

program weather
  use grid
  real :: used = 0
  do while (used < 0.2)
    call smooth()
    !$omp parallel num_threads(1)
    call relax()
    sink = sink + 1
    !$omp end parallel
    call cpu_time(used)
  end do
end program
