#include "app/bench.h"

#include <nlohmann/json.hpp>

#include <cstdlib>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "app/bench_stages.h"
#include "app/roles.h"
#include "common/clock.h"
#include "common/console.h"
#include "common/machine.h"

namespace springbok {
namespace {

using Json = nlohmann::ordered_json;

constexpr double kMicro = 1e6;

// Trains with real actor processes, and times whole updates once every actor is under way.
absl::StatusOr<double> MeasureEndToEnd(Settings given, const Options& options) {
  std::error_code ignored;
  std::string folder = (fs::temp_directory_path(ignored) / "springbok-bench-XXXXXX").string();
  if (mkdtemp(folder.data()) == nullptr) return Failure("cannot make ", folder, ": ", ErrnoText());
  const absl::Cleanup remove = [&] { fs::remove_all(folder, ignored); };
  given["logdir"] = folder;
  given["total_environment_frames"] = "1000000000000";
  given["checkpoint_secs"] = "1e9";

  struct Point {
    double seconds;
    int64_t frames;
  };
  std::optional<Point> first;
  Point last = {0, 0};
  const int64_t all_environments =
      int64_t{options.learner.num_actors} * options.acting.environments;
  const absl::Status status =
      RunLearnerRole(given, [&](const Counters& counters, const Traffic& traffic) {
        if (counters.frames == last.frames) return absl::OkStatus();
        last = {Now(), counters.frames};
        if (!first && counters.updates >= 4 && traffic.unrolls >= 3 * all_environments)
          first = last;
        const bool enough = first && last.seconds - first->seconds >= options.bench_seconds;
        return enough ? absl::OutOfRangeError("timed") : absl::OkStatus();
      });
  if (!absl::IsOutOfRange(status)) return status.ok() ? Failure("the run ended too soon") : status;
  return (last.frames - first->frames) / (last.seconds - first->seconds);
}

absl::StatusOr<Json> Measure(const Settings& given) {
  SB_ASSIGN_OR_RETURN(const Options options, MakeOptions(given));
  if (options.task >= 0 || options.mode != Mode::kTrain) {
    return BadInput("bench runs everything on this machine, so it takes no --task or --mode");
  }
  SB_ASSIGN_OR_RETURN(const Compute learner,
                      ChooseCompute(options.device, options.acting.precision));
  SB_ASSIGN_OR_RETURN(const Compute actor,
                      ChooseCompute(DeviceChoice::kCpu, options.acting.precision));
  SB_ASSIGN_OR_RETURN(const Plan plan, TryLocally(options, learner));
  const double seconds = options.bench_seconds;
  SB_ASSIGN_OR_RETURN(const Stages stages, MeasureStages(options, plan, learner, seconds / 4));
  // A shared machine drifts, so the floor is the mean of one before the run and one after.
  SB_ASSIGN_OR_RETURN(const Floor before, MeasureFloor(options, actor, seconds / 8));
  SB_ASSIGN_OR_RETURN(const double frames_per_second, MeasureEndToEnd(given, options));
  SB_ASSIGN_OR_RETURN(const Floor after, MeasureFloor(options, actor, seconds / 8));

  const int cores = UsableCores();
  const int repeats = options.environment.num_action_repeats;
  const double emulator = (before.emulator_seconds + after.emulator_seconds) / 2;
  const double rate = (before.matrix_rate + after.matrix_rate) / 2;
  const Cost cost = CostOf(plan);
  const double flops = learner.cuda ? cost.forward_flops : cost.total_flops();
  const double floor = cores * repeats / (emulator + flops / rate);
  return Json{{"level", options.environment.level_name},
              {"model", options.settings.at("model")},
              {"use_lstm", options.learner.model.use_lstm},
              {"batch_size", options.learner.update.batch_size},
              {"unroll_length", options.learner.update.unroll_length},
              {"num_actors", options.learner.num_actors},
              {"envs_per_actor", options.acting.environments},
              {"processor", ProcessorName()},
              {"cores", cores},
              {"compute", Describe(learner)},
              {"emulator_us", emulator * kMicro},
              {"environment_us", stages.environment * kMicro},
              {"acting_us", stages.acting * kMicro},
              {"sending_us", stages.sending * kMicro},
              {"intake_us", stages.intake * kMicro},
              {"learning_us", stages.learning * kMicro},
              {"wire_bytes_per_step", stages.wire_bytes},
              {"stacked_bytes_per_step", stages.stacked_bytes},
              {"intake_frames_per_second", repeats / stages.intake},
              {"mflop_per_step", flops / 1e6},
              {"matrix_gflops", rate / 1e9},
              {"floor_frames_per_second", floor},
              {"frames_per_second", frames_per_second},
              {"share_of_floor", frames_per_second / floor}};
}

void PrintTable(const Json& result) {
  const auto text = [&](const char* key) { return result[key].get<std::string>(); };
  const auto number = [&](const char* key) { return result[key].get<double>(); };
  LOG(INFO) << absl::StrFormat(
      "%s, %s%s, batch %g x unroll %g, %g actors x %g environments", text("level"), text("model"),
      result["use_lstm"].get<bool>() ? " with LSTM" : "", number("batch_size"),
      number("unroll_length"), number("num_actors"), number("envs_per_actor"));
  LOG(INFO) << absl::StrFormat("%s, %g cores; %s", text("processor"), number("cores"),
                               text("compute"));
  LOG(INFO) << "\nOne agent step on one core:";
  for (const auto& [label, key] :
       {std::pair("emulator alone", "emulator_us"),
        std::pair("with preprocessing", "environment_us"), std::pair("acting", "acting_us"),
        std::pair("sending", "sending_us"), std::pair("intake", "intake_us"),
        std::pair("learning", "learning_us")}) {
    LOG(INFO) << absl::StrFormat("  %-20s %10.1f us", label, number(key));
  }
  LOG(INFO) << absl::StrFormat("  %-20s %10.0f bytes, for %.0f as the policy sees them",
                               "on the wire", number("wire_bytes_per_step"),
                               number("stacked_bytes_per_step"));
  LOG(INFO) << absl::StrFormat(
      "\n%-22s %10.0f frames/s: the emulator, and %.1f MFLOP at %.0f GFLOP/s", "Floor",
      number("floor_frames_per_second"), number("mflop_per_step"), number("matrix_gflops"));
  LOG(INFO) << absl::StrFormat("%-22s %10.0f frames/s: %.0f%% of the floor", "End to end",
                               number("frames_per_second"), 100 * number("share_of_floor"));
}

}  // namespace

absl::Status RunBench(const Settings& given) {
  ShowLiveLine("measuring...");
  SB_ASSIGN_OR_RETURN(const Json result, Measure(given));
  if (given.contains("json") && given.at("json") == "true") {
    LOG(INFO) << result.dump();
  } else {
    PrintTable(result);
  }
  return absl::OkStatus();
}

}  // namespace springbok
