! Writes 700000 bytes through a Fortran unit and reads them back.
program units
  implicit none
  integer :: i, unit, number
  open(newunit=unit, file='data', action='write')
  write(unit, '(i6)') (i, i = 100000, 199999)
  close(unit)
  open(newunit=unit, file='data', action='read')
  do i = 1, 100000
    read(unit, *) number
  end do
  close(unit)
  print '(i6)', number
end program
