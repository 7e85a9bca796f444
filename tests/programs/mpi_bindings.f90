! The same calls through mpif.h, the mpi module (-DUSE_MPI) or the mpi_f08 module (-DUSE_F08), on
! two ranks. It writes a ledger as mpi_ledger.h describes, with no callers.
program bindings
#if defined(USE_F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: reversed
  type(MPI_File) :: file
#else
#if defined(USE_MPI)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: requests(2), reversed, file
#endif
  integer :: rank, error, outbox(8), values(8)
  integer, asynchronous :: inbox(8)
  integer(MPI_OFFSET_KIND) :: offset
  character(16) :: name

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  write (name, '(a,i0)') 'ledger.', rank
  open (10, file=name)
  call book('MPI_Init 0 0 -')
  outbox = rank + 1

  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed, error)
  call book('MPI_Comm_split 0 0 -')
  call MPI_Irecv(inbox, 8, MPI_INTEGER, MPI_ANY_SOURCE, 0, reversed, requests(1), error)
  call book('MPI_Irecv 12 0 -')
  call MPI_Isend(outbox, 3, MPI_INTEGER, rank, 0, reversed, requests(2), error)
  call book('MPI_Isend 0 12 -')
  write (10, *) 'pair', rank, 1 - rank, 12
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call book('MPI_Waitall 0 0 -')
  if (inbox(3) /= 2 - rank) error stop 'the wrong data arrived'
  call MPI_Sendrecv(outbox, 5, MPI_INTEGER, rank, 0, values, 8, MPI_INTEGER, rank, 0, reversed, &
                    MPI_STATUS_IGNORE, error)
  call book('MPI_Sendrecv 20 20 -')
  write (10, *) 'pair', rank, 1 - rank, 20
  call MPI_Comm_free(reversed, error)
  call book('MPI_Comm_free 0 0 -')

  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, values, 2, MPI_INTEGER, MPI_COMM_WORLD, error)
  call book('MPI_Allgather 16 8 -')

  call MPI_File_open(MPI_COMM_WORLD, 'values.dat  ', MPI_MODE_CREATE + MPI_MODE_WRONLY, &
                     MPI_INFO_NULL, file, error)
  call book('MPI_File_open 0 0 values.dat')
  offset = 16 * rank
  call MPI_File_write_at(file, offset, values, 4, MPI_INTEGER, MPI_STATUS_IGNORE, error)
  call book('MPI_File_write_at 0 16 values.dat')
  call MPI_File_close(file, error)
  call book('MPI_File_close 0 0 values.dat')
  call MPI_Finalize(error)
  call book('MPI_Finalize 0 0 -')
contains
  subroutine book(entry)
    character(*), intent(in) :: entry
    if (error /= MPI_SUCCESS) error stop 'a call failed'
    write (10, *) 'call - ', entry
  end subroutine
end program
