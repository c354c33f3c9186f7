! Every kind of Fortran procedure.
module physics
contains
  subroutine advance(x)
    integer :: x
    x = x + 1
  end subroutine
end module

subroutine first_way(x)
  integer :: x
  x = x + 10
  entry second_way(x)
  x = x + 100
end subroutine

program weather
  use physics
  integer :: x
  x = 0
  call advance(x)
  call first_way(x)
  call second_way(x)
  call second_way(x)
  call inner()
  print *, x
contains
  subroutine inner()
    x = x + 1000
  end subroutine
end program
