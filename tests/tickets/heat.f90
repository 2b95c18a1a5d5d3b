! The heat equation on a plate, with one mistake. Usage: heat NAME [cured]
program heat
  use mpi
  implicit none
  integer, parameter :: n = 200
  double precision :: plate(0:n + 1, 0:n + 1), next(0:n + 1, 0:n + 1), total = 0
  integer :: rank, ranks, error, step, sweep, unit
  character(len=16) :: mistake
  logical :: is_cured

  call MPI_Init_thread(MPI_THREAD_FUNNELED, step, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call get_command_argument(1, mistake)
  is_cured = command_argument_count() > 1
  plate = 1
  plate(0, :) = 100
  next = plate
  open (newunit=unit, file='plate.'//achar(48 + rank), access='stream', &
        form=merge('unformatted', 'formatted  ', is_cured))

  do step = 1, 100
    do sweep = 1, 60
      call relax(plate, next)
      call relax(next, plate)
    end do
    select case (mistake)
    case ('text')
      if (is_cured) write (unit) plate(:, 1:n/2)
      if (.not. is_cured) write (unit, '(6es22.14)') plate(:, 1:n/2)
    case ('serial')
      if (is_cured) call find_spectrum(400/ranks, .false.)
      if (.not. is_cured .and. rank == 0) call find_spectrum(400, .false.)
    case ('one_thread')
      call find_spectrum(400, is_cured)
    case ('in_turn')
      if (is_cured) call find_spectrum(200, .false.)
      if (.not. is_cured) call find_spectrum(merge(350, 50, mod(step + rank, 2) == 0), .false.)
    case ('barriers')
      do sweep = 1, merge(0, 20000, is_cured)
        call MPI_Barrier(MPI_COMM_WORLD, error)
      end do
    end select
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD, error)
  end do
  if (rank == 0) print *, total, plate(1, 1)
  call MPI_Finalize(error)

contains

  subroutine relax(old, new)
    double precision, intent(in) :: old(0:n + 1, 0:n + 1)
    double precision, intent(inout) :: new(0:n + 1, 0:n + 1)
    integer :: i, j
    !$omp parallel do
    do j = 1, n
      do i = 1, n
        new(i, j) = (old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1))/4
      end do
    end do
  end subroutine

  subroutine find_spectrum(modes, is_threaded)
    integer, intent(in) :: modes
    logical, intent(in) :: is_threaded
    integer :: k
    if (is_threaded) then
      !$omp parallel do reduction(+:total)
      do k = 1, modes
        total = total + sum(cos(k*plate))
      end do
    else
      do k = 1, modes
        total = total + sum(cos(k*plate))
      end do
    end if
  end subroutine
end program
