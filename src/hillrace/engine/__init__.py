"""What compiled code stands on: the kernel decorators, the referee, parameter declarations and vector maths."""
