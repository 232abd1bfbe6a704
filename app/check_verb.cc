#include <nlohmann/json.hpp>

#include <algorithm>

#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "app/options.h"
#include "app/output.h"
#include "app/verbs.h"
#include "check/check.h"
#include "common/clock.h"
#include "common/machine.h"
#include "common/signals.h"
#include "common/text.h"
#include "model/gpu_loader.h"

namespace springbok {
namespace {

std::string DescribeGpus() {
  const absl::StatusOr<const gpu::Module*> module = LoadGpuModule();
  if (!module.ok()) return absl::StrCat("none: ", module.status().message());
  const std::string nccl = (*module)->make_reducer != nullptr ? "; with NCCL" : "; without NCCL";
  if (const int count = CountGpus(); count > 0)
    return absl::StrCat(count, " x ", (*module)->describe(0), nccl);
  return absl::StrCat("none, though CUDA loads: ", (*module)->problem(), nccl);
}

// Shows each result as it comes, so that a crash leaves those before it.
class CheckReport {
 public:
  explicit CheckReport(bool json) : json_(json) {}

  void AddFact(const std::string& name, const std::string& value) {
    report_[name] = value;
    if (!json_) LOG(INFO) << absl::StrFormat("%-10s %s", name, value);
  }

  absl::Status Run(const std::vector<Check>& checks) {
    for (const Check& check : checks) {
      const double start = Now();
      const absl::StatusOr<std::string> result = Attempt(check);
      SB_RETURN_IF_ERROR(CheckNotStopped());
      Add(check.name, result, Now() - start);
    }
    return absl::OkStatus();
  }

  void Add(const std::string& name, const absl::StatusOr<std::string>& result, double seconds) {
    const std::string detail = result.ok() ? *result : std::string(result.status().message());
    if (checks_.empty() && !json_) LOG(INFO) << "";
    checks_.push_back(
        {{"name", name}, {"passed", result.ok()}, {"detail", detail}, {"seconds", seconds}});
    failures_ += result.ok() ? 0 : 1;
    if (json_) return;
    LOG(INFO) << absl::StrFormat("%-6s %-42s %4.1f s  %s", result.ok() ? "ok" : "FAILED", name,
                                 seconds, detail);
  }

  absl::Status Finish() {
    report_["passed"] = failures_ == 0;
    report_["checks"] = checks_;
    if (json_)
      PrintJsonLine(report_.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    if (failures_ > 0) return Failure(failures_, " of ", checks_.size(), " checks failed");
    if (!json_) LOG(INFO) << "\nAll " << checks_.size() << " checks passed.";
    return absl::OkStatus();
  }

 private:
  static absl::StatusOr<std::string> Attempt(const Check& check) try {
    return check.run();
  } catch (const std::exception& error) {
    return FailureOf(error);
  }

  bool json_;
  nlohmann::ordered_json report_;
  nlohmann::ordered_json checks_ = nlohmann::ordered_json::array();
  int failures_ = 0;
};

}  // namespace

absl::Status RunCheck(const Invocation& call) {
  SB_ASSIGN_OR_RETURN(const Options options, MakeOptions(call.given));
  CheckReport report(options.config.json);
  report.AddFact("springbok", SPRINGBOK_VERSION ", on LibTorch " + TorchVersion());
  report.AddFact("machine", absl::StrCat(ProcessorName(), ", ", Plural(UsableCores(), "core"), ", ",
                                         HumanBytes(UsableMemoryBytes())));
  report.AddFact("gpu", DescribeGpus());
  absl::StatusOr<Compute> compute = ChooseCompute(options.config.device, PrecisionChoice::kAuto);
  if (!compute.ok()) {
    report.Add("finds the device", compute.status(), 0);
    return report.Finish();
  }
  report.AddFact("device", Describe(*compute));
  UseDevice(*compute);
  SB_RETURN_IF_ERROR(report.Run(KernelChecks(*compute)));
  SB_RETURN_IF_ERROR(report.Run(ModelChecks(*compute)));
  if (std::exchange(compute->bfloat16, false))
    SB_RETURN_IF_ERROR(report.Run(ModelChecks(*compute)));
  SB_RETURN_IF_ERROR(report.Run(RunChecks(compute->cuda, options.environment.rom_path)));
  return report.Finish();
}

}  // namespace springbok
