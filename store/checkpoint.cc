#include "store/checkpoint.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/str_join.h"
#include "common/spec_json.h"
#include "common/text.h"
#include "store/json.h"

namespace springbok {

namespace {

using Json = nlohmann::json;

struct Part {
  const char* prefix;
  std::vector<float> TrainingState::* buffer;
  bool has_statistics = false;
};

constexpr std::array<Part, 5> kParts = {{{"weights/", &TrainingState::weights, true},
                                         {"mean_weights/", &TrainingState::mean_weights, true},
                                         {"mean_square/", &TrainingState::mean_square},
                                         {"mean_gradient/", &TrainingState::mean_gradient},
                                         {"velocity/", &TrainingState::velocity}}};

constexpr size_t kMaxFileBytes = size_t{1} << 33;

const std::string* FirstNotFinite(const Checkpoint& checkpoint) {
  for (const auto& [name, tensor] : checkpoint.tensors) {
    if (!std::ranges::all_of(tensor.values, [](float x) { return std::isfinite(x); })) return &name;
  }
  return nullptr;
}

bool IsCount(int64_t count) { return count >= 0 && count < int64_t{1} << 60; }

bool IsSound(const LeagueTable& league) {
  const auto is_record = [&](const MatchRecords::value_type& entry) {
    const auto& [id, record] = entry;
    return id >= 0 && id < std::ssize(league.members) &&
           std::ranges::all_of(std::array{record.wins, record.draws, record.losses}, IsCount);
  };
  return std::ranges::all_of(league.records, is_record) &&
         std::ranges::all_of(league.members, [&](const LeagueMember& member) {
           return IsCount(member.frames) && std::ranges::all_of(member.records, is_record);
         });
}

}  // namespace

void Checkpoint::Store(const Plan& plan, const TrainingState& state) {
  spec = plan.spec;
  optimizer_steps = state.optimizer_steps;
  for (const Part& part : kParts) {
    const std::vector<float>& flat = state.*part.buffer;
    for (const ParameterInfo& info : plan.parameters) {
      if (info.offset >= std::ssize(flat)) continue;
      const auto first = flat.begin() + info.offset;
      tensors[part.prefix + info.name] = {info.shape, {first, first + info.size()}};
    }
  }
}

absl::StatusOr<TrainingState> Checkpoint::StateFor(const Plan& plan) const {
  TrainingState state = {.optimizer_steps = optimizer_steps};
  size_t used = 0;
  for (const Part& part : kParts) {
    const bool weights = part.buffer == &TrainingState::weights;
    if (!weights && !tensors.contains(part.prefix + plan.parameters[0].name)) continue;
    std::vector<float>& flat = state.*part.buffer;
    flat.resize(part.has_statistics ? plan.total_size : plan.trained_size);
    for (const ParameterInfo& info : plan.parameters) {
      if (info.offset >= std::ssize(flat)) continue;
      const auto found = tensors.find(part.prefix + info.name);
      if (found == tensors.end()) return BadInput("the checkpoint has no ", part.prefix, info.name);
      if (found->second.shape != info.shape) {
        return BadInput("the checkpoint's ", info.name, " is ",
                        absl::StrJoin(found->second.shape, "x"), " but this model's is ",
                        absl::StrJoin(info.shape, "x"));
      }
      std::ranges::copy(found->second.values, flat.begin() + info.offset);
      ++used;
    }
  }
  if (used != tensors.size()) return BadInput("the checkpoint has tensors that this model lacks");
  return state;
}

void Checkpoint::DropOptimizerState() {
  std::erase_if(tensors, [](const auto& tensor) { return !tensor.first.starts_with("weights/"); });
}

absl::StatusOr<std::string> EncodeCheckpoint(Checkpoint checkpoint) {
  if (const std::string* name = FirstNotFinite(checkpoint)) {
    return Failure(*name, " is not finite, so no checkpoint was written");
  }
  TensorFile file = {
      {{"format", "springbok"},
       {"format_version", absl::StrCat(kCheckpointFormat)},
       {"settings", Json(checkpoint.settings).dump(-1, ' ', false, Json::error_handler_t::replace)},
       {"spec", Json(checkpoint.spec).dump()},
       {"counters", Json(checkpoint.counters).dump()},
       {"optimizer_steps", absl::StrCat(checkpoint.optimizer_steps)}},
      std::move(checkpoint.tensors)};
  if (checkpoint.league) file.metadata["league"] = Json(*checkpoint.league).dump();
  return EncodeTensorFile(file);
}

absl::StatusOr<Checkpoint> DecodeCheckpoint(std::string_view bytes, const std::string& name) try {
  SB_ASSIGN_OR_RETURN(TensorFile file, DecodeTensorFile(bytes, name));
  if (file.metadata["format"] == "springbok-policy")
    return absl::DataLossError(name + " is an exported policy, not a checkpoint");
  if (file.metadata["format_version"] != absl::StrCat(kCheckpointFormat)) {
    return BadInput(name, " has format version ", Printable(file.metadata["format_version"]),
                    ", which needs a newer Springbok");
  }
  Checkpoint checkpoint = {.tensors = std::move(file.tensors)};
  ParseStrictly(file.metadata["settings"]).get_to(checkpoint.settings);
  ParseStrictly(file.metadata["spec"], {"bounds"}).get_to(checkpoint.spec);
  ParseStrictly(file.metadata["counters"], {"seconds", "recent_returns"})
      .get_to(checkpoint.counters);
  ParseStrictly(file.metadata["optimizer_steps"]).get_to(checkpoint.optimizer_steps);
  if (file.metadata.contains("league"))
    ParseStrictly(file.metadata["league"], {"rating"}).get_to(checkpoint.league.emplace());
  SB_RETURN_IF_ERROR(Validate(checkpoint.spec));
  const Counters& counters = checkpoint.counters;
  if (!std::ranges::all_of(
          std::array{counters.frames, counters.steps, counters.updates, counters.episodes,
                     counters.starts, checkpoint.optimizer_steps},
          IsCount) ||
      (checkpoint.league && !IsSound(*checkpoint.league)) ||
      FirstNotFinite(checkpoint) != nullptr) {
    return absl::DataLossError(name + " is damaged: it holds a number that cannot be");
  }
  return checkpoint;
} catch (const Json::exception&) {
  return absl::DataLossError(absl::StrCat(name, " is damaged: its metadata is incomplete"));
}

absl::StatusOr<Checkpoint> ReadCheckpoint(const fs::path& path) {
  SB_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxFileBytes));
  return DecodeCheckpoint(bytes, path.string());
}

}  // namespace springbok
