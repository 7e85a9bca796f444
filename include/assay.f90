! Named regions, and start and stop of recording, for Fortran programs that run under assay.
!
!     use assay
!     call assay_region_begin('solve')  ...  call assay_region_end('solve')
!     call assay_stop()  ...  call assay_start()
!
! Compile this file with the program, before the files that use it. Trailing blanks are no part of
! a name. All else is as in assay.h, which also explains the table.
!
! SPDX-License-Identifier: MIT
module assay
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: assay_region_begin, assay_region_end, assay_start, assay_stop

    integer(c_int), parameter :: table_item = 1634956153_c_int

    type, bind(c) :: table_type
        character(kind=c_char) :: version
        type(c_funptr) :: begin_region, end_region, end_begun, start_recording, stop_recording
    end type

    interface
        function nl_langinfo(item) bind(c, name='nl_langinfo')
            import :: c_int, c_ptr
            integer(c_int), value :: item
            type(c_ptr) :: nl_langinfo
        end function
    end interface

    abstract interface
        function begin_type(name, length) bind(c)
            import :: c_char, c_int, c_size_t
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: length
            integer(c_int) :: begin_type
        end function

        subroutine end_type(name, length) bind(c)
            import :: c_char, c_size_t
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: length
        end subroutine

        subroutine switch_type() bind(c)
        end subroutine
    end interface

    ! Threads that ask at the same time store the same word.
    type(c_ptr), save :: answer = c_null_ptr

contains

    ! All are recursive, so that each thread has local variables of its own.

    recursive logical function find_table(table)
        type(table_type), pointer, intent(out) :: table
        character(kind=c_char), pointer :: version
        if (.not. c_associated(answer)) answer = nl_langinfo(table_item)
        call c_f_pointer(answer, version)
        call c_f_pointer(answer, table)
        find_table = version /= c_null_char
    end function

    recursive subroutine assay_region_begin(name)
        character(len=*), intent(in) :: name
        type(table_type), pointer :: table
        procedure(begin_type), pointer :: begin_region
        integer(c_int), volatile :: begun
        if (.not. find_table(table)) return
        call c_f_procpointer(table%begin_region, begin_region)
        begun = begin_region(name, len_trim(name, c_size_t))
    end subroutine

    recursive subroutine assay_region_end(name)
        character(len=*), intent(in) :: name
        type(table_type), pointer :: table
        procedure(end_type), pointer :: end_region
        if (.not. find_table(table)) return
        call c_f_procpointer(table%end_region, end_region)
        call end_region(name, len_trim(name, c_size_t))
    end subroutine

    recursive subroutine assay_start()
        type(table_type), pointer :: table
        if (find_table(table)) call switch(table%start_recording)
    end subroutine

    recursive subroutine assay_stop()
        type(table_type), pointer :: table
        if (find_table(table)) call switch(table%stop_recording)
    end subroutine

    recursive subroutine switch(address)
        type(c_funptr), intent(in) :: address
        procedure(switch_type), pointer :: action
        call c_f_procpointer(address, action)
        call action()
    end subroutine

end module
