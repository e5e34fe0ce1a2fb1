#pragma once

namespace snn::app {

/// From now on SIGINT, SIGTERM and SIGUSR1 only set interrupted(). A SIGINT after one of them ends
/// the process. The other two never do, since a launcher may pass on what a rank has had already.
void defer_interrupts();
bool interrupted();

}  // namespace snn::app
