/* Plays one input from standard input, and prints the answer as `snn-sim --json` does.
 *
 *   events  lines of t,x,y,p, with t in microseconds and in order
 *   sound   a WAV file of 16 bits, or bare 16-bit little-endian samples
 *   series  a line of SNN_CHANNELS numbers for each instant
 *   frames  a line of SNN_INPUTS numbers for each step; a single line is held for all steps
 *
 * Like snn-sim, it plays SNN_STEPS steps, fewer of a short signal, and all with SNN_OPEN_ENDED. */
#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "snn.h"

#define MAX_STEPS (SNN_OPEN_ENDED ? 100000000 : SNN_STEPS)
#define IS_SIGNAL (SNN_INPUT == SNN_SOUND || SNN_INPUT == SNN_SERIES)

static long line = 0;

/* Takes what printf does. */
static void fail(const char* problem, ...) {
  fputs("example: ", stderr);
  if (line > 0) fprintf(stderr, "line %ld: ", line);
  va_list values;
  va_start(values, problem);
  vfprintf(stderr, problem, values);
  va_end(values);
  fputc('\n', stderr);
  exit(2);
}

/* By enum snn_fate, and then the events after the last step and those before time 0. */
enum { LATE = 5, UNUSED };
static long events[7];

#if SNN_INPUT != SNN_SOUND
static int is_separator(int c) { return c == ',' || c == ';' || c == ' ' || c == '\t'; }

/* Reads the next word of the line, and returns 0 after the last. */
static int read_word(char* word, int room) {
  int c = getchar();
  while (is_separator(c) || c == '\r') c = getchar();
  if (c == '#' && ungetc(getchar(), stdin) == ' ') { /* A comment, and not a spreadsheet's #N/A. */
    while (c != '\n' && c != EOF) c = getchar();
  }
  int length = 0;
  for (; c != EOF && c != '\n' && c != '\r' && !is_separator(c); c = getchar()) {
    if (c == 0 || length + 1 == room) fail("expected a number; give plain text in UTF-8");
    if (c != '"') word[length++] = (char)c;
    if (line == 1 && length == 3 && memcmp(word, "\xef\xbb\xbf", 3) == 0) length = 0;
  }
  word[length] = 0;
  if (length > 0 && c == '\n') ungetc(c, stdin);
  return length > 0;
}

static int ends_name(char c) { return c == 0 || c == ' ' || c == '(' || c == '['; }

/* The model's heading of the column must be `word`, apart from the letter case and a unit. */
static void check_heading(int column, const char* word) {
  static const char* const names[] = {SNN_COLUMNS};
  if (column + 1 >= (int)(sizeof(names) / sizeof(names[0])) || names[column][0] == 0) return;
  const char* name = names[column];
  int i = 0;
  while (!ends_name(name[i]) && tolower((unsigned char)name[i]) == tolower((unsigned char)word[i]))
    ++i;
  if (!ends_name(name[i]) || !ends_name(word[i]))
    fail("column %d is %s, and not %s; order them as SNN_COLUMNS in model.h", column + 1, word, name);
}

/* Reads the next line of `count` numbers, and returns 0 at the end. Headings may come first. */
static int read_row(double* row, int count) {
  static int rows = 0;
  while (!feof(stdin) && !ferror(stdin)) {
    ++line;
    int found = 0;
    int headings = 0;
    for (char word[64]; read_word(word, sizeof(word)); ++found) {
      if (headings > 0 && (word[0] == '(' || word[0] == '[')) { /* The last heading's unit. */
        --found;
        continue;
      }
      if (found == count) fail("it has too many columns; the model takes %d", count);
      char* end = word;
      row[found] = strtod(word, &end);
      if (*end == 0 && isfinite((float)row[found])) continue;
      if (rows > 0 || end != word) fail("expected a finite number");
      if (SNN_INPUT == SNN_EVENTS && tolower((unsigned char)word[0]) != "txyp"[found % 4])
        fail("expected the columns t,x,y,p");
      if (SNN_INPUT == SNN_SERIES) check_heading(found, word);
      ++headings;
    }
    if (found == 0) continue;
    if (found < count) fail("it has too few columns, %d; the model takes %d", found, count);
    if (headings > 0 && headings < count) fail("expected a finite number");
    rows = 1;
    if (headings == 0) return 1;
  }
  return 0;
}
#endif

#if SNN_INPUT == SNN_EVENTS
static void play(void) {
  double origin = 0;
  int first = 1;
  int64_t steps = SNN_OPEN_ENDED ? 1 : SNN_STEPS;
  for (double e[4]; read_row(e, 4); first = 0) {
    for (int i = 0; i < 4; ++i) {
      if (e[i] != floor(e[i]) || fabs(e[i]) > (i == 0 ? 9e15 : 65535))
        fail("expected whole numbers: a time in microseconds, x, y and the polarity");
    }
    if (first && e[0] > SNN_STARTS_AT_EVENT_AFTER_US) origin = e[0];
    const int64_t t_us = (int64_t)(e[0] - origin);
    const int64_t step = snn_step_of(t_us);
    if (t_us < 0 && origin == 0) {
      ++events[UNUSED];
    } else if (step >= MAX_STEPS) {
      ++events[LATE];
    } else {
      if (step < snn_steps()) fail("this event's step has passed; sort the events by time");
      while (snn_steps() < step) snn_step();
      ++events[snn_push_event(t_us, (int)e[1], (int)e[2], e[3] == -1 ? 0 : (int)e[3])];
      if (SNN_OPEN_ENDED) steps = step + 1;
    }
  }
  line = 0;
  if (events[SNN_BINNED] == 0 && events[LATE] + events[SNN_OUTSIDE] > 0)
    fail("all events are after the last step or outside the input; check their units and shape");
  while (snn_steps() < steps) snn_step();
}
#elif SNN_INPUT == SNN_SOUND
static unsigned long little_endian(const unsigned char* bytes, int count) {
  return count == 0 ? 0 : bytes[0] | little_endian(bytes + 1, count - 1) << 8;
}

/* Reads on from the first 12 bytes of a WAV file to its samples, and returns their bytes. */
static unsigned long read_wav_header(void) {
  for (unsigned char chunk[16]; fread(chunk, 8, 1, stdin) == 1;) {
    unsigned long size = little_endian(chunk + 4, 4);
    if (memcmp(chunk, "data", 4) == 0) return size > 0 ? size : (unsigned long)-1;
    if (memcmp(chunk, "fmt ", 4) == 0 && size >= 16 && fread(chunk, 16, 1, stdin) == 1) {
      size -= 16;
      const unsigned long channels = little_endian(chunk + 2, 2);
      const unsigned long rate = little_endian(chunk + 4, 4);
      const unsigned long bits = little_endian(chunk + 14, 2);
      if (channels != SNN_CHANNELS || bits != 16 || rate != SNN_RATE_HZ) {
        fail("the sound is %lu x %lu bits at %lu Hz; convert it to %d x 16 bits at %ld Hz", channels, bits,
             rate, SNN_CHANNELS, (long)SNN_RATE_HZ);
      }
    }
    for (size += size % 2; size > 0 && getchar() != EOF;) --size;
  }
  fail("the WAV file ends before its samples");
  return 0;
}

static void play(void) {
  enum { ROW_BYTES = 2 * SNN_CHANNELS, BLOCK_ROWS = 16 };
  static unsigned char bytes[BLOCK_ROWS * ROW_BYTES];
  unsigned long left = (unsigned long)-1;
  size_t held = fread(bytes, 1, 12, stdin);
  if (memcmp(bytes, "fLaC", 4) == 0 || memcmp(bytes, "OggS", 4) == 0)
    fail("the sound is compressed; convert it to a WAV file of 16 bits");
  if (memcmp(bytes, "RIFF", 4) == 0) {
    left = read_wav_header();
    held = 0;
  }
  for (int more = 1, first = 1; more && snn_steps() < MAX_STEPS; first = 0, held = 0) {
    held += fread(bytes + held, 1, sizeof(bytes) - held, stdin);
    if (held > left) held = left;
    if (first && held < ROW_BYTES) fail("there are no samples");
    left -= held;
    more = held == sizeof(bytes);
    for (size_t at = 0; at + ROW_BYTES <= held && snn_steps() < MAX_STEPS; at += ROW_BYTES) {
      float row[SNN_CHANNELS];
      for (int c = 0; c < SNN_CHANNELS; ++c)
        row[c] = (float)(int16_t)little_endian(bytes + at + 2 * c, 2) / 32768;
      snn_push_signal(row, 1);
    }
  }
}
#else
static void play(void) {
  enum { COLUMNS = SNN_INPUT == SNN_SERIES ? SNN_CHANNELS : SNN_INPUTS };
  static double numbers[COLUMNS];
  static float row[COLUMNS];
  long rows = 0;
  for (; snn_steps() < MAX_STEPS && read_row(numbers, COLUMNS); ++rows) {
    for (int i = 0; i < COLUMNS; ++i) {
      row[i] = (float)numbers[i];
      if (SNN_LEVELS && (row[i] < 0 || row[i] > 1)) fail("expected levels from 0 to 1");
    }
#if SNN_INPUT == SNN_SERIES
    if (SNN_ONE_ROW && rows > 0) fail("latency coding takes one row of numbers");
    snn_push_signal(row, 1);
#else
    snn_push_frame(row);
    snn_step();
#endif
  }
  line = 0;
  if (rows == 0) fail("there are no numbers");
  while (!IS_SIGNAL && snn_steps() < SNN_STEPS && (rows == 1 || !SNN_OPEN_ENDED)) {
    if (rows == 1) snn_push_frame(row);
    snn_step();
  }
}
#endif

static void print_number(double x) {
  if (isfinite(x)) {
    printf("%.17g", x);
  } else {
    printf("null");
  }
}

static double latest(int output) { return snn_output(output); }

static void print_outputs(const char* before, double (*value)(int)) {
  printf("%s", before);
  for (int i = 0; i < SNN_OUTPUTS; ++i) {
    putchar(i == 0 ? '[' : ',');
    print_number(value(i));
  }
  putchar(']');
}

static void print_prediction(void) { print_number(snn_prediction() < 0 ? NAN : snn_prediction()); }

static void print_text(const char* text) {
  putchar('"');
  for (; *text != 0; ++text) {
    const unsigned char c = (unsigned char)*text;
    printf(c < ' ' || c == '"' || c == '\\' ? "\\u%04x" : "%c", c);
  }
  putchar('"');
}

static int has_printed_steps = 0;

/* The answers of the steps are printed as they come, so that they need no memory. */
static void print_step(void) {
  if (SNN_DECODING == SNN_EACH_STEP) {
    printf("%s", has_printed_steps ? "," : "{\"step_predictions\":[");
    print_prediction();
  } else {
    print_outputs(has_printed_steps ? "," : "{\"step_values\":[", latest);
  }
  has_printed_steps = 1;
}

static void print_answer(void) {
  printf("%s\"input\":\"-\",\"prediction\":", has_printed_steps ? "]," : "{");
  print_prediction();
  print_outputs(",\"counts\":", snn_count);
  if (SNN_DECODING == SNN_VALUES) {
    print_outputs(",\"values\":", snn_score);
  } else if (snn_class_name(snn_prediction()) != NULL) {
    printf(",\"class\":");
    print_text(snn_class_name(snn_prediction()));
  } else if (SNN_CLASSES > 0) {
    printf(",\"class\":null");
  }
  if (SNN_DECODING == SNN_SOFTMAX_SUM) print_outputs(",\"confidences\":", snn_score);
  const long* e = events;
  const long dropped = e[2] + e[3] + e[4] + e[LATE] + e[UNUSED];
  printf(",\"events\":{\"read\":%ld,\"repeated\":0,\"binned\":%ld,\"merged\":%ld,\"dropped\":%ld,",
         e[0] + e[1] + dropped, e[0], e[1], dropped);
  printf("\"hot\":0,\"refractory\":%ld,\"cropped\":%ld,\"outside\":%ld,", e[2], e[3], e[4]);
  printf("\"late\":%ld,\"unused\":%ld}}\n", e[LATE], e[UNUSED]);
}

int main(int argc, char** argv) {
  if (argc > 1) fail("it takes no arguments, and reads standard input: %s < FILE", argv[0]);
  if (SNN_DECODING == SNN_EACH_STEP || (SNN_DECODING == SNN_VALUES && IS_SIGNAL))
    snn_on_output(print_step);
  snn_reset();
  play();
  if (snn_steps() == MAX_STEPS && getchar() != EOF)
    fprintf(stderr, "example: only the first %d steps were played\n", MAX_STEPS);
  snn_finish();
  print_answer();
  return fflush(stdout) == 0 ? 0 : 1;
}
