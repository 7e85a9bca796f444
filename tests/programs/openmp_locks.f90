! One thread holds a lock while the other waits for it. Prints that wait as JSON.
program locks
    use omp_lib
    implicit none
    integer(omp_lock_kind) :: lock
    double precision :: start, waited

    call omp_init_lock(lock)
    !$omp parallel num_threads(2) private(start)
    if (omp_get_thread_num() == 0) call omp_set_lock(lock)
    !$omp barrier
    start = omp_get_wtime()
    if (omp_get_thread_num() == 0) then
        do while (omp_get_wtime() < start + 0.1d0)
        end do
    else
        call omp_set_lock(lock)
        waited = omp_get_wtime() - start
    end if
    call omp_unset_lock(lock)
    !$omp end parallel
    print '(a, es12.5, a)', '{"waited_s":', waited, '}'
end program
