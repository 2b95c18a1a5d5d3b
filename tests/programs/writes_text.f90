! Saves a field in each step: text|binary. It prints how long that took.
program writes_text
  implicit none
  real(8) :: field(20000), start, finish
  character(8) :: way
  integer :: step
  call get_command_argument(1, way)
  call random_number(field)
  open (10, file='field.out', form=merge('formatted  ', 'unformatted', way == 'text'))
  call cpu_time(start)
  do step = 1, merge(25, 250, way == 'text')
    call save_field(field, way == 'text')
  end do
  call cpu_time(finish)
  print *, finish - start
end program

subroutine save_field(field, as_text)
  implicit none
  real(8), intent(in) :: field(20000)
  logical, intent(in) :: as_text
  integer :: i
  if (as_text) then
    write (10, '(4es20.12)') field
  else
    rewind (10)
    do i = 1, size(field)
      write (10) field(i)
    end do
  end if
end subroutine
