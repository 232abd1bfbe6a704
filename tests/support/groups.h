#pragma once

#include <functional>
#include <future>
#include <vector>

#include "learner/sync/group.h"
#include "tests/support/checks.h"

namespace springbok {

// Runs `learner` for each rank, on threads of their own that are joined by real connections.
inline void RunGroup(GroupOptions options, const std::function<void(Group&)>& learner) {
  options.rendezvous = {"127.0.0.1", Must(FreePort())};
  std::vector<std::future<void>> ranks;
  for (options.rank = 0; options.rank < options.size; ++options.rank) {
    ranks.push_back(std::async(std::launch::async, [options, &learner] {
      learner(*Must(Group::Join(options, "127.0.0.1", [] { return absl::OkStatus(); })));
    }));
  }
  for (std::future<void>& rank : ranks) rank.get();
}

}  // namespace springbok
