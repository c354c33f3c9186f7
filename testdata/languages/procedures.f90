! The main program, module procedures, contained and external ones are named as in the source.
!@ flags: -g -fno-inline -fno-optimize-sibling-calls -fno-ipa-pure-const -fno-ipa-modref
!@ calls: main > simulation = 1
!@ calls: simulation > physics::advance = 10
!@ calls: physics::advance > physics::force = 30
!@ calls: simulation > show = 10
!@ calls: simulation > external_total = 1
module physics
  implicit none
contains
  real(8) function force(position)
    real(8), intent(in) :: position
    force = -0.5d0 * position
  end function

  subroutine advance(positions)
    real(8), intent(inout) :: positions(:)
    integer :: i
    do i = 1, size(positions)
      positions(i) = positions(i) + force(positions(i))
    end do
  end subroutine
end module

subroutine external_total(positions)
  real(8), intent(in) :: positions(3)
  print '(f12.6)', sum(positions)
end subroutine

program simulation
  use physics
  implicit none
  real(8) :: positions(3) = [1d0, 2d0, 3d0]
  integer :: step
  do step = 1, 10
    call advance(positions)
    call show()
  end do
  call external_total(positions)
contains
  subroutine show()
    print '(i3, 3f12.6)', step, positions
  end subroutine
end program
