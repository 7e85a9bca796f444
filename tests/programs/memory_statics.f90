! Static arrays of each kind that Fortran has. Each is 8 MiB, and written as far as its name says.
module grid
  real(8) :: whole(1048576)
end module

program statics
  use grid
  implicit none
  real(8) :: half(1048576), quarter(1048576)
  common /fields/ half
  common quarter
  whole = 1
  half(:524288) = 2
  quarter(:262144) = 3
  call execute_command_line("sleep 0.4")
  print *, sum(whole) + half(1) + quarter(1)
end program
