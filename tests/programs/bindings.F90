! 2 ranks, through the Fortran binding that MPIF_H, USE_MPI or USE_MPI_F08 names. Each rank sends and receives 12 bytes
! three times, reduces 4 in place, exchanges 8 with MPI_Alltoallv, and makes and frees a datatype.
program bindings
#if defined(USE_MPI_F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
  type(MPI_Datatype) :: triple
#else
#if defined(USE_MPI)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: requests(2), triple
#endif
  integer :: rank, ranks, error, i, total(1), counts(2) = 2, offsets(2) = [0, 2]
  integer, asynchronous :: outgoing(4) = 1, incoming(4)
  double precision :: start

  call MPI_Init(error)
  start = MPI_Wtime()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Type_contiguous(3, MPI_INTEGER, triple, error)
  call MPI_Type_commit(triple, error)
  do i = 1, 3
    call MPI_Irecv(incoming, 1, triple, 1 - rank, 0, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(outgoing, 1, triple, 1 - rank, 0, MPI_COMM_WORLD, requests(2), error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    if (i > 1) call MPI_Comm_size(MPI_COMM_SELF, ranks, error)
  end do
  call MPI_Type_free(triple, error)
  total = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Alltoallv(outgoing, counts, offsets, MPI_INTEGER, incoming, counts, offsets, MPI_INTEGER, &
                     MPI_COMM_WORLD, error)
  if (total(1) /= 3 .or. MPI_Wtime() < start) error stop
  call MPI_Finalize(error)
end program
