! One nest of loops in the right order and one in the wrong, each for 0.1 s of CPU time.
program loop_kinds
    implicit none
    real(8), allocatable :: a(:, :)
    real :: start, now
    integer, volatile :: n = 500
    integer :: way
    allocate (a(n, n), source=1d0)
    do way = 1, 2
        call cpu_time(start)
        now = start
        do while (now < start + 0.1)
            if (way == 1) call down(a, n)
            if (way == 2) call across(a, n)
            call cpu_time(now)
        end do
    end do
    print *, a(1, 1)
end program

subroutine down(a, n)
    integer :: n, i, j
    real(8) :: a(n, n)
    do j = 1, n  ! down outer
        do i = 1, n  ! down inner
            a(i, j) = 0.5d0 * a(i, j) + 1
        end do
    end do
end subroutine

subroutine across(a, n)
    integer :: n, i, j
    real(8) :: a(n, n)
    do i = 1, n  ! across outer
        do j = 2, n  ! across inner
            a(i, j) = 0.5d0 * a(i, j - 1) + a(i, j) / (i + 2)
        end do
    end do
end subroutine
