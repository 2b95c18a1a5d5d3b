! Procedures of every kind that needs a name. `place_` functions return the address of one.
module heat_solver
  use iso_c_binding
  implicit none
contains
  subroutine relax_grid(x)
    real :: x
    x = x / 2
  end subroutine

  type(c_funptr) function place_in_module() bind(c)
    place_in_module = c_funloc(relax_grid)
  end function

  type(c_funptr) function place_external() bind(c)
    external :: print_grid
    place_external = c_funloc(print_grid)
  end function
end module

subroutine print_grid(x)
  real :: x
  print *, x
end subroutine
