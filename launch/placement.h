// Where one learner of a run stands: its rank, its GPU, its address and its actors.
#pragma once

#include <string>
#include <vector>

#include "config/settings.h"
#include "launch/ranks.h"

namespace springbok {

absl::StatusOr<Place> PlaceOf(const Settings& given, const Config& config);

// Actor i serves learner i mod N.
std::vector<int> ActorIdsOf(const Config& config, int rank);

// Also makes a GPU the calling thread's own.
absl::StatusOr<Compute> ComputeOf(const Config& config, const Place& place);

// Where the learner listens for actors. `own_host` is where the other learners reach it.
HostPort ListeningAddress(const Settings& given, const Config& config, int rank,
                          const std::string& own_host);

// Refuses to listen on more than loopback without a key, unless told to.
absl::Status CheckGuarded(const Config& config, std::string_view flag, const HostPort& address);

// For --dry_run.
absl::Status DescribeProcesses(const Config& config, Place place);

}  // namespace springbok
