/* QEMU's board mps2-an386, with its memories cut to the sizes that toolchain.cmake gives. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = flash_kb * 1K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = ram_kb * 1K
}
ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  /* The stack comes first, so that an overflow faults and overwrites nothing. */
  .stack (NOLOAD) : { . += 4K; stack_top = .; } > RAM
  .data : ALIGN(8) { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
  data_source = LOADADDR(.data);
  .bss (NOLOAD) : ALIGN(8) { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > RAM
  /* Only the example's stdio has a heap. */
  .heap (NOLOAD) : ALIGN(8) { end = .; . += 6K; heap_end = .; } > RAM
}
