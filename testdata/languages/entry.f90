! A subroutine with a second ENTRY: the compiler makes one master function and a stub for each name.
!@ flags: -g -fno-inline -fno-optimize-sibling-calls -std=legacy
!@ calls: bank > deposit = 7
!@ calls: bank > withdraw = 3
!@ calls: deposit (body of all entries) = 10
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
