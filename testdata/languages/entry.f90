! A subroutine with a second ENTRY: the compiler makes one master function and a stub for each name.
!@ flags: -fno-inline -fno-optimize-sibling-calls -std=legacy
!@ calls: MAIN__ > deposit = 7
!@ calls: MAIN__ > withdraw = 3
subroutine deposit(amount)
  integer :: amount
  integer, save :: balance = 0
  balance = balance + amount
  print *, balance
  return
entry withdraw(amount)
  balance = balance - amount
  print *, balance
end subroutine

program bank
  integer :: i
  do i = 1, 7
    call deposit(i)
  end do
  do i = 1, 3
    call withdraw(i)
  end do
end program
