! The messages of calls.c, through Fortran's binding.
subroutine exchange_in_fortran(rounds) bind(c)
  use iso_c_binding
  use mpi
  implicit none
  integer(c_int), value :: rounds
  integer :: i, error, requests(2), statuses(MPI_STATUS_SIZE, 2)
  double precision, asynchronous :: outgoing = 0, incoming

  do i = 1, rounds
    call MPI_Irecv(incoming, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(outgoing, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, statuses, error)
  end do
end subroutine
