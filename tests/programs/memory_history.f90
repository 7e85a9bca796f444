! Keeps its results in an allocatable array, which it copies to a longer one at each step.
! Arguments: seconds to run, and MiB a second to grow by on rank 1. Rank 0 grows half as fast.
! Growth goes by the clock, so that it is steady on a busy machine too.
program history
  use mpi
  implicit none
  real(8), allocatable :: kept(:), longer(:), work(:)
  real(8) :: seconds, rate, start, now
  integer :: rank, error
  character(16) :: word

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call get_command_argument(1, word)
  read (word, *) seconds
  call get_command_argument(2, word)
  read (word, *) rate
  rate = rate * 131072 / merge(2, 1, rank == 0)
  allocate (work(500000), kept(0))
  work = 1
  if (rank == 0) print '(a)', 'ready'
  flush (6)
  start = MPI_Wtime()
  now = 0
  do while (now < seconds)
    now = now + 0.01d0
    do while (MPI_Wtime() - start < now)
    end do
    now = MPI_Wtime() - start
    allocate (longer(int(rate * now))) ! grows
    longer(:size(kept)) = kept
    longer(size(kept) + 1:) = work(1) * now
    call move_alloc(longer, kept)
  end do
  print *, sum(kept)
  deallocate (kept, work)
  call MPI_Finalize(error)
end program
