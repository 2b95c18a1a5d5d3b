! Asks for its rank from two places, by turns, through each of two bindings.
program tiny
  use mpi
  implicit none
  integer :: i, rank, again, error
  call MPI_Init(error)
  do i = 1, 100000
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    if (mod(i, 4) == 0) call MPI_Comm_rank(MPI_COMM_SELF, again, error)
    if (mod(i, 2) == 0) call in_new_style()
  end do
  call MPI_Finalize(error)
end program

subroutine in_new_style()
  use mpi_f08
  implicit none
  integer :: rank
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (rank /= 0) error stop
end subroutine
