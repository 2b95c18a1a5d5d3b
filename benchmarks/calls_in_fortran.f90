! The calls of calls.c, through Fortran's binding.
integer(c_int) function call_in_fortran(letters, length, rounds, window, file) result(calls) bind(c)
  use iso_c_binding
  use mpi
  implicit none
  integer(c_int), value :: length, rounds, window, file
  character(kind=c_char), intent(in) :: letters(length)
  integer, parameter :: world = MPI_COMM_WORLD, number = MPI_DOUBLE_PRECISION
  integer(MPI_ADDRESS_KIND), parameter :: first = 0
  integer :: i, error, rank, ranks, peer, answer, requests(2), status(MPI_STATUS_SIZE), statuses(MPI_STATUS_SIZE, 2)
  logical :: flag
  double precision, asynchronous :: out(16) = 0, in(16) = 0
  double precision, volatile :: sum
  double precision, external :: ddot
  character(length) :: kind

  kind = transfer(letters, kind)
  call MPI_Comm_rank(world, rank, error)
  call MPI_Comm_size(world, ranks, error)
  peer = mod(rank + 1, ranks)
  calls = 1
  select case (kind)
  case ('Wtime')
    do i = 1, rounds
      sum = MPI_Wtime()
    end do
  case ('Comm_rank')
    do i = 1, rounds
      call MPI_Comm_rank(world, answer, error)
    end do
  case ('Pack')
    do i = 1, rounds
      answer = 0
      call MPI_Pack(out, 1, number, in, 128, answer, world, error)
    end do
  case ('Irecv,Isend,Waitall')
    calls = 3
    do i = 1, rounds
      call MPI_Irecv(in, 1, number, peer, 0, world, requests(1), error)
      call MPI_Isend(out, 1, number, peer, 0, world, requests(2), error)
      call MPI_Waitall(2, requests, statuses, error)
    end do
  case ('Irecv,Send,Wait')
    calls = 3
    do i = 1, rounds
      call MPI_Irecv(in, 1, number, peer, 0, world, requests(1), error)
      call MPI_Send(out, 1, number, peer, 0, world, error)
      call MPI_Wait(requests(1), status, error)
    end do
  case ('Sendrecv')
    do i = 1, rounds
      call MPI_Sendrecv(out, 1, number, peer, 0, in, 1, number, peer, 0, world, status, error)
    end do
  case ('Startall,Waitall')
    calls = 2
    call MPI_Recv_init(in, 1, number, peer, 0, world, requests(1), error)
    call MPI_Send_init(out, 1, number, peer, 0, world, requests(2), error)
    do i = 1, rounds
      call MPI_Startall(2, requests, error)
      call MPI_Waitall(2, requests, statuses, error)
    end do
    call MPI_Request_free(requests(1), error)
    call MPI_Request_free(requests(2), error)
  case ('Barrier')
    do i = 1, rounds
      call MPI_Barrier(world, error)
    end do
  case ('Bcast')
    do i = 1, rounds
      call MPI_Bcast(in, 1, number, mod(i, ranks), world, error)
    end do
  case ('Allreduce')
    do i = 1, rounds
      call MPI_Allreduce(out, in, 1, number, MPI_SUM, world, error)
    end do
  case ('Alltoall')
    do i = 1, rounds
      call MPI_Alltoall(out, 1, number, in, 1, number, world, error)
    end do
  case ('Allgatherv')
    do i = 1, rounds
      call MPI_Allgatherv(out, 1, number, in, [1, 1], [0, 1], number, world, error)
    end do
  case ('Iallreduce,Wait')
    calls = 2
    do i = 1, rounds
      call MPI_Iallreduce(out, in, 1, number, MPI_SUM, world, requests(1), error)
      call MPI_Wait(requests(1), status, error)
    end do
  case ('Accumulate,Win_flush')
    calls = 2
    do i = 1, rounds
      call MPI_Accumulate(out, 1, number, peer, first, 1, number, MPI_SUM, window, error)
      call MPI_Win_flush(peer, window, error)
    end do
  case ('Get,Win_flush_local_all')
    calls = 2
    do i = 1, rounds
      call MPI_Get(in, 1, number, peer, first, 1, number, window, error)
      call MPI_Win_flush_local_all(window, error)
    end do
  case ('Test')
    call MPI_Irecv(in, 1, number, rank, 1, world, requests(1), error)
    do i = 1, rounds
      call MPI_Test(requests(1), flag, status, error)
    end do
    call MPI_Send(out, 1, number, rank, 1, world, error)
    call MPI_Wait(requests(1), status, error)
  case ('Testany')
    call MPI_Irecv(in, 1, number, rank, 1, world, requests(1), error)
    do i = 1, rounds
      call MPI_Testany(1, requests, answer, flag, status, error)
    end do
    call MPI_Send(out, 1, number, rank, 1, world, error)
    call MPI_Wait(requests(1), status, error)
  case ('Iprobe')
    do i = 1, rounds
      call MPI_Iprobe(peer, 2, world, flag, status, error)
    end do
  case ('File_write_at')
    do i = 1, rounds
      call MPI_File_write_at(file, 0_MPI_OFFSET_KIND, out, 1, number, status, error)
    end do
  case ('write')
    open (10, file='plain.'//achar(48 + rank), access='stream')
    do i = 1, rounds
      write (10) out(1)
      flush (10)
    end do
    close (10)
  case ('ddot')
    do i = 1, rounds
      sum = ddot(9, out, 1, out, 1)
    end do
  case ('dgemm')
    do i = 1, rounds
      call dgemm('N', 'N', 4, 4, 4, 1d0, out, 4, out, 4, 1d0, in, 4)
    end do
  case default
    error stop 'an unknown kind'
  end select
end function
