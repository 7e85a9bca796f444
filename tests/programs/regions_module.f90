! Names as Fortran programs have them, and one region in each of two threads.
program regions_module
    use assay
    implicit none
    character(len=40) :: padded
    integer :: step

    do step = 1, 3
        write (padded, '(a, i0)') 'step ', mod(step, 2)
        call assay_region_begin(padded)
        call assay_region_end(trim(padded)//achar(0))
    end do
    !$omp parallel num_threads(2)
    call assay_region_begin('parallel')
    call assay_region_end('parallel')
    !$omp end parallel
    call assay_stop()
    call assay_region_begin('unwanted')
    call assay_region_end('unwanted')
    call assay_start()
    print '(a)', 'done'
end program
