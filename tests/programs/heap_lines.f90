! Allocates by way of libraries. A line that ends in "holds N" keeps one block of N bytes.
module kept
    implicit none
    real(8), allocatable :: field(:), copy(:)
end module

program lines
    use kept
    use mpi
    implicit none
    integer :: status

    call MPI_Init(status)
    allocate(field(1000)) ! holds 8000
    field = 1
    copy = field(:500) ! holds 4000
    print '(f8.1)', sum(copy)
    call MPI_Finalize(status)
end program
