// What it costs to decode one of the game's observations and write ours.
// Usage: sc2_bench FILE..., each holding one serialised Response with an observation.
#include <algorithm>
#include <cstdio>
#include <vector>

#include "common/batch.h"
#include "common/clock.h"
#include "common/files.h"
#include "sc2/client.h"
#include "sc2/commands.h"

namespace springbok::sc2 {
namespace {

absl::Status Measure(const char* file) {
  SB_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file, kMaxReplyBytes));
  const Scenario scenario = ScenarioOf("ladder", Sc2Race::kTerran);
  const Batch batch(SpecOf(scenario), {0, 1});
  std::vector<std::byte*> slots;
  for (int i = 0; i <= kTargetMask; ++i) slots.push_back(batch.Frame(i, 0, 0).data());

  ReplyParser parser;
  Scene scene = {.area = {0, 0, 256, 256}};
  std::vector<double> seconds(2001);
  for (double& taken : seconds) {
    const double start = Now();
    const api::Response* reply = parser.Parse(bytes);
    if (reply == nullptr || !reply->has_observation()) return BadInput(file, " is no observation");
    ReadScene(reply->observation().observation(), scenario.rows, 0, scene);
    WriteObservation(scenario, scene, slots);
    taken = Now() - start;
  }
  std::ranges::sort(seconds);
  std::printf("%s: %zu units in %zu bytes, median %.0f us\n", file, scene.entities.size(),
              bytes.size(), 1e6 * seconds[seconds.size() / 2]);
  return absl::OkStatus();
}

}  // namespace
}  // namespace springbok::sc2

int main(int argc, char** argv) {
  absl::Status status = argc > 1 ? absl::OkStatus() : springbok::BadInput("name some files");
  for (int i = 1; i < argc; ++i) status.Update(springbok::sc2::Measure(argv[i]));
  if (!status.ok()) std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
  return status.ok() ? 0 : 2;
}
