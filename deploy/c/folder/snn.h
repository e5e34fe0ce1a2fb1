/* The interface of an exported network, for C and C++.
 *
 * All memory is static, so there is one network, and only one thread or interrupt may call these
 * functions at a time. Outputs and the values of a frame count in channel, row, column order. */
#ifndef SNN_H
#define SNN_H

#include <stdint.h>

/* The values of SNN_INPUT. */
#define SNN_EVENTS 0
#define SNN_FRAMES 1
#define SNN_SOUND 2
#define SNN_SERIES 3

/* The values of SNN_DECODING, which say what an output's score is. */
#define SNN_SUM 0         /* Its spikes, or its sum over time. */
#define SNN_MAXIMUM 1     /* Its largest value. */
#define SNN_FIRST_SPIKE 2 /* 1 / (1 + the step of its first spike), or 0 without one. */
#define SNN_VALUES 3      /* Its mean, in a regression. */
#define SNN_SOFTMAX_SUM 4 /* The mean of its share in each step's softmax. */
#define SNN_EACH_STEP 5   /* Its latest value. */

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Puts all neurons at rest, and time and counts at zero. The network also starts that way. */
void snn_reset(void);

/* Input. It goes into the coming step, and is used up by that step. */

#if SNN_INPUT == SNN_EVENTS
/* What became of an event. SNN_MERGED: its input already had one in this step. */
enum snn_fate { SNN_BINNED, SNN_MERGED, SNN_REFRACTORY, SNN_CROPPED, SNN_OUTSIDE };

/* The step in which an event falls, by its time since the reset. */
int64_t snn_step_of(int64_t t_us);
/* Takes an event as the sensor gives it, and preprocesses it as training did. Only a refractory
 * filter reads the time: run the steps before snn_step_of(t_us) first. */
enum snn_fate snn_push_event(int64_t t_us, int x, int y, int p);
#endif

#if SNN_INPUT == SNN_SOUND || SNN_INPUT == SNN_SERIES
/* Takes `rows` rows of SNN_CHANNELS finite numbers at SNN_RATE_HZ, and runs each step that they
 * complete. The full scale of a sound is 1. Returns the number of those steps. */
int snn_push_signal(const float* signal, int rows);
#endif

/* Takes SNN_INPUTS finite numbers. Images and arrays are standardized here, and an image has levels
 * from 0 to 1. For other models the frame passes by the preprocessing or the front end. */
void snn_push_frame(const float* frame);

/* Time. */

/* Runs one step. Returns 1, or 0 if the input has ended and the network waits for a reset. */
int snn_step(void);
/* Ends the input, and runs what is left: the last step of a signal, a series of one row for its
 * whole length, and layers that wait for more steps. An endless stream never needs it. */
void snn_finish(void);
/* The steps since the reset. */
int64_t snn_steps(void);

/* Output. */

/* What an output sent in the latest step. A forecast is in the units of its series. */
float snn_output(int output);
/* The spikes of an output, or its sum over time. */
double snn_count(int output);
/* What snn_prediction() compares. For a regression it is the answer, and with SNN_SOFTMAX_SUM it is
 * a confidence from 0 to 1. */
double snn_score(int output);
/* The best output; -1 if all tie, and for a regression. */
int snn_prediction(void);
/* The name of an output in UTF-8; null if it has none. */
const char* snn_class_name(int output);
/* Puts counts and scores at zero, as for the next window of a stream. The neurons go on. */
void snn_restart_counts(void);
/* Names a function to call after each step of the outputs, or null. It may read them. */
void snn_on_output(void (*listener)(void));

#ifdef __cplusplus
}
#endif

#endif
