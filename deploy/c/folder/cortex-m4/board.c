/* Starts the example on QEMU's board mps2-an386, and counts the network's instructions. Standard
 * input and output go through semihosting. A real board brings start-up code of its own. */
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "snn.h"

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define COPROCESSOR_ACCESS REGISTER(0xe000ed88)
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
#define TIMER_RELOAD REGISTER(0x40000008)

/* The timer counts down at 25 MHz, and with `-icount shift=0` an instruction takes 1 ns. */
enum { INSTRUCTIONS_PER_TICK = 40 };

extern char stack_top[], data_start[], data_end[], data_source[], bss_start[], bss_end[];
extern char end[], heap_end[];
void initialise_monitor_handles(void);
int main(int argc, char** argv);

static uint64_t ticks;

/* The linker sends the example's calls through these. */
#define TIMED(call)                    \
  const uint32_t before = TIMER_VALUE; \
  call;                                \
  ticks += (uint32_t)(before - TIMER_VALUE)

int __real_snn_step(void);
int __wrap_snn_step(void) {
  TIMED(const int ran = __real_snn_step());
  return ran;
}

void __real_snn_finish(void);
void __wrap_snn_finish(void) { TIMED(__real_snn_finish()); }

#if SNN_INPUT == SNN_EVENTS
enum snn_fate __real_snn_push_event(int64_t t_us, int x, int y, int p);
enum snn_fate __wrap_snn_push_event(int64_t t_us, int x, int y, int p) {
  TIMED(const enum snn_fate fate = __real_snn_push_event(t_us, x, y, p));
  return fate;
}
#elif SNN_INPUT != SNN_FRAMES
int __real_snn_push_signal(const float* signal, int rows);
int __wrap_snn_push_signal(const float* signal, int rows) {
  TIMED(const int steps = __real_snn_push_signal(signal, rows));
  return steps;
}
#endif

void* _sbrk(ptrdiff_t bytes) {
  static char* used = end;
  if (bytes > heap_end - used) return (void*)-1;
  used += bytes;
  return used - bytes;
}

/* Kept apart from reset(), which must not touch the FPU before it has turned it on. */
__attribute__((noinline)) static void start(void) {
  memcpy(data_start, data_source, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
  initialise_monitor_handles();
  TIMER_RELOAD = TIMER_VALUE = UINT32_MAX;
  TIMER_CONTROL = 1;
  const int status = main(0, NULL);
  fprintf(stderr, "%.0f instructions in %ld steps\n", (double)(ticks * INSTRUCTIONS_PER_TICK),
          (long)snn_steps());
  _exit(status);
}

void reset(void) {
  COPROCESSOR_ACCESS |= 0xfU << 20;
  __asm volatile("dsb\n isb" ::: "memory");
  start();
}

static void fault(void) { _exit(1); }

/* exit() calls this, which the omitted start files would define. */
void _fini(void) {}

__attribute__((section(".vectors"), used)) static const struct {
  char* stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
