// Where one learner of a run stands: its rank, its GPU, its address and its actors.
#pragma once

#include <string>
#include <vector>

#include "app/options.h"
#include "launch/ranks.h"

namespace springbok {

absl::StatusOr<Place> PlaceOf(const Settings& given, const Options& options);

// Actor i serves learner i mod N.
std::vector<int> ActorIdsOf(const Options& options, int rank);

// Also makes a GPU the calling thread's own.
absl::StatusOr<Compute> ComputeOf(const Options& options, const Place& place);

// Where it takes actors. `own_host` is where the other learners reach it.
HostPort ListeningAddress(const Settings& given, const Options& options, int rank,
                          const std::string& own_host);

// Refuses to listen on more than loopback without a key, unless told to.
absl::Status CheckGuarded(const Options& options, std::string_view flag, const HostPort& address);

// For --dry_run.
absl::Status DescribeProcesses(const Options& options, Place place);

}  // namespace springbok
