#!/bin/sh
# Runs a program on an emulated Cortex-M4, with the standard input and output of this script.
exec qemu-system-arm -machine mps2-an386 -display none -serial none -monitor none \
  -nic user,restrict=on \
  -semihosting-config enable=on,target=native -icount shift=0 -kernel "${1:?Name the program.}"
