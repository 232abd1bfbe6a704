#include "app/output.h"
#include "app/verbs.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "app/bench_run.h"
#include "app/trial.h"

#include "common/console.h"
#include "common/machine.h"
#include "config/table.h"
#include "launch/placement.h"

namespace springbok {
namespace {

using Json = nlohmann::ordered_json;

constexpr double kMicro = 1e6;

// What a user can do about the speed, from the stages' costs. `on_cpu` is the same with the learner
// on one core.
void AddAdvice(const Stages& stages, const Stages& on_cpu, bool cuda, int cores, Json& result) {
  const double actor = stages.environment + stages.acting + stages.sending;
  const double learner = stages.intake + stages.learning;
  const double all_on_cpu = actor + on_cpu.intake + on_cpu.learning;
  result["actors_to_start"] = cuda ? std::min<double>(cores, std::ceil(actor / learner)) : cores;
  result["actor_cores_per_learner"] = actor / learner;
  // Without a GPU to measure, these are limits: as if its work took no time.
  result["gpu_measured"] = cuda;
  result["gpu_speedup"] = all_on_cpu / std::max(actor + stages.intake, cuda ? cores * learner : 0);
  result["gpu_inference_speedup_limit"] = all_on_cpu / (actor - stages.acting + stages.intake);
}

absl::StatusOr<Json> Measure(const Settings& given) {
  SB_ASSIGN_OR_RETURN(Options options, MakeOptions(given));
  if (options.config.task >= 0 || options.config.mode != Mode::kTrain) {
    return BadInput("bench runs everything on this machine, so it takes no --task or --mode");
  }
  if (options.acting.levels.size() > 1) return BadInput("bench takes one level as --level_name");
  SB_ASSIGN_OR_RETURN(const Compute learner, ComputeOf(options.config, Place()));
  const Compute actor = ActingCompute(options.acting.precision);
  SB_ASSIGN_OR_RETURN(const Plan plan, TryLocally(options, learner));
  SB_ASSIGN_OR_RETURN(options, MakeOptions(given, {}, /*sharers=*/1, &plan.spec));
  const double seconds = options.config.bench_secs;
  SB_ASSIGN_OR_RETURN(const Stages stages, MeasureStages(options, plan, learner, seconds / 4));
  Stages on_cpu = stages;
  if (learner.cuda) {
    SB_ASSIGN_OR_RETURN(on_cpu, MeasureStages(options, plan, actor, seconds / 4));
  }
  SB_ASSIGN_OR_RETURN(const TimedRun run, TimeRun(given, options, actor.bfloat16));

  const int cores = UsableCores();
  const int repeats = options.environment.num_action_repeats;
  const auto [emulator, rate] = run.floor;
  const Cost cost = CostOf(plan);
  const UpdateOptions& update = options.learner.update;
  const double uses =
      1.0 * update.batch_size / options.learner.replay.FreshUnrolls(update.batch_size);
  // Only what the cores must do counts.
  const double acting_flops = learner.cuda && options.learner.inference ? 0 : cost.acting_flops;
  const double flops = acting_flops + (learner.cuda ? 0 : uses * LearningFlops(cost, update));
  const double floor = cores * repeats / (emulator + flops / rate);
  Json result = {{"level", options.environment.level_name},
                 {"model", ValueText(options.config, &Settings::model)},
                 {"use_lstm", options.learner.model.use_lstm},
                 {"batch_size", options.learner.update.batch_size},
                 {"unroll_length", options.learner.update.unroll_length},
                 {"inference", ValueText(options.config, &Settings::inference)},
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
                 {"learner_frames_per_second", repeats / (stages.intake + stages.learning)},
                 {"mflop_per_step", flops / 1e6},
                 {"matrix_gflops", rate / 1e9},
                 {"floor_frames_per_second", floor},
                 {"frames_per_second", run.frames_per_second},
                 {"share_of_floor", run.frames_per_second / floor}};
  AddAdvice(stages, on_cpu, learner.cuda, cores, result);
  return result;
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
  LOG(INFO) << absl::StrFormat("\n%-22s %10.0f frames/s: fed recorded unrolls, with one thread",
                               "The learner alone", number("learner_frames_per_second"));
  LOG(INFO) << absl::StrFormat(
      "%-22s %10.0f frames/s: the emulator, and %.1f MFLOP at %.0f GFLOP/s", "Floor",
      number("floor_frames_per_second"), number("mflop_per_step"), number("matrix_gflops"));
  LOG(INFO) << absl::StrFormat("%-22s %10.0f frames/s: %.0f%% of the floor", "End to end",
                               number("frames_per_second"), 100 * number("share_of_floor"));
  const bool gpu = result["gpu_measured"].get<bool>();
  LOG(INFO) << absl::StrFormat(
      "\nStart %g actors here. %s keeps up with %.1f cores of actors.", number("actors_to_start"),
      gpu ? "This GPU" : "Each core of the learner", number("actor_cores_per_learner"));
  LOG(INFO) << absl::StrFormat(
      "%s %.1f times as fast, and at most %.1f times with --inference=learner.",
      gpu ? "This GPU makes the run" : "A GPU would make the run at most", number("gpu_speedup"),
      number("gpu_inference_speedup_limit"));
}

}  // namespace

absl::Status RunBench(const Invocation& call) {
  const Settings& given = call.given;
  ShowLiveLine("measuring...");
  SB_ASSIGN_OR_RETURN(const Json result, Measure(given));
  if (given.json.value_or(false)) {
    PrintJsonLine(result.dump(-1, ' ', false, Json::error_handler_t::replace));
  } else {
    PrintTable(result);
  }
  return absl::OkStatus();
}

}  // namespace springbok
