#pragma once

namespace snn::app {

/// From now on SIGINT, SIGTERM, SIGHUP and SIGUSR1 only set interrupted(). A later SIGINT ends the
/// process. The others never do, since a launcher may pass on what a rank has had already.
void defer_interrupts();
bool interrupted();

}  // namespace snn::app
