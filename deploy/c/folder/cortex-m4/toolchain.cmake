# Builds for a Cortex-M4 with its FPU, and links `example` for QEMU's board mps2-an386:
#   cmake -B build-m4 --toolchain cortex-m4/toolchain.cmake && cmake --build build-m4
#   sh cortex-m4/run.sh build-m4/example < input
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_C_FLAGS_INIT
    "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -ffunction-sections -fdata-sections")
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT} -nostdinc++")

set(FLASH_KB 4096 CACHE STRING "The flash that the example may use, up to 4096")
set(RAM_KB 4096 CACHE STRING "The RAM that the example may use, up to 4096")

set(SNN_BOARD_SOURCES ${CMAKE_CURRENT_LIST_DIR}/board.c)
set(SNN_BOARD_LINK_OPTIONS
    --specs=rdimon.specs -nostartfiles
    LINKER:--defsym=flash_kb=${FLASH_KB},--defsym=ram_kb=${RAM_KB}
    -T${CMAKE_CURRENT_LIST_DIR}/board.ld
    LINKER:--gc-sections,--print-memory-usage
    LINKER:--wrap=snn_step,--wrap=snn_finish,--wrap=snn_push_signal,--wrap=snn_push_event)
